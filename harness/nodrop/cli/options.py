"""What several commands' flags and help have in common."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def switch(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


def example(*commands: str) -> str:
    """The end of a command's help."""
    return "\b\nExample:" + "".join(f"\n  nodrop {command}" for command in commands)


Text = str | None
Texts = list[str] | None
Topology = Annotated[str, option("NAME|FILE", "Default: local. See `nodrop list`.")]
Out = Annotated[Path, option("DIR", "Where runs are kept. Default: nodrop-runs.")]
Json = Annotated[bool, switch("--json", "Print the run document alone.")]
FindingsJson = Annotated[bool, switch("--json", "Print the findings as JSON.")]
AlsoWrite = Annotated[
    Path | None, option("FILE", "Also write .html, .md or .csv.", "-o", "--output")
]
Wait = Annotated[Text, option("TIME", "Wait this long for a test bed that is in use.")]
ShareCores = Annotated[bool, switch("--share-cores", "Go on where there are too few cores.")]
