"""What all commands share: the program, common options, and the service."""

import gc
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from corpora.document import group_names
from groundwell import GroundwellError, Principal
from groundwell.errors import InvalidInputError

if TYPE_CHECKING:
    from app.service import Service

# Plain help, since loading rich would double the time that it takes.
commands = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
Collection = Annotated[str, typer.Option("--collection", "-c", help="The collection to use.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value, as HTTP would reply.")]
Groups = Annotated[list[str] | None, typer.Option(metavar="GROUP,...", help="Read as a member of only these groups.")]
User = Annotated[str | None, typer.Option(help="Act as this user, whose memory is then used.")]


def _named(tenant: str) -> str:
    if not tenant.strip() or not tenant.isprintable() or tenant == "*":
        raise typer.BadParameter("name a tenant")
    return tenant


Tenant = Annotated[str, typer.Option(callback=_named, help="The tenant to work in.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("groundwell"))
        raise typer.Exit


@commands.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Answers from your own documents, with every claim checked against the evidence."""


@contextmanager
def open_service(home: Path | None = None, *, moving: bool = False) -> Iterator["Service"]:
    """With the user's settings; `home` replaces theirs, and their cluster."""
    from app.cli.output import log_to_stderr
    from app.service import Service
    from app.settings import load_settings

    log_to_stderr()
    settings = load_settings()
    service = Service(settings.model_copy(update={"home": home, "cluster": None}) if home else settings)
    try:
        if service.settings.cluster and not moving:
            from app.cluster.move import refuse_if_left_behind

            refuse_if_left_behind(service)
        yield service
    finally:
        service.close()


def main() -> None:
    """Exits 2 on wrong usage, and 3 when something that the command needs is not working."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A terminal that lacks a character must not end the command.
    gc.set_threshold(50_000)  # Indexing makes millions of small objects, and almost no cycles.
    for plug_in in entry_points(group="groundwell.commands"):
        commands.add_typer(plug_in.load(), name=plug_in.name)
    try:
        commands(prog_name="groundwell")
    except GroundwellError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidInputError) else 3)


def principal_of(groups: list[str] | None, tenant: str = "default", user: str | None = None) -> Principal:
    return Principal(tenant, user, frozenset(group_names(",".join(groups or []))), operator=groups is None)
