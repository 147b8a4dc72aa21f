"""How many bytes a run writes, against the size of its document."""

import tempfile
import time
from pathlib import Path

from _made_up import verdict

import nodrop

# In a run whose cost is linear, this factor does not grow with the results.
GROWTH_TARGET = 1.5


def bytes_written():
    return int(Path("/proc/self/io").read_text().split("wchar:")[1].split()[0])


factors = []
for repeat in (1, 10, 30):
    with tempfile.TemporaryDirectory() as out:
        flags = {"topology": "simulated", "frame_size": list(range(64, 102)), "repeat": repeat}
        before, began_s = bytes_written(), time.process_time()
        run = nodrop.measure("mrr", out=out, **flags)
        written_mb, cpu_s = (bytes_written() - before) / 1e6, time.process_time() - began_s
        size_mb = Path(out, run.id, "run.json").stat().st_size / 1e6
    print(
        f"{len(run.results):5} results: {written_mb:6.1f} MB written for a document of "
        f"{size_mb:4.1f} MB, in {cpu_s:.1f} s of CPU"
    )
    factors.append(written_mb / size_mb)
growth = factors[-1] / factors[0]
print(
    f"With 30 times the results, {growth:.2f} times the bytes for each byte kept; "
    f"target {GROWTH_TARGET}: {verdict(growth <= GROWTH_TARGET)}"
)
