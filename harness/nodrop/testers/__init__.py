"""Testers offer traffic and count what returns."""

from nodrop.errors import InputError, unknown_name
from nodrop.testers.base import Tester
from nodrop.testers.builtin import BuiltinTester
from nodrop.testers.simulated import SimulatedTester

TESTERS: dict[str, type[Tester]] = {"builtin": BuiltinTester, "simulated": SimulatedTester}


def find_tester(driver: str) -> type[Tester]:
    if driver.lower() not in TESTERS:
        raise InputError(unknown_name("tester driver", driver, TESTERS))
    return TESTERS[driver.lower()]
