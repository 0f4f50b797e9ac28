"""The command line. Only typer is imported up front, so that `--help` is quick."""

from app.cli import commands, erasure, keys, operations, replay, reports, tools
from app.cli.shared import main

__all__ = ["commands", "erasure", "keys", "main", "operations", "replay", "reports", "tools"]
