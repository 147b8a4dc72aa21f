"""`nodrop selftest`."""

import typer

commands = typer.Typer()
