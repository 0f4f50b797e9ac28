"""The commands that back a home up, restore it, and serve it over MCP."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.commands import Tenant, User, commands, open_service, principal_of


@commands.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.")]) -> None:
    """Copy the home into one file. It may be serving or indexing meanwhile."""
    from app.backup import back_up
    from app.settings import load_settings

    back_up(load_settings().home, file)
    typer.echo(f"Wrote {file}", err=True)


@commands.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="From `groundwell backup`.")],
) -> None:
    """Fill an empty home from a backup, and list the keys that work again."""
    from app import backup
    from app.cli import output
    from app.settings import load_settings

    backup.restore(file, load_settings().home)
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
def mcp(
    tenant: Tenant = "default",
    user: User = None,
    groups: Annotated[list[str] | None, typer.Option(metavar="GROUP,...", help="The groups to read as.")] = None,
) -> None:
    """Serve search, ask and audit to an MCP client, on standard input and output."""
    from app.protocols.mcp_server import server_for

    with open_service() as service:
        server_for(service, principal_of(groups or [], tenant, user)).run()
