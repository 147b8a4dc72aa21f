"""A suite's time on four simulated test beds that take real time, as a ratio to its time on one."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from _common import verdict

from nodrop.config.bundled import find_file

# Eight cases of 23 s, which is short for a real one.
SUITE = ["mrr", "--include", "64bAND1c", "--repeat", "2"]


def write_topology(folder: Path, name: str) -> Path:
    document = yaml.safe_load(find_file("topologies", "simulated").read_text()) | {"name": name}
    document["nodes"]["tester"]["simulation"] = {"real_time": True}
    file = folder / f"{name}.yaml"
    file.write_text(yaml.safe_dump(document, sort_keys=False))
    return file


def time_suite_s(beds: int) -> float:
    with TemporaryDirectory() as folder:
        command = [str(Path(sys.executable).with_name("nodrop")), "suite", *SUITE]
        command += [f"--topology={write_topology(Path(folder), f'bed{n}')}" for n in range(beds)]
        started = time.monotonic()
        printed = subprocess.check_output(command, cwd=folder, text=True)
        elapsed_s = time.monotonic() - started
    print(f"{beds} of 4 test beds: {elapsed_s:.1f} s, {printed.splitlines()[-1]}", flush=True)
    return elapsed_s


if __name__ == "__main__":
    ratio = time_suite_s(4) / time_suite_s(1)
    print(f"Four test beds take {ratio:.3f} of the time; target 0.35: {verdict(ratio <= 0.35)}")
