"""Robot Framework suites: the keywords, and what runs them."""

from nodrop.robot.keywords import Keywords
from nodrop.robot.tags import NameTags

# `Library    nodrop.robot` takes the class that has the module's name.
robot = Keywords

__all__ = ["NameTags"]
