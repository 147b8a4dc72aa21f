"""The forwarder of this checkout beside that of another, on two ports that cost little.

Without another checkout it races itself, which shows the noise.
"""

import argparse
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from _common import print_ratio
from forwarding import on_pcap, race

from nodrop.dpdk import build, dataplane

THIS_CHECKOUT = Path(__file__).parents[2]
MODES = {"l2xc": "ip4", "l2bd": "ip4", "ip4": "ip4", "ip6": "ip6"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, nargs="?", default=THIS_CHECKOUT)
    parser.add_argument("--starts", type=int, default=3)
    given = parser.parse_args()
    target = None if given.checkout == THIS_CHECKOUT else 0.97

    def build_other(*arguments):
        with patch.object(build, "data_folder", lambda name: given.checkout / name):
            return build.build_program.__wrapped__(*arguments)

    @contextmanager
    def link(lab, scenario, frames):
        builder = build_other if scenario.dut.label == "other" else build.build_program
        with ExitStack() as stack:
            with patch.object(dataplane, "build_program", builder):
                started = stack.enter_context(on_pcap(lab, scenario, frames))
            yield started

    for mode, profile in MODES.items():
        duts = {name: (f"forwarder:mode={mode},name={name}", profile) for name in ("this", "other")}
        print_ratio(mode, race(link, duts, given.starts), "this", ["other"], target)


if __name__ == "__main__":
    main()
