"""Tables and paragraphs that stay clean in a pipe and in 80 columns."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

_COMMAND = re.compile(r"`[^`]+`|(?<=[Rr]un: ).+")


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A heading that starts with > has its column set to the right. With !, it is never folded."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(
            heading.lstrip(">!"),
            justify="right" if heading.startswith(">") else "left",
            no_wrap=heading.startswith("!"),
            overflow="fold",
        )
    for row in rows:
        table.add_row(*row)
    console = _console()
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def print_wrapped(text: str, indent: str = "  ") -> None:
    width = min(100, _console().width)
    for line in text.splitlines():
        print(textwrap.fill(line, width, subsequent_indent=indent, break_on_hyphens=False))


def print_advice(text: str, indent: str) -> None:
    """Indents every line but the first, and wraps no command, so that it can be pasted."""
    wrapper = textwrap.TextWrapper(min(100, _console().width), subsequent_indent=indent)
    wrapper.break_on_hyphens = wrapper.break_long_words = False
    for line in text.splitlines():
        glued = _COMMAND.sub(lambda command: command[0].replace(" ", "\0"), line)
        print(wrapper.fill(glued).replace("\0", " "))
        wrapper.initial_indent = indent


def print_heading(text: str) -> None:
    _console().print(text, style="bold")
