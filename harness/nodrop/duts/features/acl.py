"""An ACL that keeps sessions: only a flow's first frame meets the rules. Also VPP's plain one."""

from collections.abc import Iterator
from dataclasses import dataclass

from nodrop.config.profile import Profile
from nodrop.duts.feature import SessionFeature
from nodrop.duts.features.conntrack import Tracked
from nodrop.duts.features.options import FeatureJob, check_mode, check_suts
from nodrop.duts.linux_console import LinuxConsole
from nodrop.duts.modes import ROUTING_MODES, Mode
from nodrop.duts.plan import SessionTable
from nodrop.duts.routes import ip_versions, short_count, unused_addresses
from nodrop.duts.vpp_console import VppConsole, VppFeature
from nodrop.errors import CannotRun
from nodrop.hosts.base import poll
from nodrop.traffic.stream import Address
from nodrop.traffic.workload import Workload

_FIRST_PORT = 1000
_PORTS = 50_000
_ANYWHERE = {4: "0.0.0.0/0", 6: "::/0"}
_FAMILIES = {4: "ip", 6: "ip6"}
_MATCHED = "frames that the ACL let pass for their session"
# These two are VPP's defaults.
_VPP_TIMEOUT_S = 600
_VPP_LEAST_SESSIONS = 500_000
_VPP_BYTES_PER_SESSION = 256
_VPP_CLEARING_S = 30


def _misses(workload: Workload, count: int) -> Iterator[tuple[Address, int]]:
    """The address and the port of each rule that no frame matches. IP versions take turns."""
    unused = [unused_addresses(workload, version, count) for version in ip_versions(workload)]
    return ((unused[n % len(unused)][n], _FIRST_PORT + n % _PORTS) for n in range(count))


def _stateful_name(job: FeatureJob) -> str:
    letter = "i" if job.options.stateful == "in" else "o"
    return f"{letter}acl{job.options.acl or 0}sf-{short_count(job.workload.profile.sessions)}flows"


@dataclass(frozen=True)
class VppAcl(VppFeature):
    job: FeatureJob
    plugins = ("acl",)

    @property
    def name(self) -> str:
        return f"acl{self.job.options.acl}"

    def set_up(self, console: VppConsole) -> None:
        options, workload = self.job.options, self.job.workload
        rules = [
            f"deny src {ip}/{ip.max_prefixlen} dst {ip}/{ip.max_prefixlen} proto 17 "
            f"sport {port} dport {port}"
            for ip, port in _misses(workload, options.acl or 0)
        ]
        action = "permit+reflect" if options.stateful else "permit"
        rules += [f"{action} src {_ANYWHERE[v]} dst {_ANYWHERE[v]}" for v in ip_versions(workload)]
        side = "output" if options.stateful == "out" else "input"
        lines = [f"set acl-plugin acl {' , '.join(rules)}"]
        lines += [f"set acl-plugin interface {name} {side} acl 0" for name in console.names]
        console.execute(lines)

    def evidence(self, console: VppConsole) -> dict[str, int]:
        permitted = console.total("errors", r"(\d+) +acl-plugin\S+ +ACL permit packets")
        return {"frames that the ACL permitted": permitted}


class VppStatefulAcl(VppAcl, SessionFeature[VppConsole]):
    @property
    def name(self) -> str:
        return _stateful_name(self.job)

    @property
    def session_table(self) -> SessionTable:
        """A session belongs to one port, so a flow and its answer have one each."""
        workload = self.job.workload
        return SessionTable(workload.profile.sessions * len(workload.directions), _VPP_TIMEOUT_S)

    @property
    def _capacity(self) -> int:
        return max(_VPP_LEAST_SESSIONS, 2 * self.session_table.sessions)

    @property
    def heap_mb(self) -> int:
        # Each thread reserves a whole table. A core may have two, and the main thread is one.
        return self._capacity * _VPP_BYTES_PER_SESSION * (2 * self.job.cores + 1) >> 20

    def set_up(self, console: VppConsole) -> None:
        buckets = 1 << max(16, (self.session_table.sessions // 4).bit_length())
        console.execute(
            [
                f"set acl-plugin session table max-entries {self._capacity}",
                f"set acl-plugin session table hash-table-buckets {buckets}",
                f"set acl-plugin session timeout udp idle {_VPP_TIMEOUT_S}",
            ]
        )
        super().set_up(console)

    def evidence(self, console: VppConsole) -> dict[str, int]:
        return {_MATCHED: console.total("errors", r"(\d+) +acl-plugin\S+ +existing session")}

    def count_sessions(self, console: VppConsole) -> int:
        return console.total("acl-plugin sessions", r"Sessions total: .* = (\d+)")

    def clear_sessions(self, console: VppConsole) -> None:
        """The workers remove them a few at a time."""
        console.execute(["clear acl-plugin sessions"])
        poll(lambda: not self.count_sessions(console), _VPP_CLEARING_S)


@dataclass(frozen=True)
class LinuxStatefulAcl(Tracked):
    job: FeatureJob
    routes: bool
    sessions: int

    @property
    def name(self) -> str:
        return _stateful_name(self.job)

    def load_rules(self, console: LinuxConsole) -> None:
        options = self.job.options
        denials = "\n".join(
            f"{_FAMILIES[ip.version]} saddr {ip} {_FAMILIES[ip.version]} daddr {ip} "
            f"udp sport {port} udp dport {port} drop"
            for ip, port in _misses(self.job.workload, options.acl or 0)
        )
        hook = "prerouting" if options.stateful == "in" else "postrouting"
        console.load_rules(
            "connection tracking" + ("" if self.routes else " on a bridge"),
            f"""table {"inet" if self.routes else "bridge"} acl {{
                counter matched {{ }}
                chain {hook} {{
                    type filter hook {hook} priority 0
                    ct state established counter name matched accept
                    {denials}
                    accept
                }}
            }}""",
        )

    def evidence(self, console: LinuxConsole) -> dict[str, int]:
        return {_MATCHED: console.rule_counters()["matched"]}


def _check_stateful(dut: str, job: FeatureJob) -> None:
    profile = job.workload.profile
    check_suts(dut, "stateful", job)
    if profile.transactions or profile.trex_file or profile.streams or profile.tunnel:
        raise CannotRun(
            f"--dut {dut}: stateful needs flows whose sessions can be counted, unlike those of "
            f"profile {profile.name!r}. Try ip4-sessions10k"
        )


def _has_answers(profile: Profile) -> bool:
    """Whether each flow from the east is one from the west, turned round."""
    in_pairs = all(
        (f"src_{field}" in profile.vary) == (f"dst_{field}" in profile.vary)
        for field in ("ip", "port")
    )
    same_ports = profile.src_port == profile.dst_port and profile.ports_per_host == 1
    return profile.directions == "both" and same_ports and (in_pairs or profile.flows == 1)


def on_vpp(job: FeatureJob, mode: Mode) -> VppAcl | None:
    if not (job.options.acl or job.options.stateful):
        return None
    check_mode("vpp", "acl", mode, "l2xc", "l2bd", *ROUTING_MODES)
    if job.options.stateful:
        _check_stateful("vpp", job)
        return VppStatefulAcl(job)
    check_suts("vpp", "acl", job)
    return VppAcl(job)


def on_linux(job: FeatureJob, mode: Mode) -> LinuxStatefulAcl | None:
    if not job.options.stateful:
        return None
    check_mode("linux", "stateful", mode, "l2bd", *ROUTING_MODES)
    _check_stateful("linux", job)
    profile = job.workload.profile
    if not _has_answers(profile):
        raise CannotRun(
            "--dut linux: the kernel trusts a session only once it is answered, and the east "
            f"does not answer the flows of profile {profile.name!r}. Try ip4-sessions10k"
        )
    return LinuxStatefulAcl(job, bool(mode.routes), profile.sessions)
