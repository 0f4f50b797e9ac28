"""The commands that back a home up, restore it or move it, and those that run a worker or an MCP server."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.shared import Tenant, User, commands, open_service, principal_of
from groundwell.errors import SettingsError

if TYPE_CHECKING:
    from app.service import Service


@commands.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.")]) -> None:
    """Copy the home into one file. It may be serving or indexing meanwhile."""
    from app.backup import back_up

    back_up(_embedded_home(), file)
    typer.echo(f"Wrote {file}", err=True)


@commands.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="From `groundwell backup`.")],
) -> None:
    """Fill an empty home from a backup, and list the keys that work again."""
    from app import backup
    from app.cli import output

    backup.restore(file, _embedded_home())
    with open_service() as service:
        service.indexer.build_indexes()
        keys = [each for each in service.keys.all(None) if not each.revoked_at]
    print(
        "Restored. These keys work; revoke again any that was revoked since:"
        if keys
        else "Restored, with no key in use."
    )
    output.print_keys(keys)


@commands.command()
def move() -> None:
    """Copy the home into the empty cluster that the settings name. The home is left as it is."""
    with open_service(moving=True) as service:
        _need_cluster(service)
        from app.cluster.move import move_home

        rows = move_home(service)
        typer.echo(f"Copied {rows:,} rows. Building the indexes.", err=True)
        service.indexer.build_indexes()
    print("Moved.")


@commands.command()
def worker() -> None:
    """Do the cluster's indexing jobs, with any other workers, until stopped."""
    with open_service() as service:
        _need_cluster(service)
        from app.cluster.worker import run_worker

        run_worker(service)


@commands.command()
def mcp(
    tenant: Tenant = "default",
    user: User = None,
    groups: Annotated[list[str] | None, typer.Option(metavar="GROUP,...", help="The groups to read as.")] = None,
) -> None:
    """Serve search, ask and audit to an MCP client, on standard input and output."""
    from app.protocols.mcp_server import server_for

    with open_service() as service:
        server_for(service, principal_of(groups or [], tenant, user)).run()


def _need_cluster(service: "Service") -> None:
    if service.settings.cluster is None:
        raise SettingsError("This is for the cluster tier. Set cluster.postgresql and cluster.opensearch.")


def _embedded_home() -> Path:
    from app.settings import load_settings

    if (settings := load_settings()).cluster:
        raise SettingsError("A cluster's data is in PostgreSQL, not in the home. Use pg_dump and pg_restore.")
    return settings.home
