"""Made-up runs for the benchmarks."""

from datetime import UTC, datetime, timedelta

from nodrop_results.run import Environment, Mrr, Result, Run

LEVEL_PPS = 10e6
NOISE = 0.01


def noisy(rng, shape):
    return LEVEL_PPS * rng.normal(1, NOISE, shape)


def result(test, pps, trials=()):
    mrr = Mrr(pps=pps, limited_by="dut")
    return Result(test="mrr", name=f"test-{test}", frame_size=64, mrr=mrr, trials=trials)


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
