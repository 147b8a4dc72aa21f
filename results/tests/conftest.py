"""Made-up runs."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hdrh.histogram import HdrHistogram

from nodrop_results import run as doc

FIRST_NIGHT = datetime(2026, 1, 1, 2, tzinfo=UTC)


class Make:
    @staticmethod
    def result(pps=10e6, limited_by="dut", frame_size=64, cores=1, **fields):
        fields.setdefault("name", f"{frame_size}b-{cores}c-ethip4-ip4base-mrr")
        fields.setdefault("mrr", pps and doc.Mrr(pps=pps, limited_by=limited_by))
        fields = {"test": "mrr", "dut": "fwd", "profile": "ip4"} | fields
        return doc.Result(frame_size=frame_size, cores=cores, **fields)

    @staticmethod
    def failure(crashed=False, **fields):
        fault = doc.Fault(message="the DUT exited\nits log", dut_crashed=crashed)
        return Make.result(None, fault=fault, **fields)

    @staticmethod
    def throughput(pps, loss_ratio=0.0, limited_by="dut", **fields):
        goal = doc.SearchGoal(
            loss_ratio=loss_ratio, exceed_ratio=0.5, final_trial_s=1, duration_sum_s=21, width=0.005
        )
        return doc.Throughput(
            pps=pps, limited_by=limited_by, goal=goal, lower_pps=pps, search="MLRsearch", **fields
        )

    @staticmethod
    def search(pps=10e6, limited_by="dut", frame_size=64, cores=1, **fields):
        trials = [
            doc.Trial(load_pps=load, duration_s=1, sent=round(load), lost=round(max(0, load - pps)))
            for load in (pps * factor for factor in (2, 1.01, 0.98, 1.0001, 0.995, 1))
        ]
        fields = {
            "test": "ndrpdr",
            "name": f"{frame_size}b-{cores}c-ethip4-ip4base-ndrpdr",
            "ndr": Make.throughput(pps, 0, limited_by),
            "pdr": Make.throughput(pps * 1.004, 0.005, limited_by),
            "line_rate_pps": 2 * 25e9 / 8 / (frame_size + 20),
            "trials": trials,
        } | fields
        return Make.result(None, frame_size=frame_size, cores=cores, **fields)

    @staticmethod
    def latency(median_us=20.0, percent=50, direction="west to east", count=2000):
        times_us = median_us * np.exp(np.random.default_rng(percent).gumbel(-0.05, 0.15, count))
        histogram = HdrHistogram(1, 10**10, 3)
        for time_us in times_us:
            histogram.record_value(round(time_us * 1e3))
        return doc.Latency(
            direction=direction,
            load_pps=max(18e3, percent * 1e5),
            percent_of_pdr=percent,
            count=count,
            min_us=times_us.min(),
            mean_us=times_us.mean(),
            max_us=times_us.max(),
            percentiles_us={str(key): np.percentile(times_us, key) for key in (50, 90, 99)},
            hdrh_ns=histogram.encode().decode(),
        )

    @staticmethod
    def soak(pps=9e6):
        steps = [
            doc.SoakStep(
                elapsed_s=5 * n,
                estimate_pps=pps * (1 + 0.05 * (-1) ** n / n),
                lower_pps=pps * (1 - 0.1 / n),
                upper_pps=pps * (1 + 0.1 / n),
            )
            for n in range(1, 41)
        ]
        soak = doc.Soak(
            pps=pps,
            limited_by="dut",
            target_loss_ratio=1e-7,
            lower_pps=steps[-1].lower_pps,
            upper_pps=steps[-1].upper_pps,
            probability=0.9,
            model_fits=True,
            steps=steps,
        )
        return Make.result(None, test="soak", name="64b-1c-ethip4-ip4base-soak", soak=soak)

    @staticmethod
    def rfc2544(pps=5e6, reset_s=0.2, recovery_s=0.01, burst=4000, frame_size=64, **fields):
        line_rate = 2 * 10e9 / 8 / (frame_size + 20)

        def timing(time_s, **more):
            return doc.Timing(mean_s=time_s, samples_s=[time_s] * 2, load_pps=pps, **more)

        tests = doc.Rfc2544(
            latency=timing(25e-6),
            loss=[
                doc.LossPoint(offered_pps=load, loss_ratio=max(0, 1 - pps / load))
                for load in (line_rate, line_rate / 2, line_rate / 10)
            ],
            back_to_back=doc.BackToBack(
                mean_frames=burst,
                samples_frames=[burst - 10, burst + 10],
                step_frames=10,
                max_burst_s=2,
                implied_buffer_s=burst / line_rate,
                corrected_buffer_s=burst / line_rate * (1 - pps / line_rate),
                load_pps=line_rate,
            ),
            recovery=timing(recovery_s, resolution_s=1e-6),
            reset=timing(reset_s, resolution_s=1e-6, action="a restart"),
            statements={"Protocol": "UDP over IPv4"},
            conformance=[
                doc.Conformance(section="26.2", asked="120 s", done="120 s", conforms=True)
            ],
        )
        fields |= {"test": "rfc2544", "name": f"{frame_size}b-1c-ethip4-ip4base-rfc2544"}
        fields |= {"ndr": Make.throughput(pps), "line_rate_pps": line_rate, "rfc2544": tests}
        return Make.result(None, frame_size=frame_size, **fields)

    @staticmethod
    def run(results, night=0, test_bed="lab-a", kernel="6.1.0", version="1.0", **labels):
        started = FIRST_NIGHT + timedelta(days=night)
        environment = doc.Environment(
            test_bed=test_bed,
            hosts={"sut": doc.HostFacts(hostname="sut.example.net", kernel=kernel)},
            tester=doc.Program(name="builtin", version="1"),
            duts={each.dut: doc.Program(name=each.dut, version=version) for each in results},
        )
        return doc.Run(
            format=1,
            id=f"night-{night:04}",
            started=started,
            ended=started + timedelta(minutes=5),
            labels=labels,
            environment=environment,
            results=results,
        )

    @staticmethod
    def store(run, folder):
        (folder / run.id).mkdir(parents=True, exist_ok=True)
        (folder / run.id / "run.json").write_text(run.model_dump_json())
        return folder / run.id


@pytest.fixture(scope="session")
def make():
    return Make
