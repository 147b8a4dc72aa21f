"""Tags that follow from a case's name, so that no table has to say everything twice."""

import re

from robot.api import SuiteVisitor
from robot.running import TestCase


class NameTags(SuiteVisitor):  # type: ignore[misc]
    """Tags `64b-1c-ethip4-ip4base-ndrpdr` with each of its parts. A pre-run modifier."""

    def visit_test(self, test: TestCase) -> None:
        if re.fullmatch(r"\w+(-\w+){2,}", test.name):
            test.tags.add(test.name.split("-"))
