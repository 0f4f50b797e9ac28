"""The commands for API keys."""

from typing import Annotated

import typer

from app.cli.shared import Json, Tenant, commands, open_service

keys = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Make, list and revoke API keys.")
commands.add_typer(keys, name="keys")


@keys.command()
def create(
    name: str,
    tenant: Tenant = "default",
    user: Annotated[str | None, typer.Option(help="The one user whom it is for.")] = None,
    delegate: Annotated[bool, typer.Option("--delegate", help="For a backend that names its users.")] = False,
    groups: Annotated[list[str] | None, typer.Option(metavar="GROUP,...", help="The groups that it reads as.")] = None,
    role: Annotated[str, typer.Option(help="reader, editor, auditor or admin.")] = "reader",
    rate: Annotated[int | None, typer.Option(help="Requests a minute. By default, as the settings say.")] = None,
) -> None:
    """Print a new key. From the first one on, the server answers nobody without a key."""
    from app.access.keys import NewKey

    wanted = NewKey.of(name=name, user=user, delegate=delegate, groups=",".join(groups or []), role=role, rate=rate)
    with open_service() as service:
        print(service.keys.create(tenant, wanted))


@keys.command("list")
def list_keys(as_json: Json = False) -> None:
    """List every tenant's keys, without their secrets."""
    from app.cli import output

    with open_service() as service:
        found = service.keys.all(None)
    output.print_json(found) if as_json else output.print_keys(found)


@keys.command()
def revoke(name: Annotated[str, typer.Argument(help="Its name or id.")], tenant: Tenant = "default") -> None:
    """End a key at once."""
    with open_service() as service:
        service.keys.revoke(tenant, name)
    typer.echo(f"{name} is revoked.", err=True)
