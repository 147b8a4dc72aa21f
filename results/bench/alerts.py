"""False alarms and missed drops of `nodrop trend`, night by night, beside jumpavg 0.4.2."""

import argparse
import tempfile
from pathlib import Path

import jumpavg
import numpy as np
from _made_up import noisy, result, verdict

from nodrop_results.history import SeriesKey, StoredRun
from nodrop_results.metrics import TOLERANCE, Metric, TestKey
from nodrop_results.reported import Reported
from nodrop_results.series import analyse_series

HISTORY = 30
JUDGED = 100
KEY = SeriesKey("lab", "", "dut", TestKey.of(result(0, 1)), Metric("mrr", "", "pps"))
RUNS = [StoredRun(night * 86_400, str(night), {}, {}, {}) for night in range(1000)]

STEADY = {
    "plain": lambda rng, nights: noisy(rng, nights),
    "2% of nights 30% low": lambda rng, nights: (
        noisy(rng, nights) * np.where(rng.random(nights) < 0.02, 0.7, 1)
    ),
    "two bands 10% apart": lambda rng, nights: noisy(rng, nights) * rng.choice([0.9, 1], nights),
}
SMALL_DROPS = ((0.009, 0.0005), (0.005, 0.002), (0.009, 0.002), (0.005, 0.01), (0.009, 0.01))


def ours(values, history):
    """Each new regression: how many nights were known when it was reported, its place and size."""
    with tempfile.TemporaryDirectory() as folder:
        reported = Reported(Path(folder, "reported"))
    for nights in range(history + 1, len(values) + 1):
        series = analyse_series(KEY, RUNS[:nights], values[:nights], ["dut"] * nights, TOLERANCE)
        yield from ((nights, change.index, -change.relative) for change in reported.note(series))


def theirs(values, history):
    """jumpavg has no memory, so it is given one: the places within 3 nights of an old alert."""
    known = []
    for nights in range(history + 1, len(values) + 1):
        index, level = 0, None
        for group in jumpavg.classify(values[:nights]):
            if group.comment == "regression" and all(abs(index - old) > 3 for old in known):
                known.append(index)
                yield nights, index, 1 - group.stats.avg / level
            index, level = index + len(group.run_list), group.stats.avg


def false_alarms(detector, make, seeds):
    """In 1,000 nights."""
    series = (make(np.random.default_rng(seed), HISTORY + JUDGED).tolist() for seed in seeds)
    count = sum(
        nights > HISTORY for values in series for nights, *_ in detector(values, HISTORY - 1)
    )
    return 1000 * count / (len(seeds) * JUDGED)


def caught(detector, make, seeds, drop, history=HISTORY, within=4):
    """The share of seeds in which the drop is reported in time, and placed within one night."""
    hits = 0
    for seed in seeds:
        values = make(np.random.default_rng([seed, 1]), history + within)
        values[history:] *= 1 - drop
        hits += any(abs(index - history) <= 1 for _, index, _ in detector(values.tolist(), history))
    return hits / len(seeds)


def alerts_on_small_drop(detector, seeds, drop, noise):
    """For each seed, the size that each alert gives."""
    step = np.repeat([1e7, 1e7 * (1 - drop)], [HISTORY, JUDGED])
    series = (np.random.default_rng(seed).normal(1, noise, len(step)) * step for seed in seeds)
    return [[size for *_, size in detector(values.tolist(), HISTORY)] for values in series]


def per_1000_nights(alerts):
    return 1000 * sum(map(len, alerts)) / (len(alerts) * JUDGED)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="jumpavg, being slow, gets fewer")
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    many = range(args.first_seed, args.first_seed + 5 * args.seeds)

    print(f"False alarms in 1,000 nights, after {HISTORY} nights of history (target: at most 1)")
    for name, make in STEADY.items():
        our, their = false_alarms(ours, make, seeds), false_alarms(theirs, make, seeds[::20])
        print(f"  {name:40} ours {our:6.2f}  jumpavg {their:6.2f}  {verdict(our <= 1)}", flush=True)

    print("Drops reported within 4 nights and placed within one (target for the first: 90%)")
    plain, outliers, bands = STEADY.values()
    for name, make, drop, history, target in (
        ("3%, plain", plain, 0.03, HISTORY, 0.9),
        ("3%, with outliers", outliers, 0.03, HISTORY, None),
        ("3%, two bands", bands, 0.03, HISTORY, None),
        ("20%, after 5 nights of history", plain, 0.2, 5, None),
    ):
        our = caught(ours, make, many, drop, history)
        their = caught(theirs, make, seeds, drop, history)
        note = verdict(our >= target) if target else ""
        print(f"  {name:40} ours {our:6.1%}  jumpavg {their:6.1%}  {note}", flush=True)

    print(f"A drop under 1%, over {JUDGED} nights: seeds with an alert, and alerts in 1,000 nights")
    print("Each is a false alarm (target: at most 1)")
    for drop, noise in SMALL_DROPS:
        our, their = (
            alerts_on_small_drop(detector, some, drop, noise)
            for detector, some in ((ours, seeds), (theirs, seeds[::20]))
        )
        print(
            f"  {f'{drop:.1%} at {noise:.2%} noise':40} "
            f"ours {np.mean(list(map(bool, our))):6.1%} {per_1000_nights(our):5.2f}  "
            f"jumpavg {np.mean(list(map(bool, their))):6.1%} {per_1000_nights(their):5.2f}  "
            f"{verdict(per_1000_nights(our) <= 1)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
