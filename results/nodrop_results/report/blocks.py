"""What a section of a report is made of. Text is plain: each format escapes it in its own way."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

Tone: TypeAlias = Literal["", "strong", "good", "warn", "bad", "plain"]
Plotly: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """In small print below the text."""
    tone: Tone = ""


@dataclass(frozen=True)
class Note:
    """A line across the table, about the row above it."""

    text: str
    tone: Tone = "warn"


Row: TypeAlias = list[Cell | str] | Note


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[Row]
    numbers: tuple[int, ...] = ()
    """The columns to align on the right."""
    title: str = ""


@dataclass(frozen=True)
class Figure:
    """Traces and layout as plotly.js takes them. Names in them must pass through `plot_text`."""

    title: str
    detail: str
    data: list[Plotly]
    layout: Plotly


@dataclass(frozen=True)
class Section:
    """One with neither figures nor tables is left out."""

    title: str
    lead: str
    figures: list[Figure] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    notices: list[str]
    sections: list[Section]
