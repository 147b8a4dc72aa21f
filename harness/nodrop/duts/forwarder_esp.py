"""nodrop-fwd as one end of IPsec tunnels, and the crypto device that it uses."""

from ipaddress import ip_network
from typing import Any

from nodrop.dpdk.installed import find_dpdk
from nodrop.duts.forwarder_modes import ForwarderMode, ForwarderOptions
from nodrop.duts.overlays.base import End
from nodrop.duts.overlays.ipsec import Association, Ipsec
from nodrop.duts.plan import Job
from nodrop.errors import CannotRun, InputError, NotInstalled
from nodrop.hosts.leash import Message
from nodrop.hosts.placement import Placement
from nodrop.hosts.tools import not_installed

# Other devices have a driver of their own name.
_DRIVERS = {"aesni_mb": "ipsec_mb", "aesni_gcm": "ipsec_mb"}
_FIB_MB = 100
# Two sessions of the largest kind, a group in the routing table, and two policies.
_TUNNEL_BYTES = 9000


def plan_esp(job: Job[Any], end: End) -> ForwarderMode:
    options: ForwarderOptions = job.options
    for key in ("mode", "routes", "acl", "deny", "macs"):
        if getattr(options, key) is not None:
            raise InputError(f"the forwarder has no {key} with overlay=ipsec")
    hops = job.topology.path()[1:] if job.topology else []
    if options.crypto_cards and not any(port.pci for port in hops[end.side].configs):
        raise CannotRun("a crypto card needs hugepages, which only a SUT with a NIC is given")
    libraries = {"IPsec": "ipsec", "IPsec routing": "fib"}
    libraries |= {"IPsec policy": "acl"} if end.overlay.options.policy else {}
    table_mb = _FIB_MB + (end.overlay.tunnels * _TUNNEL_BYTES >> 20)
    return ForwarderMode("esp", [], "ip4base", table_mb=table_mb, libraries=libraries)


def crypto_name(options: ForwarderOptions, end: End) -> str:
    """The default is the faster of Debian's software devices that can do the cipher."""
    assert isinstance(end.overlay, Ipsec)
    return options.crypto or ("aesni_mb" if end.overlay.algorithm.sha_bits else "aesni_gcm")


def crypto_arguments(options: ForwarderOptions, end: End, placement: Placement) -> list[str]:
    """Gives DPDK the crypto device. The forwarder uses whichever it finds."""
    if options.crypto_cards:
        return [word for address in options.crypto_cards for word in ("--allow", address)]
    name = crypto_name(options, end)
    driver = f"crypto_{_DRIVERS.get(name, name)}"
    if driver not in find_dpdk(placement.builds_on).parts:
        what = f"crypto device {name}, for which DPDK needs librte_{driver}"
        raise not_installed(placement.builds_on, what, "libdpdk-dev librte-meta-crypto")
    return ["--vdev", f"crypto_{name},max_nb_queue_pairs={len(placement.cpus)}"]


def missing_cards(options: ForwarderOptions, placement: Placement) -> NotInstalled:
    return NotInstalled(
        f"DPDK found no crypto device at {options.crypto} on {placement.machine.host.name}. Bind "
        "it to vfio-pci. On Debian or Ubuntu, its driver comes with: sudo apt-get install "
        "libdpdk-dev librte-meta-crypto"
    )


def esp_settings(end: End) -> Message:
    """These hold the keys, so they go to the forwarder's stdin and nowhere else."""
    overlay = end.overlay
    assert isinstance(overlay, Ipsec)
    local, remotes = _prefix(*end.plain_route.prefixes), list(map(_prefix, end.far_prefixes))
    pairs = zip(overlay.associations(end.side), overlay.associations(end.far), strict=True)
    settings: Message = {
        "algorithm": overlay.cipher,
        "tunnel_port": end.far,
        "local": [local],
        "tunnels": [
            {
                "own_ip": outbound.source.packed.hex(),
                "peer_ip": outbound.target.packed.hex(),
                "remote": remote,
                "outbound": _association(outbound),
                "inbound": _association(inbound),
            }
            for remote, (outbound, inbound) in zip(remotes, pairs, strict=True)
        ],
    }
    if overlay.options.policy:
        near_prefixes, far = overlay.routes[end.side].prefixes, _prefix(end.far_network)
        settings["acl"] = [
            {"permit": True, "src": source, "dst": target}
            for remote, near in zip(remotes, map(_prefix, near_prefixes), strict=True)
            for source, target in ((local, remote), (far, near))
        ]
    return settings


def _prefix(text: str) -> tuple[str, int]:
    network = ip_network(text)
    return network.network_address.packed.hex(), network.prefixlen


def _association(association: Association) -> Message:
    key = association.key + association.salt
    return {"spi": association.spi, "key": key.hex(), "auth_key": association.hmac_key.hex()}
