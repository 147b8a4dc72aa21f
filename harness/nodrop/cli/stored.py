"""How commands find stored runs, and choose among them."""

import re
from datetime import UTC, datetime, timedelta
from glob import escape
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nodrop.cli.defaults import runs_folder
from nodrop.cli.options import Text, Texts, option
from nodrop.errors import InputError

if TYPE_CHECKING:
    from nodrop_results.selection import Selection

_AGE = re.compile(r"(\d{1,4}) ?(min|h|d|w)(?: ago)?")
_AGE_UNITS = {"min": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAY = re.compile(r"\d{4}-?\d\d-?\d\d")


def find_run(context: typer.Context, given: Path) -> Path:
    """A path stays as it is. `last`, or the end of a run's name, is looked for among the runs."""
    if given.exists():
        return given
    from nodrop_results.selection import last_run

    folder = given.parent if len(given.parts) > 1 else runs_folder(context)
    if given.name == "last":
        return last_run(folder)
    named = [*folder.glob(escape(given.name)), *folder.glob(f"*-{escape(given.name)}")]
    if len(named) > 1:
        raise InputError(f"{given} could be {' or '.join(sorted(run.name for run in named))}")
    return named[0] if named else given


def _find(context: typer.Context, given: list[Path] | Path | None) -> list[Path] | Path | None:
    if isinstance(given, list):
        return [find_run(context, path) for path in given]
    return given and find_run(context, given)


def run_argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, callback=_find, show_default=False)


OneRun = Annotated[Path, run_argument("RUN", "Its folder, the end of its name, or `last`.")]
Runs = Annotated[list[Path], run_argument("RUN...", "Runs, folders that hold runs, or `last`.")]
Tolerance = Annotated[Text, option("RATIO", "The least change that matters. Default: 1%.")]
WithLabels = Annotated[
    Texts, option("KEY=VALUE", "Only runs with this label. Give a key twice for either value.")
]
Since = Annotated[Text, option("WHEN", "Only runs from then on: 2026-03-01, in UTC, or 7d ago.")]
Until = Annotated[Text, option("WHEN", "Only runs up to then. A day counts whole.")]


class Skipped(list[str]):
    """The runs, or lines of them, that could not be read. Each is named as it is met."""

    def __call__(self, message: str) -> None:
        self.append(message)
        typer.echo(f"nodrop: skipped: {message}", err=True)


def parse_tolerance(text: str | None) -> float:
    from nodrop.config.units import parse_ratio
    from nodrop_results.metrics import TOLERANCE

    try:
        return TOLERANCE if text is None else parse_ratio(text)
    except InputError as error:
        raise InputError(f"--tolerance: {error}") from error


def parse_selection(labels: Texts, since: Text, until: Text) -> "Selection":
    from nodrop_results.selection import Selection

    wanted: dict[str, list[str]] = {}
    for key, value in map(parse_label, labels or []):
        wanted.setdefault(key, []).append(value)
    first = _parse_moment("--since", since) if since else None
    end = _parse_moment("--until", until, is_end=True) if until else None
    if first and end and first >= end:
        raise InputError(f"--since {since} is not before --until {until}")
    return Selection(wanted, first, end)


def parse_label(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"the label {text!r} is not key=value")
    return key.strip(), value


def _parse_moment(flag: str, text: str, *, is_end: bool = False) -> datetime:
    text = text.strip()
    if match := _AGE.fullmatch(text.lower()):
        return datetime.now(UTC) - timedelta(**{_AGE_UNITS[match[2]]: int(match[1])})
    try:
        moment = datetime.fromisoformat(text)
        if is_end and _DAY.fullmatch(text):
            moment += timedelta(days=1, microseconds=-1)
    except ValueError as error:
        examples = "2026-03-01, '2026-03-01 14:30', 12h or 7d"
        raise InputError(f"{flag}: {text!r} is not a date or an age, such as {examples}") from error
    return moment.replace(tzinfo=moment.tzinfo or UTC)
