"""What testpmd and l3fwd have in common: both are programs of the host's DPDK."""

import re
from collections.abc import Sequence

from nodrop.dpdk.installed import require_version
from nodrop.duts.plan import O
from nodrop.duts.programs import READY_TIMEOUT_S, ProcessDriver


class DpdkProgram(ProcessDriver[O]):
    def spawn_until(
        self, ready: str, name: str, program: str, eal: Sequence[str], arguments: Sequence[str]
    ) -> None:
        """Returns once the program's log matches `ready`."""
        # Its start-up messages would otherwise wait in a buffer. With -v it prints its version.
        process = self.spawn(name, ["stdbuf", "-oL", program, "-v", *eal, "--", *arguments])
        try:
            process.wait_for_log(ready, READY_TIMEOUT_S)
        finally:
            # An old testpmd starts, but gives no counters. An old l3fwd only prints its usage.
            if found := re.search(r"RTE Version: '\D*(\d+\.\d+)", process.log):
                require_version(self.placement.machine, f"{name}'s DPDK", found[1])

    @property
    def log(self) -> str:
        """The log of the program that was started last, if any."""
        return self._processes[-1].log if self._processes else ""
