"""A benchmarking harness for network data planes."""

from importlib import import_module
from typing import TYPE_CHECKING

from nodrop.errors import CannotRun, InputError, LabFault

if TYPE_CHECKING:
    from nodrop.api import estimate_s, gate, measure, reserve, resume
    from nodrop.progress import Progress

__all__ = [
    "CannotRun",
    "InputError",
    "LabFault",
    "Progress",
    "estimate_s",
    "gate",
    "measure",
    "reserve",
    "resume",
]


def __getattr__(name: str) -> object:
    """Imported on first use, so that `nodrop --help` does not wait for numpy."""
    if name in __all__:
        return getattr(import_module("nodrop.api"), name)
    raise AttributeError(f"module 'nodrop' has no attribute {name!r}")
