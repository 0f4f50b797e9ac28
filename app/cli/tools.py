"""The commands for approvals and for checking the set-up."""

from typing import Annotated

import typer

from app.cli.shared import Groups, Json, Tenant, User, commands, open_service, principal_of


@commands.command()
def approve(
    approval_id: Annotated[str, typer.Argument(metavar="ID")],
    decline: Annotated[bool, typer.Option("--decline", help="Turn the call down instead.")] = False,
    tenant: Tenant = "default",
    user: User = None,
    groups: Groups = None,
    as_json: Json = False,
) -> None:
    """Let a tool call that waits for approval run, and finish its turn."""
    import asyncio

    from app.cli import output

    with open_service() as service:
        answer = asyncio.run(service.decide(approval_id, not decline, principal_of(groups, tenant, user)))
    output.print_json(answer) if as_json else output.print_answer(answer)


@commands.command()
def doctor(as_json: Json = False) -> None:
    """Try the LLM and each source and tool in the settings, without changing anything."""
    import asyncio

    from app.cli import output
    from app.doctor import examine

    with open_service() as service:
        checkup = asyncio.run(examine(service))
    output.print_json(checkup) if as_json else output.print_checkup(checkup)
    raise typer.Exit(0 if checkup.ok else 3)
