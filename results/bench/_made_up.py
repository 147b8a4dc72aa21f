"""Made-up runs for the benchmarks."""

from datetime import UTC, datetime, timedelta

from nodrop_results.run import Environment, Latency, Mrr, Result, Run, Throughput

LEVEL_PPS = 10e6
NOISE = 0.01


def noisy(rng, shape):
    return LEVEL_PPS * rng.normal(1, NOISE, shape)


def result(test, pps):
    mrr = Mrr(pps=pps, limited_by="dut")
    return Result(test="mrr", name=f"test-{test}", frame_size=64, mrr=mrr)


def search_result(test, pps):
    """What `measure ndrpdr` gives: three rates, and latency at four loads."""
    rate = Throughput(pps=pps, limited_by="dut")
    latency = [
        Latency(
            direction="west-east",
            load_pps=pps * percent / 100,
            percent_of_pdr=percent,
            percentiles_us={"50": 2e8 / pps, "99": 4e8 / pps},
        )
        for percent in (0, 10, 50, 90)
    ]
    return result(test, pps).model_copy(update={"ndr": rate, "pdr": rate, "latency": latency})


def run(results, night=0):
    started = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=night)
    return Run(
        format=1,
        id=f"night-{night:04}",
        started=started,
        ended=started,
        labels={"build": f"build-{night}"},
        environment=Environment(test_bed="lab"),
        results=results,
    )


def verdict(met):
    return "met" if met else "MISSED"
