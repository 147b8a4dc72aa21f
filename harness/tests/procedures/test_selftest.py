"""The selftest on test beds of any speed."""

import pytest


@pytest.mark.parametrize(
    ("ceiling", "fastest_pps"),
    [("1.5kpps", 350), ("5kpps", 1000), ("300kpps", 50e3), ("9Mpps", 1e6)],
)
def test_the_reference_is_scaled_to_the_test_bed(cli_json, topology, ceiling, fastest_pps):
    readings = cli_json("selftest", "--topology", topology(f"ceiling: {ceiling}", port=""))
    assert len({reading["name"] for reading in readings}) == 11
    assert max(each["set_to"] for each in readings if each["unit"] == "pps") == fastest_pps


def test_a_test_bed_that_carries_next_to_nothing_is_refused(cli, topology):
    done = cli("selftest", "--topology", topology("ceiling: 150pps", port=""), status=3)
    assert "too little for a selftest" in done.stderr
