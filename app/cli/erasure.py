"""The commands that remove things."""

import asyncio
from typing import Annotated

import typer

from app.cli.shared import Collection, Tenant, commands, open_service, principal_of
from groundwell.errors import InvalidInputError


@commands.command()
def delete(
    document_id: Annotated[str, typer.Argument(metavar="DOCUMENT")],
    collection: Collection = "default",
    purge: Annotated[
        bool, typer.Option("--purge", help="Also erase its text from stored turns and from disk.")
    ] = False,
    tenant: Tenant = "default",
) -> None:
    """Remove a document. If its file is still in an indexed folder, the next `index` brings it back."""
    with open_service() as service:
        service.delete_document(principal_of(None, tenant), collection, document_id, purge=purge)


@commands.command()
def erase(
    user: Annotated[str | None, typer.Option(help="All that is this user's; with --session, only that.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="A session, and the text of its turns.")] = None,
    expired: Annotated[bool, typer.Option("--expired", help="What is past sessions.retention_days.")] = False,
    tenant: Tenant = "default",
) -> None:
    """Erase a session, a user's data, or what has expired."""
    if bool(user or session) == expired:
        raise InvalidInputError("Give --session, --user or both; or --expired alone.")
    with open_service() as service:
        if session:
            asyncio.run(service.delete_session(principal_of(None, tenant, user), session))
        elif user:
            print(f"Erased {asyncio.run(service.erase_user(tenant, user))} turns, sessions and memories.")
        else:
            print(f"Erased {service.eraser.expired()} turns.")
