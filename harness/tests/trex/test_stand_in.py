"""The stand-in, asked what the real server was asked, must answer as it did."""

import runpy
from pathlib import Path

STAND_IN = runpy.run_path(str(Path(__file__).with_name("stand_in.py")))
COUNTS = ("opackets", "ipackets", "obytes", "ibytes", "ierrors")


def shape(value):
    if isinstance(value, dict):
        return {key: None if key == "histogram" else shape(item) for key, item in value.items()}
    return type(value)


def test_it_agrees_with_the_recording():
    now_s, compared = 0, set()
    server = STAND_IN["Server"](clock=lambda: now_s)
    for now_s, request, recorded in STAND_IN["exchanges"]():
        method, ours, theirs = request["method"], server.handle(request), recorded["result"]
        assert shape(ours) == shape(recorded), method
        ours = ours["result"]
        if method == "get_port_stats":
            ours, theirs = ([reply[key] for key in COUNTS] for reply in (ours, theirs))
        elif method in ("get_pgid_stats", "start_traffic", "get_port_status"):
            keys = ("flow_stats", "multiplier", "state", "owner", "state_profile")
            ours, theirs = ([reply.get(key) for key in keys] for reply in (ours, theirs))
        elif method not in ("get_active_pgids", "acquire"):
            continue
        assert ours == theirs, (now_s, method)
        compared.add(method)
    assert len(compared) == 6
