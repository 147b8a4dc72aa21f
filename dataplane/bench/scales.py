"""How long each of the forwarder's scales takes to start, and the memory that it then holds."""

import re
import time

from _common import find_program, placed, verdict

SCALES = [
    ("forwarder", "ip4"),
    *(("forwarder:mode=l2bd", f"l2-scale{scale}") for scale in ("10k", "100k", "1m")),
    *(("forwarder", f"ip{v}-scale{scale}") for v in "46" for scale in ("20k", "200k", "2m")),
    *(("forwarder", f"nat44-{scale}") for scale in ("64k", "1m", "16m")),
    ("forwarder", "gtpu-scale1m"),
]
START_TARGETS_S = {"ip4-scale2m": 10}


def resident_mb(placement):
    status = (find_program(placement) / "status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) >> 10


if __name__ == "__main__":
    print(f"{'profile':16}{'start, s':>9}{'resident MB':>13}{'tables set aside, MB':>22}")
    for dut, profile in SCALES:
        with placed(dut=dut, profile=profile) as (case, _, sut):
            before = time.monotonic()
            forwarder = case.plan.start(sut, tuple(port.mac for port in sut.ports))
            try:
                took_s, held_mb = time.monotonic() - before, resident_mb(sut)
            finally:
                forwarder.stop()
        table_mb = case.plan.mode.table_mb
        row = f"{profile:16}{took_s:9.1f}{held_mb:13}{table_mb:22}"
        if target_s := START_TARGETS_S.get(profile):
            row += f"  target {target_s} s: {verdict(took_s <= target_s)}"
        print(row, flush=True)
