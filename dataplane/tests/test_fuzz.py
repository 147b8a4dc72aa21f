"""libFuzzer on all that reads frames or requests, starting from good ones."""

import json
import random

from nodrop.config.profile import load_profile
from nodrop.config.sizes import frame_sizes
from nodrop.config.traffic import make_traffic
from nodrop.testers.builtin import describe_direction

from .cases import CASES, configuration

MACS = ("02:00:00:00:00:01", "02:00:00:00:00:02")


def traffic(name, size):
    profile = load_profile(name)
    return make_traffic(profile, frame_sizes(size, profile), MACS, MACS[::-1])


def lines(*requests):
    return [json.dumps(request).encode() for request in requests]


def test_the_forwarders_frames(fuzz, monkeypatch):
    rng = random.Random(1)
    names = ["steer", "l2bd", "ip4-acl", "ip6-acl", "nat44", "gtpu"]
    monkeypatch.setenv("FUZZ_MODES", json.dumps(list(map(configuration, names))))
    ports = [0, 1] * 10
    fuzz("fuzz_modes", [bytes([n]) + CASES[name][2](rng, n) for name in names for n in ports])


def test_the_generators_frames(fuzz):
    frames = [traffic(name, 90).directions[0].templates[0] for name in ("ip4-dot1q", "ip6")]
    tag = bytes.fromhex("d70b010000000005")
    fuzz(
        "fuzz_receiver", [frame[:-8] + tag + padding for frame in frames for padding in (b"", b"0")]
    )


def test_the_forwarders_requests(fuzz):
    port = {"name": "none", "rx_descriptors": 64, "tx_descriptors": 64, "shares_ring": True}
    reference = {"capacity_pps": 1e5, "buffer_frames": 9, "delay_s": 0, "loss_ratio": 0, "seed": 1}
    requests = lines(
        *({"cmd": "tables", **configuration(name)} for name in CASES),
        {"cmd": "configure", "mode": "l2xc", "ports": [port], "reference": reference}
        | {"max_frame_bytes": 60, "buffer_bytes": 128},
        {"cmd": "add_routes", "routes": configuration("ip4")["routes"]},
        {"cmd": "outage", "after_s": 0, "duration_s": 1},
        {"cmd": "sessions", "clear": True},
        {"cmd": "counters"},
    )
    fuzz("fuzz_forwarder_requests", requests, runs=3000)


def test_the_generators_requests(fuzz):
    loads = [traffic(*case) for case in (("nat44-258k", 64), ("ip6", 79), ("gtpu", "imix-aab"))]
    times = dict.fromkeys(("send_s", "quiet_s", "drain_s", "catch_up_factor", "max_pps"), 2)
    switches = dict.fromkeys(("latency", "timeline", "answer"), True)
    requests = lines(
        *(
            {"cmd": "load", "seed": 1}
            | {"directions": [describe_direction(d, load.pattern) for d in load.directions]}
            for load in loads
        ),
        {"cmd": "start", "steps": [{"frames": 1000, "duration_s": 1}], **times, **switches},
        {"cmd": "start", "steps": [{"frames": 9, "duration_s": 1}], **times, **switches}
        | {"trace": {"direction": 0, "runs": [[5, 8], [2, 1]]}},
        {"cmd": "send", "port": 0, "bytes": "00" * 60},
    )
    fuzz("fuzz_generator_requests", requests)
