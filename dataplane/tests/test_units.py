"""The unit tests in C, under the sanitizers."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("name", sorted(c.stem for c in Path(__file__).parent.glob("unit_*.c")))
def test_unit(run_c_test, name):
    run_c_test(name)
