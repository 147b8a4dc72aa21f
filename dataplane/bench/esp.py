"""The forwarder's ESP beside VPP's and ipsec-secgw's, on one core and on memif.

Each contender encrypts one way and decrypts the other. A feeder on another core keeps both of its
rings full from captures, and counts what returns. The contenders take short turns, as in
forwarding.py. VPP takes part if VPP_DIR says where it is.
"""

import argparse
import os
import signal
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from _common import interleave, plan, print_ratio
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from dpkt import ip, pcap, udp

from nodrop.config.addresses import mac_bytes
from nodrop.dpdk.eal import eal_arguments
from nodrop.duts.l3fwd import EXAMPLES
from nodrop.hosts.placement import Patch
from nodrop.testbed.lab import reserve

TURN_S = 0.1
TURNS = 8
CAPTURED_FRAMES = 40
SECGW = Path(__file__).parents[2] / ".cache/ipsec-secgw/build/ipsec-secgw-shared"


def write_captures(overlay, sut, size):
    """Clear frames for the west port, and the far end's ESP for the east one."""
    hosts = [[each.first + n for n in range(each.count)] for each in overlay.routes]
    tunnels, frames = overlay.associations(1), ([], [])

    def packet(source, target, protocol, data):
        return bytes(ip.IP(src=source.packed, dst=target.packed, p=protocol, data=data))

    datagram = bytes(udp.UDP(sport=9, dport=9, ulen=size - 38, data=bytes(size - 46)))
    for number in range(CAPTURED_FRAMES):
        n = number % len(tunnels)
        frames[0].append(packet(hosts[0][n], hosts[1][n], 17, datagram))
        inner, sa = packet(hosts[1][n], hosts[0][n], 17, datagram), tunnels[n]
        padding = -(len(inner) + 2) % 4
        inner += bytes([*range(1, padding + 1), padding, 4])
        header, iv = sa.spi.to_bytes(4) + (number + 1).to_bytes(4), number.to_bytes(8)
        esp = header + iv + AESGCM(sa.key).encrypt(sa.salt + iv, inner, header)
        frames[1].append(packet(sa.source, sa.target, 50, esp))
    for port, packets in zip(sut.ports, frames, strict=True):
        link = mac_bytes(port.mac) + mac_bytes(port.peer_mac) + b"\x08\x00"
        with Path(sut.scratch, f"{port.name}.pcap").open("wb") as file:
            pcap.Writer(file, snaplen=2048).writepkts((0, link + each) for each in packets)
        yield file.name


def start_feeder(stack, tester, files):
    ports = list(tester.ports)
    for port, file in zip(tester.ports, files, strict=True):
        config = port.config.model_copy(update={"devargs": f"rx_pcap={file},infinite_rx=1"})
        ports.append(replace(port, kind="pcap", config=config))
    placement = replace(tester, ports=tuple(ports), patches=(Patch(2, 0), Patch(3, 1)))
    feeder = plan()[1].plan.start(placement, ())
    stack.callback(feeder.stop)
    return lambda: feeder._process.request("counters")["ports"][:2]


def start_dut(stack, case, sut):
    dut = case.plan.start(sut, tuple(port.peer_mac for port in sut.ports))
    stack.callback(dut.stop)
    return dut


def start_vpp(engine, stack, case, sut):
    start_dut(stack, case, sut).console.execute([f"set crypto handler all {engine}"])


def build_secgw():
    """With the flags of our own programs, and not asking for offloads that memif lacks."""
    if not SECGW.exists():
        SECGW.parents[2].mkdir(exist_ok=True)
        subprocess.run(["cp", "-rT", f"{EXAMPLES}/ipsec-secgw", SECGW.parents[1]], check=True)
        edit = "s/RTE_ETH_MQ_RX_RSS/RTE_ETH_MQ_RX_NONE/; s/RTE_ETH_RX_OFFLOAD_CHECKSUM/0/"
        # memif refuses an MTU above 1500, but carries longer frames all the same.
        edit += "; s/rxmode.mtu = mtu_size/rxmode.mtu = RTE_ETHER_MTU/"
        subprocess.run(["sed", "-i", edit, SECGW.parents[1] / "ipsec-secgw.c"], check=True)
        make = ["make", "-C", SECGW.parents[1], "LDFLAGS=-march=native -flto"]
        subprocess.run(make, check=True, capture_output=True)


def start_secgw(device, action, stack, case, sut):
    overlay, lines = case.overlay, []
    for side, way in enumerate(("out", "in")):
        prefixes = overlay.routes[1 - side].prefixes
        for sa, prefix in zip(overlay.associations(side), prefixes, strict=True):
            lines += [
                f"sp ipv4 {way} esp protect {sa.spi} pri 1 dst {prefix} "
                "sport 0:65535 dport 0:65535",
                f"sa {way} {sa.spi} aead_algo aes-{8 * len(sa.key)}-gcm "
                f"aead_key {(sa.key + sa.salt).hex(':')} mode ipv4-tunnel "
                f"src {sa.source} dst {sa.target} type {action}",
                f"rt ipv4 dst {prefix if side else f'{sa.target}/32'} port {1 - side}",
            ]
    file = Path(sut.scratch, "secgw.cfg")
    file.write_text("\n".join([*lines, ""]))
    argv = [str(SECGW), *eal_arguments(sut, 1024, main_lcore=False), f"--vdev=crypto_{device}"]
    argv += ["--", "-p3", "-P", "-u2", "-l", "-f", str(file), "--config=(0,0,0),(1,0,0)"]
    # At its default MTU it would drop a full frame that ESP has made longer.
    argv += ["--mtu=1600", "--rxoffload=0", "--txoffload=0"]
    process = sut.supervise("ipsec-secgw", argv)
    stack.callback(process.close)
    process.wait_until(lambda: all(Path(each).exists() for each in sut.own_sockets), 60)
    time.sleep(1)


def polling_processes(*placements):
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_ours = any(each.scratch in (process / "cmdline").read_text() for each in placements)
            if is_ours and (process / "exe").readlink().name in ("nodrop-fwd", "vpp", SECGW.name):
                yield int(process.name)


def enter(stack, lab, dut, start, profile, size, was_busy):
    """Starts a contender and its feeder, and stops both. Gives the function for one turn.

    Each turn adds to `was_busy` whether the feeder kept both of the contender's rings full.
    """
    case = plan(dut=dut, profile=profile, frame_size=size)[1]
    tester, sut = stack.enter_context(lab.place(case, lab.plan_cores(case, False)))
    start(stack, case, sut)
    read_ports = start_feeder(stack, tester, list(write_captures(case.overlay, sut, size)))
    pids = list(polling_processes(tester, sut))
    assert len(pids) == 2, pids

    def send(number):
        for pid in pids:
            os.kill(pid, number)

    def take_turn():
        send(signal.SIGCONT)
        time.sleep(TURN_S / 5)
        before, began = read_ports(), time.monotonic()
        time.sleep(TURN_S)
        pairs, took_s = list(zip(before, read_ports(), strict=True)), time.monotonic() - began
        send(signal.SIGSTOP)
        was_busy.append(all(b["tx_ring_full"] > a["tx_ring_full"] for a, b in pairs))
        return sum(b["received"] - a["received"] for a, b in pairs) / took_s

    deadline = time.monotonic() + 15
    while not all(port["received"] > 100_000 for port in read_ports()):
        assert time.monotonic() < deadline, f"{dut}: {read_ports()} {sut.programs[0].log}"
        time.sleep(0.05)
    stack.callback(send, signal.SIGCONT)
    send(signal.SIGSTOP)
    return take_turn


def list_contenders(cipher):
    ipsec = f"overlay=ipsec,cipher={cipher}"
    contenders = {"forwarder": (f"forwarder:{ipsec}", start_dut)}
    for device, action in (
        ("aesni_mb", "cpu-crypto"),
        ("aesni_gcm", "cpu-crypto"),
        ("aesni_mb", "no-offload"),
    ):
        start = partial(start_secgw, device, action)
        contenders[f"secgw {device} {action}"] = (f"forwarder:{ipsec}", start)
    for engine in ("native", "ipsecmb") if "VPP_DIR" in os.environ else ():
        dut = f"vpp:prefix={os.environ['VPP_DIR']},{ipsec}"
        contenders[f"vpp {engine}"] = (dut, partial(start_vpp, engine))
    return contenders


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=3)
    parser.add_argument("--cipher", choices=["aes128gcm", "aes256gcm"], default="aes256gcm")
    parser.add_argument("--sizes", type=int, nargs="+", default=[64, 1518])
    parser.add_argument("--tunnels", type=int, nargs="+", choices=[1, 4, 40], default=[1, 40])
    given = parser.parse_args()
    if "VPP_DIR" not in os.environ:
        print("VPP's ESP: not measured. Set VPP_DIR to the folder that holds bin/vpp")
    build_secgw()
    contenders = list_contenders(given.cipher)
    for tunnels in given.tunnels:
        for size in given.sizes:
            profile = f"ip4-scale:flows={tunnels},directions=west-east"
            rates_pps, was_busy = defaultdict(list), defaultdict(list)
            for _ in range(given.starts):
                with reserve(plan()[0]) as lab, ExitStack() as stack:
                    turns = {
                        name: enter(stack, lab, *each, profile, size, was_busy[name])
                        for name, each in contenders.items()
                    }
                    for name, more in interleave(turns, TURNS).items():
                        rates_pps[name] += more
            title = f"{given.cipher}, {size} B, tunnels: {tunnels}"
            print_ratio(title, rates_pps, "forwarder", list(contenders)[1:], 1.0)
            for name, turns in was_busy.items():
                if idle := turns.count(False):
                    print(f"    The feeder limited {name} in {idle} of {len(turns)} turns.")


if __name__ == "__main__":
    main()
