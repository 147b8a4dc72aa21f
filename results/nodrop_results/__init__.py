"""Stored runs, and what is made from them.

Reports and trends are in `nodrop_results.report` and `nodrop_results.trend`, which take longer
to import.
"""

from nodrop_results.changes import Change, find_changes
from nodrop_results.collect import load_runs
from nodrop_results.comparison import Comparison, compare
from nodrop_results.run import Result, Run, Trial
from nodrop_results.store import RunError, load_run
from nodrop_results.summary import Summary, summarise

__all__ = [
    "Change",
    "Comparison",
    "Result",
    "Run",
    "RunError",
    "Summary",
    "Trial",
    "compare",
    "find_changes",
    "load_run",
    "load_runs",
    "summarise",
]
