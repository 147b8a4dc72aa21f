"""`nodrop report`, `compare`, `trend` and `export`."""

import typer

commands = typer.Typer()
