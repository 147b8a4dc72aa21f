"""DPDK's l3fwd example as the DUT. Distributions ship it as source, so it is built once."""

from typing import Literal

from nodrop.config.sizes import FCS_BYTES
from nodrop.config.topology import Arguments
from nodrop.dpdk.build import BUILD_TIMEOUT_S, build_key
from nodrop.dpdk.eal import STANDARD_FRAME_BYTES, eal_arguments, plan_buffers, port_numbers
from nodrop.dpdk.installed import require_drivers, require_libraries
from nodrop.duts.dpdk_program import DpdkProgram
from nodrop.duts.driver import RESTART
from nodrop.duts.images import ImageOptions
from nodrop.duts.modes import ModePlan, RouteCount, choose_mode
from nodrop.duts.plan import DutPlan, Job
from nodrop.duts.routes import ip_protocol
from nodrop.errors import CannotRun, LabFault
from nodrop.hosts.tools import find_tool, not_installed
from nodrop_results.run import Program

EXAMPLES = "/usr/share/dpdk/examples"
SOURCE_CHANGE = "asks for receive checksum offload, RSS and packet types only where a port has them"

# These limits are fixed in its source.
_MAX_ROUTES = {"lpm": 1024, "fib": 65_535}
_TABLE_MB = 640
_BUFFER_BYTES = 2048

# A sed script. Unchanged, l3fwd refuses any port without checksum offload (virtio, vmxnet3) or
# packet types (e1000e, ENA). vmxnet3 claims packet types, but gives none without that offload.
# ENA also learns its MTU only from rte_eth_dev_set_mtu.
_EDIT = r"""
/ret = config_port_max_pkt_len(&local_port_conf/i\
if (~dev_info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_CHECKSUM) {\
    port_conf.rxmode.offloads = local_port_conf.rxmode.offloads = 0;\
    parse_ptype = 1;\
}\
if (nb_rx_queue == 1 || dev_info.flow_type_rss_offloads == 0)\
    local_port_conf.rxmode.mq_mode = RTE_ETH_MQ_RX_NONE;
/ret = rte_eth_dev_adjust_nb_rx_tx_desc(portid/i\
if (max_pkt_len != 0)\
    rte_eth_dev_set_mtu(portid, local_port_conf.rxmode.mtu);
s/if (parse_ptype) {/if (parse_ptype || !l3fwd_lkp.check_ptype(portid)) {/
"""
# It gets the flags of our own programs. In its Makefile, only LDFLAGS follow DPDK's -march.
_BUILD = """
set -e
examples=$1 target=$2 edit=$3
mkdir -p "${target%/*}"
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
cp -r "$examples/l3fwd" "$examples/common" "$work"
sed -i "$edit" "$work/l3fwd/main.c"
TMPDIR=/tmp make -C "$work/l3fwd" shared LDFLAGS="-march=native -flto"
sync "$work/l3fwd/build/l3fwd-shared"
mv "$work/l3fwd/build/l3fwd-shared" "$target"
"""


class L3fwdOptions(ImageOptions):
    mode: Literal["ip4", "ip6", "ip46"] | None = None
    routes: RouteCount | None = None
    lookup: Literal["lpm", "fib"] = "lpm"
    program: str | None = None
    args: Arguments = []


class L3fwd(DpdkProgram[L3fwdOptions]):
    options_model = L3fwdOptions
    summary = "DPDK's l3fwd example"
    plan: ModePlan

    @classmethod
    def make_plan(cls, job: Job[L3fwdOptions]) -> DutPlan:
        options, workload = job.options, job.workload
        mode = choose_mode("l3fwd", workload, options.mode, options.routes, ip_protocol(workload))
        if mode.route_count > _MAX_ROUTES[options.lookup]:
            limits = " and ".join(f"{most} with lookup={key}" for key, most in _MAX_ROUTES.items())
            raise CannotRun(f"l3fwd cannot hold {mode.route_count} routes: at most {limits}")
        return ModePlan(job, f"l3fwd-{mode.function}", routes=True, reset=RESTART, mode=mode)

    def launch(self) -> Program:
        placement = self.placement
        if placement.frame_bytes > _BUFFER_BYTES:
            raise LabFault(f"l3fwd's buffers hold frames of at most {_BUFFER_BYTES + FCS_BYTES} B")
        virtual = any(port.kind != "pci" for port in placement.ports)
        given = self.options.program
        program = find_tool(placement.installed_on, given, None) if given else self._build()
        buffers, numbers = plan_buffers(placement), port_numbers(placement)
        # It gives every lcore a transmit queue, so an idle main lcore would need one too many.
        eal = eal_arguments(placement, buffers.memory_mb + _TABLE_MB, main_lcore=False)
        queues = [f"({port},{n},{n})" for port in numbers for n in range(len(placement.cpus))]
        argv = ["-p", "3", "-P", f"--config={','.join(queues)}", f"--lookup={self.options.lookup}"]
        argv += [f"--rx-queue-size={buffers.rx_descriptors}"]
        argv += [f"--tx-queue-size={buffers.tx_descriptors}", *self._rule_files(numbers)]
        argv += [
            f"--eth-dest={n},{mac}" for n, mac in zip(numbers, self.next_hop_macs, strict=True)
        ]
        if virtual and given:
            argv += ["--parse-ptype"]
        if not virtual and placement.frame_bytes > STANDARD_FRAME_BYTES:
            argv += [f"--max-pkt-len={placement.frame_bytes + FCS_BYTES}"]
        # That line ends when its ports have started. It then waits for the tester's end of them.
        ready = rf"^Initializing rx queues on lcore {len(placement.cpus) - 1} .*\n"
        self.spawn_until(ready, "l3fwd", program, eal, argv + self.options.args)
        result = Program(name="l3fwd", version=self.watch_telemetry(forwards_all=True) or "")
        if not given:
            result.config["source_change"] = SOURCE_CHANGE
        return result

    def _rule_files(self, numbers: list[int]) -> list[str]:
        """It reads neither file unless each has a route."""
        rules = {"ip4": "R192.0.2.0/24 0\n", "ip6": "R2001:db8::/64 0\n"}
        for version in self.plan.mode.versions:
            rules[f"ip{version}"] = "".join(
                f"R{prefix} {numbers[routes.port]}\n"
                for routes in self.plan.mode.routes
                if routes.first.version == version
                for prefix in routes.prefixes
            )
        return [f"--rule_ipv{key[-1]}={self.put(key, text)}" for key, text in rules.items()]

    def _build(self) -> str:
        machine, host = self.placement.builds_on, self.placement.builds_on.host
        if not host.succeeds(["test", "-d", f"{EXAMPLES}/l3fwd"]):
            raise not_installed(machine, "source of l3fwd", "dpdk-doc")
        require_libraries(machine, "l3fwd", "acl", "eventdev", "fib", "lpm")
        require_drivers(self.placement, "l3fwd")
        key = build_key(machine, [_BUILD, _EDIT])
        target = f"{host.cache_folder}/l3fwd-{key}"
        if not host.succeeds(["test", "-x", target]):
            machine.progress.note(f"Building l3fwd for {host.name}, once")
            host.run(["sh", "-c", _BUILD, "sh", EXAMPLES, target, _EDIT], timeout_s=BUILD_TIMEOUT_S)
        return target
