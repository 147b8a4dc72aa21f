"""The kernel, set up by hand, as a DUT that nodrop does not manage."""

import pytest


@pytest.mark.measures
def test_a_bridge_limited_by_tbf_gives_that_rate(rack, device):
    """tbf counts a frame without its FCS. Its bucket and queue hold 15 ms each, which add 1%."""
    rate_pps, frame_bytes = 10_000, 60
    ports = [device.decouple(name, 1500)[0] for name in ("d0", "d1")]
    device.ip(["link add switch up type bridge mcast_snooping 0"])
    for port in ports:
        device.ip([f"link set {port} master switch"])
        held = str(round(0.015 * rate_pps * frame_bytes))
        shaper = ["tbf", "rate", f"{rate_pps * frame_bytes * 8}bit", "burst", held, "limit", held]
        device.run("tc", "iproute2", "qdisc", "add", "dev", port, "root", *shaper)
    rack.topology()
    for _ in range(5):
        result = rack.measure("trial", "--load", "40kpps", "--duration", "3s")
        ratio = result["forwarded"]["pps"] / (2 * rate_pps)
        # A stall of the machine can only lower the rate.
        if ratio >= 0.98:
            break
    print(f"measured / set = {ratio:.4f}")
    assert ratio == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("profile", "link", "length", "networks"),
    [
        ("ip4", "10.0.{}.{}", 24, ["198.18.0.0/16", "198.19.0.0/16"]),
        ("ip6", "fd00:{}::{}", 64, ["2001:2:0:1::/64", "2001:2:0:2::/64"]),
    ],
)
def test_a_router_and_the_tester_resolve_each_other(rack, device, profile, link, length, networks):
    """The router's next hop, .2, is the tester's port; it is given no neighbour."""
    switches = ["net.ipv4.ip_forward=1", "net.ipv6.conf.all.forwarding=1"]
    switches += [
        f"net.ipv6.conf.d{n}.{s}=0" for n in (0, 1) for s in ("accept_dad", "disable_ipv6")
    ]
    device.run("sysctl", "procps", "-w", *switches)
    for side, network in enumerate(networks):
        device.ip([f"address add {link.format(side, 1)}/{length} dev d{side}"])
        device.ip([f"route add {network} via {link.format(side, 2)}"])
    rack.topology(*(f"ip: '{link.format(side, 2)}/{length}'" for side in (0, 1)))
    dut = f"external:west_ip={link.format(0, 1)},east_ip={link.format(1, 1)}"
    result = rack.measure("trial", "--dut", dut, "--profile", profile, "--load", "2kpps")
    trial = result["trials"][-1]
    assert (trial["sent"] > 0, trial["lost"]) == (True, 0)


def test_the_tester_answers_a_router_whose_macs_are_given(rack, device):
    """Its hosts are on the router's own networks, so the router asks for each of them."""
    device.run("sysctl", "procps", "-w", "net.ipv4.ip_forward=1")
    for side in (0, 1):
        device.ip([f"link set d{side} address 02:00:00:00:00:0{side}"])
        device.ip([f"address add 198.{18 + side}.0.1/16 dev d{side}"])
    rack.topology()
    dut = "external:west_mac=02:00:00:00:00:00,east_mac=02:00:00:00:00:01"
    trial = rack.measure("trial", "--dut", dut, "--load", "2kpps")["trials"][-1]
    assert (trial["sent"] > 0, trial["lost"]) == (True, 0)
    assert "198.19.0.2 dev d1 lladdr 02:6e:00:80:00:01" in device.run("ip", "iproute2", "neigh")


def test_a_silent_router_is_a_lab_fault(rack, device):
    rack.topology()
    dut = "external:west_ip=198.18.0.1,east_ip=198.19.0.1"
    result = rack.measure("trial", "--dut", dut, "--load", "2kpps", status=3)
    assert (
        "no answer from 198.18.0.1 (asked by 198.18.0.2 on port west)" in result["fault"]["message"]
    )
