"""A run on disk: a folder with the document, its schema and a journal of its trials.

`run.json` is replaced whole, so it is never half written. `trials.jsonl` gains a line as each
trial ends, and holds the trials of a result that `run.json` does not have in full yet.
"""

import json
import os
import secrets
from datetime import UTC, datetime
from functools import cache
from itertools import count, takewhile
from pathlib import Path

from pydantic import BaseModel, ValidationError

from nodrop_results.run import Run, Trial
from nodrop_results.summary import summarise_run

DOCUMENT = "run.json"
JOURNAL = "trials.jsonl"
SCHEMA = "run.schema.json"


class RunError(Exception):
    """A run that cannot be read."""


class _JournalLine(BaseModel):
    result: int
    trial: Trial


@cache
def run_schema() -> str:
    """The JSON Schema of the document."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | Run.model_json_schema(), indent=1)


def load_run(path: str | Path) -> Run:
    """Read a run from its folder, or from a file that holds the document."""
    path = Path(path)
    document = path / DOCUMENT if path.is_dir() else path
    try:
        run = Run.model_validate_json(document.read_text(encoding="utf-8-sig"))
        if document.name == DOCUMENT and not all(result.finished for result in run.results):
            _add_journal(run, document.with_name(JOURNAL))
    except OSError as error:
        raise RunError(f"cannot read the run {document}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise RunError(f"{document} is not a run: it is not UTF-8 text") from error
    except ValidationError as error:
        raise RunError(f"{path} {_describe(error)}") from error
    return run


def _describe(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["loc"] == ("format",) and isinstance(first["input"], int):
        return f"has format {first['input']}, and this nodrop reads format 1: upgrade nodrop"
    place = ".".join(map(str, first["loc"]))
    return f"is damaged or is not a run: {place + ': ' if place else ''}{first['msg']}"


def _whole_lines(journal: Path) -> bytes:
    """The journal without the half line that a crash or a full disk may have left."""
    data = journal.read_bytes() if journal.exists() else b""
    return data[: data.rfind(b"\n") + 1]


def _add_journal(run: Run, journal: Path) -> None:
    lines = [_JournalLine.model_validate_json(line) for line in _whole_lines(journal).splitlines()]
    for index, result in enumerate(run.results):
        journalled = [line.trial for line in lines if line.result == index]
        result.trials += journalled[len(result.trials) :]


class RunWriter:
    """Keeps `run` stored in `folder` while it is measured."""

    def __init__(self, folder: Path, run: Run) -> None:
        self.folder = folder
        self.run = run
        journal = folder / JOURNAL
        if journal.exists():
            os.truncate(journal, len(_whole_lines(journal)))

    @classmethod
    def create(cls, parent: Path, test: str, run: Run) -> "RunWriter":
        run.started = datetime.now(UTC)
        names = (f"{run.started:%Y%m%d-%H%M%S}-{test}-{secrets.token_hex(2)}" for _ in count())
        run.id = next(name for name in names if not (parent / name).exists())
        folder = parent / run.id
        folder.mkdir(parents=True)
        writer = cls(folder, run)
        writer.save()
        writer._write(folder / SCHEMA, "w", run_schema())
        # Last, because a journal without its document reads as a damaged run.
        (folder / JOURNAL).touch()
        return writer

    def save(self) -> None:
        self.run.summaries = summarise_run(self.run)
        draft = self.folder / f"{DOCUMENT}.new"
        try:
            self._write(draft, "w", self.run.model_dump_json(indent=1))
            draft.replace(self.folder / DOCUMENT)
        finally:
            draft.unlink(missing_ok=True)

    def add_trial(self, result_index: int, trial: Trial) -> None:
        line = _JournalLine(result=result_index, trial=trial)
        self._write(self.folder / JOURNAL, "a", line.model_dump_json(exclude_defaults=True))
        self.run.results[result_index].trials.append(trial)

    def forget_trials(self, first_index: int) -> None:
        """For results that have been taken out of the run, from that index on."""
        journal = self.folder / JOURNAL
        lines = _whole_lines(journal).splitlines(keepends=True)
        kept = takewhile(lambda line: json.loads(line)["result"] < first_index, lines)
        os.truncate(journal, sum(map(len, kept)))

    def _write(self, path: Path, mode: str, text: str) -> None:
        with path.open(mode, encoding="utf-8") as file:
            file.write(text + "\n")
            file.flush()
            # Against a power cut. A simulated trial costs less than the wait would.
            if not self.run.environment.simulated:
                os.fsync(file.fileno())
