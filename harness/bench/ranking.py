"""Whether veth and vhost-user links rank DUTs: each rate must be the DUT's own, and in order."""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from _common import verdict

import nodrop

OVS_PACKAGES = ["openvswitch-common", "openvswitch-switch", "openvswitch-switch-dpdk"]


def unpack_ovs(folder):
    """Debian's packages in a folder, since installing them would start a service."""
    subprocess.run(["apt-get", "download", "-qq", *OVS_PACKAGES], cwd=folder, check=True)
    for package in Path(folder).glob("*.deb"):
        subprocess.run(["dpkg", "-x", package, folder], check=True)
    return f"ovs:prefix={folder}/usr"


def rank(topology, duts, starts):
    """The DUTs are given from the fastest to the slowest."""
    with TemporaryDirectory() as out:
        flags = {"topology": topology, "dut": duts, "trials": 3, "repeat": starts}
        run = nodrop.measure("mrr", out=out, progress=None, **flags)
    for result in run.results:
        if result.fault:
            print(f"{topology}: not measured. {result.fault.message}")
            return
    rates = [next(s for s in run.summaries if (s.dut, s.metric) == (dut, "mrr")) for dut in duts]
    limits = [result.mrr.limited_by for result in run.results]
    print(topology)
    for rate in rates:
        high = f"{rate.high / 1e3:,.1f}" if rate.high else "more"
        print(f"  {rate.dut}: {rate.value / 1e3:,.1f} kpps ({rate.low / 1e3:,.1f} to {high})")
    values = [rate.value for rate in rates]
    print(f"  {topology} has them in order: {verdict(values == sorted(values, reverse=True))}")
    by_dut = all(rate.limited_by == "dut" for rate in rates)
    print(
        f"  on {topology} the DUT limits each, in {limits.count('dut')} of {len(limits)} starts: "
        f"{verdict(by_dut)}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ovs", help="such as ovs:prefix=/opt/ovs. Default: Debian's, unpacked")
    parser.add_argument("--starts", type=int, default=5)
    given = parser.parse_args()
    rank("local-veth", [f"linux:acl={rules}" for rules in (0, 300, 3000)], given.starts)
    with TemporaryDirectory() as folder:
        rank("local-vhost", ["forwarder", given.ovs or unpack_ovs(folder)], given.starts)
