"""The Python API, of which the CLI is a thin face."""

from pathlib import Path

from nodrop.config.settings import parse_settings
from nodrop.procedures.batch import plan_batch
from nodrop.procedures.runner import resume_run, run_batch
from nodrop.progress import Progress
from nodrop.testbed.lab import reserve
from nodrop_results import Run


def measure(
    test: str, *, out: str | Path = "nodrop-runs", progress: Progress | None = None, **flags: object
) -> Run:
    """Measure, and keep the run in `out / run.id`.

    `flags` are those of `nodrop measure`, such as `frame_size="64,imix"` or `quick=True`.
    A fault of the lab during one result is that result's `fault`; an earlier one is raised.
    """
    progress = progress or Progress()
    batch = plan_batch(parse_settings({"test": test, **flags}))
    with reserve(batch.topology, batch.settings.wait_s, progress) as lab:
        return run_batch(lab, batch, Path(out).expanduser(), progress)


def resume(run: str | Path, *, wait_s: float = 0, progress: Progress | None = None) -> Run:
    """Carry on with a run that was interrupted, or that met a fault of the lab."""
    return resume_run(Path(run).expanduser(), wait_s, progress or Progress())
