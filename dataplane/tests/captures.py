"""Our two programs on ports that read and write capture files."""

import os
import time
from collections import Counter
from contextlib import closing

from dpkt import pcap

from nodrop.hosts.leash import Leashed
from nodrop.hosts.local import LocalHost

from .model import OWN_MACS


def start(program, folder, devices):
    cpus = ",".join(map(str, os.sched_getaffinity(0)))
    argv = ["env", f"RUNTIME_DIRECTORY={folder}", str(program), f"--lcores=(0,1)@({cpus})"]
    argv += ["--no-pci", "--no-huge", "--no-shconf", "--no-telemetry", "-m", "400"]
    argv += [f"--vdev=net_pcap{port},{device}" for port, device in enumerate(devices)]
    return Leashed(LocalHost(), program.name, argv)


def configure(process, **config):
    rings = {"rx_descriptors": 64, "tx_descriptors": 64, "shares_ring": False}
    ports = [{"name": f"net_pcap{n}", "mac": mac.hex(), **rings} for n, mac in enumerate(OWN_MACS)]
    process.request("configure", ports=ports, max_frame_bytes=1514, buffer_bytes=2048, **config)


def read_capture(file):
    with file.open("rb") as opened:
        return [frame for _, frame in pcap.Reader(opened)]


def run_forwarder(build, folder, config, frames):
    """Each port receives its frames. Returns what each sent, and the counters of the drops."""
    for port in (0, 1):
        with (folder / f"in{port}").open("wb") as file:
            pcap.Writer(file, snaplen=2048).writepkts((0, frame) for frame in frames[port])
    devices = [f"rx_pcap={folder}/in{port},tx_pcap={folder}/out{port}" for port in (0, 1)]
    with closing(start(build / "nodrop-fwd", folder, devices)) as forwarder:
        configure(forwarder, **config)
        deadline = time.monotonic() + 60
        while True:
            counters = forwarder.request("counters")
            dropped = +Counter(counters["dropped"])
            done = dropped.total() + sum(port["sent"] for port in counters["ports"])
            if done == sum(map(len, frames)):
                break
            assert time.monotonic() < deadline, counters
            time.sleep(0.02)
    return [read_capture(folder / f"out{port}") for port in (0, 1)], dropped
