"""The command line. Only typer is imported up front, so that `--help` is quick."""

from app.cli import keys, reports, tools
from app.cli.commands import main

__all__ = ["keys", "main", "reports", "tools"]
