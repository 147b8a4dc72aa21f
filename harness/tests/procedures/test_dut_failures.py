"""Whose failure it is when a DUT's program does not run, or stops."""

import subprocess

import pytest


@pytest.fixture
def needs_library(tmp_path):
    """A real program that was linked with libgone.so, which is then removed."""
    (tmp_path / "gone.c").write_text("int gone(void) { return 0; }")
    (tmp_path / "main.c").write_text("int gone(void); int main(void) { return gone(); }")
    script = "cc -shared -fPIC gone.c -o libgone.so && cc main.c -L. -lgone -o program"
    subprocess.run(["sh", "-c", script], cwd=tmp_path, check=True)
    (tmp_path / "libgone.so").unlink()
    return tmp_path / "program"


@pytest.fixture
def needs_driver(tmp_path):
    """DPDK loads its drivers itself, and has its own words for one that is missing."""
    wrapper = tmp_path / "wrapper"
    wrapper.write_text('#!/bin/sh\nexec dpdk-testpmd -d libgone.so "$@"\n')
    wrapper.chmod(0o755)
    return wrapper


@pytest.mark.parametrize("program", ["needs_library", "needs_driver"])
def test_a_missing_library_is_named_and_is_no_crash(cli_json, request, program):
    dut = f"testpmd:program={request.getfixturevalue(program)}"
    (result,) = cli_json("measure", "mrr", "--quick", "--dut", dut, status=3)["results"]
    assert "cannot load a library: libgone.so" in result["fault"]["message"]
    assert not result["fault"]["dut_crashed"]
