"""`nodrop topology`."""

import typer

commands = typer.Typer()
