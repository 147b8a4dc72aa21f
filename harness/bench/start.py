"""How long a command takes to start, and a first `make run`, beside release 0.1.0.

Each `make run` gets a fresh clone of a commit and an empty cache, for its libraries and for its C.
So it needs the network, and it does not see changes that are not committed.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from _common import verdict

from nodrop_results import load_runs

ROOT = Path(__file__).parents[2]
RELEASE = "ee821d1"
COMMAND_TARGET_S = 0.3
FIRST_RUN_TARGET = 0.5
WITH_TARGET = ("--help", "list", "runs")
WITHOUT_TARGET = ("measure mrr --topology simulated --out elsewhere",)
ROUNDS = 7


def judge(value, target):
    return f"target {target:g}: {verdict(value <= target)}"


def timed_s(argv, clone):
    unwanted = ("PYTHONDONTWRITEBYTECODE", "MAKEFLAGS", "PIP_CACHE_DIR", "UV_CACHE_DIR")
    env = {key: value for key, value in os.environ.items() if key not in unwanted}
    env["XDG_CACHE_HOME"] = str(clone / ".cache")
    began_s = time.monotonic()
    done = subprocess.run(argv, cwd=clone, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{argv} failed in {clone}:\n{done.stderr[-2000:]}")
    return time.monotonic() - began_s


def first_run(commit, clone):
    """Returns its time. It also prints how much was measured in that time."""
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
    subprocess.run(["git", "-C", clone, "checkout", "--quiet", commit], check=True)
    began_s = time.time()
    whole_s = timed_s(["make", "run"], clone)
    runs = load_runs([clone / "nodrop-runs"])
    results = [result for run in runs for result in run.results]
    trials = [trial for result in results for trial in result.trials]
    print(
        f"  {commit}: {whole_s:.1f} s for {len(results)} start(s) of the DUT. Measuring began "
        f"after {min(run.started for run in runs).timestamp() - began_s:.1f} s, and had "
        f"{len(trials)} trials of {sum(trial.duration_s for trial in trials):.1f} s in all"
    )
    for each in (summary for run in runs for summary in run.summaries):
        if each.metric in ("ndr", "pdr", "mrr"):
            print(f"    {each.metric}: {mpps(each.value)}, {mpps(each.low)} to {mpps(each.high)}")
    return whole_s


def mpps(pps):
    return "?" if pps is None else f"{pps / 1e6:.1f} Mpps"


def time_commands(old, new):
    print(f"Commands, the median of {ROUNDS}. `runs` lists the runs that `make run` left.")
    for command in (*WITH_TARGET, *WITHOUT_TARGET):
        times_s = {new: []} if command == "runs" else {new: [], old: []}  # The release has none.
        for _ in range(ROUNDS):
            for clone, each in times_s.items():
                each.append(timed_s([clone / ".venv/bin/nodrop", *command.split()], clone))
        now_s = median(times_s[new])
        was = f"; the release {median(times_s[old]):.2f} s" if old in times_s else ""
        judged = f"; {judge(now_s, COMMAND_TARGET_S)}" if command in WITH_TARGET else ""
        print(f"  nodrop {command}: {now_s:.2f} s{was}{judged}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default=RELEASE, help="another commit to compare with")
    against = parser.parse_args().against
    with TemporaryDirectory() as folder:
        old, new = Path(folder, "old"), Path(folder, "new")
        print("A first `make run`:")
        ratio = first_run("HEAD", new) / first_run(against, old)
        print(f"  `make run` takes {ratio:.2f} of the time; {judge(ratio, FIRST_RUN_TARGET)}")
        time_commands(old, new)
