"""`nodrop suite`."""

import typer

commands = typer.Typer()
