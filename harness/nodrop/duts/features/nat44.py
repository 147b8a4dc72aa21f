"""A NAT with endpoint-dependent sessions, which picks its own ports. West is the inside."""

import math
from dataclasses import dataclass
from ipaddress import IPv4Address

from nodrop.config.profile import FIRST_OUTSIDE_PORT, Profile
from nodrop.duts.feature import SessionFeature
from nodrop.duts.features.conntrack import Tracked
from nodrop.duts.features.options import FeatureJob, check_mode, check_suts
from nodrop.duts.linux_console import LinuxConsole
from nodrop.duts.marks import Mark
from nodrop.duts.modes import Mode
from nodrop.duts.plan import SessionTable
from nodrop.duts.vpp_console import VppConsole, VppFeature
from nodrop.errors import CannotRun, LabFault
from nodrop.traffic.datagram import Datagram
from nodrop.traffic.workload import Hosts

# Documentation addresses (RFC 5737), which no bundled profile uses.
_FIRST_OUTSIDE_ADDRESS = IPv4Address("203.0.113.1")
_MAX_OUTSIDE_ADDRESSES = 254
_PORTS_PER_ADDRESS = 2**16 - FIRST_OUTSIDE_PORT
VPP_TIMEOUT_S = 300  # Its default, for UDP.
# VPP gives a session up after ten ports that it drew were taken, so most must stay free.
_VPP_SPARE_FACTOR = 4
_VPP_CONNECTIONS = 4_000_000
_VPP_BYTES_PER_SLOT = 384
_VPP_BYTES_PER_SESSION = 256


def outside_pool(addresses: int) -> Hosts:
    return Hosts(_FIRST_OUTSIDE_ADDRESS, min(addresses, _MAX_OUTSIDE_ADDRESSES))


def spare_pool(sessions: int) -> Hosts:
    """For VPP, where no two of the sessions can share an outside port."""
    return outside_pool(math.ceil(_VPP_SPARE_FACTOR * sessions / _PORTS_PER_ADDRESS))


def check_from_the_west(dut: str, feature: str, profile: Profile) -> None:
    if profile.streams or profile.direction_names != ["west-east"]:
        raise CannotRun(
            f"--dut {dut}: {feature} picks its outside ports itself, so the tester cannot send to "
            "them. Use a profile with `directions: west-east`"
        )


def _translated(pool: Hosts) -> list[Mark]:
    def is_on(sent: Datagram, back: Datagram) -> bool:
        return back.source in pool and back.source != sent.source and back.target == sent.target

    return [Mark("west-east", "sent from an outside address of the NAT", is_on)]


@dataclass(frozen=True)
class VppNat(SessionFeature[VppConsole], VppFeature):
    profile: Profile
    cores: int
    plugins = ("nat",)

    @property
    def name(self) -> str:
        profile = self.profile
        if profile.transactions:
            return "nat44ed"
        return f"nat44ed-h{profile.flows}-p{profile.ports_per_host}-s{profile.sessions}-udir"

    @property
    def _pool(self) -> Hosts:
        """Sessions with different far ends may share an outside port."""
        profile = self.profile
        if "dst_ip" in profile.vary:
            return outside_pool(profile.outside_ips)
        return spare_pool(profile.sessions)

    @property
    def _most_sessions(self) -> int:
        """Each transaction of a trial leaves a session behind."""
        return _VPP_CONNECTIONS if self.profile.transactions else self.profile.sessions

    def _slots(self, workers: int) -> int:
        """For each worker: CSIT's ten times a power of two, and enough for an uneven hash."""
        share = max(1024, self._most_sessions / workers) * (1.25 if workers > 1 else 1)
        return 10 << math.ceil(math.log2(share / 10))

    @property
    def heap_mb(self) -> int:
        slots = self._slots(self.cores) * (self.cores + 1)
        return slots * _VPP_BYTES_PER_SLOT + self._most_sessions * _VPP_BYTES_PER_SESSION >> 20

    @property
    def marks(self) -> list[Mark]:
        return _translated(self._pool)

    @property
    def session_table(self) -> SessionTable:
        return SessionTable(self.profile.sessions, VPP_TIMEOUT_S)

    def set_up(self, console: VppConsole) -> None:
        pool, (west, east) = self._pool, console.names
        console.execute(
            [
                f"nat44 plugin enable sessions {self._slots(len(console.placement.cpus))}",
                f"set interface nat44 in {west} out {east}",
                f"nat44 add address {pool.first} - {pool.first + pool.count - 1}",
            ]
        )

    def evidence(self, console: VppConsole) -> dict[str, int]:
        return {"sessions of the NAT": self.count_sessions(console)}

    def count_sessions(self, console: VppConsole) -> int:
        if console.total("errors", r"(\d+) +nat44\S+ +maximum sessions exceeded"):
            raise LabFault(
                f"the traffic opened more than the {self._most_sessions:,} sessions that the NAT's "
                "table holds, so a rate would measure its size: use shorter trials"
            )
        return console.total("nat44 summary", r"total sessions: (\d+)")

    def clear_sessions(self, console: VppConsole) -> None:
        console.execute(["clear nat44 ed sessions"])


@dataclass(frozen=True)
class LinuxNat(Tracked):
    pool: Hosts
    sessions: int

    @property
    def name(self) -> str:
        return "nat44"

    @property
    def marks(self) -> list[Mark]:
        return _translated(self.pool)

    def load_rules(self, console: LinuxConsole) -> None:
        """Only the first frame of a session meets this rule."""
        pool = f"{self.pool.first}-{self.pool.first + self.pool.count - 1}"
        console.load_rules(
            "NAT in nftables",
            f"""table ip nat {{
                counter translated {{ }}
                chain postrouting {{
                    type nat hook postrouting priority srcnat
                    oifname "{console.names[1]}" counter name translated snat to {pool}
                }}
            }}""",
        )

    def evidence(self, console: LinuxConsole) -> dict[str, int]:
        return {"sessions that the NAT opened": console.rule_counters()["translated"]}


def on_vpp(job: FeatureJob, mode: Mode) -> VppNat | None:
    if not job.options.nat:
        return None
    check_mode("vpp", "nat", mode, "ip4")
    check_suts("vpp", "nat", job, 1)
    check_from_the_west("vpp", "nat", job.workload.profile)
    return VppNat(job.workload.profile, job.cores)


def on_linux(job: FeatureJob, mode: Mode) -> LinuxNat | None:
    if not job.options.nat:
        return None
    profile = job.workload.profile
    check_mode("linux", "nat", mode, "ip4")
    if profile.streams:
        raise CannotRun("--dut linux: nat needs a profile of a west and an east, not streams")
    if profile.outside_ip:
        check_from_the_west("linux", "the kernel", profile)
    # The kernel also tracks the flows from the east, which it does not translate.
    sessions = profile.sessions * len(job.workload.directions)
    return LinuxNat(outside_pool(profile.outside_ips), sessions)
