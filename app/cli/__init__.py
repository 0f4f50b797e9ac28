"""The command line. Only typer is imported up front, so that `--help` is quick."""

from app.cli import erasure, keys, operations, replay, reports, tools
from app.cli.commands import main

__all__ = ["erasure", "keys", "main", "operations", "replay", "reports", "tools"]
