"""Stored runs, and what is made from them."""

from nodrop_results.run import Result, Run, Trial
from nodrop_results.store import RunError, load_run

__all__ = ["Result", "Run", "RunError", "Trial", "load_run"]
