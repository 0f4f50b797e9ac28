"""The commands that run a turn again, or keep it as a regression case."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.shared import Groups, Json, Tenant, User, commands, open_service, principal_of
from groundwell.errors import InvalidInputError

Include = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="A restricted document or source that may go in; repeatable.")
]


@commands.command()
def replay(
    what: Annotated[str, typer.Argument(metavar="TURN_ID|BUNDLE.json")],
    export: Annotated[
        Path | None, typer.Option(metavar="BUNDLE.json", help="Write a bundle, with secrets masked.")
    ] = None,
    include: Include = None,
    live: Annotated[bool, typer.Option("--live", help="Ask today's model and index instead.")] = False,
    tenant: Tenant = "default",
    user: User = None,
    groups: Groups = None,
    as_json: Json = False,
) -> None:
    """Run a turn again from its record, and show the first divergence. Exits 1 if there is one."""
    import asyncio

    from app.cli import output
    from app.replay import desk
    from app.replay.recording import Recording

    is_a_file, principal = not what.isalnum() or Path(what).is_file(), principal_of(groups, tenant, user)
    if is_a_file and export:
        raise InvalidInputError("--export takes a stored turn. That is a bundle already.")
    with open_service() as service:
        recording = (
            Recording.of_file(Path(what)) if is_a_file else asyncio.run(desk.recording_of(service, principal, what))
        )
        if export:
            write_file(
                export, asyncio.run(desk.export(service, principal, what, include or [])).model_dump_json(indent=1)
            )
        report = asyncio.run((desk.replay_live if live else desk.replay)(service, recording))
    output.print_json(report) if as_json else output.print_replay(report)
    raise typer.Exit(report.diverged)


@commands.command()
def promote(
    turn_id: str,
    file: Annotated[Path, typer.Argument(metavar="CASE.json", help="A new file, in the data set's folder.")],
    tag: Annotated[list[str] | None, typer.Option(help="Repeatable.")] = None,
    expect: Annotated[
        str | None, typer.Option(metavar="TEXT", help='What it should have answered; "" for nothing.')
    ] = None,
    include: Include = None,
    tenant: Tenant = "default",
) -> None:
    """Keep a turn as a case for `groundwell eval regress`."""
    import asyncio

    from app.replay import desk

    if file.suffix != ".json" or file.exists():
        raise InvalidInputError(
            f"{file} {'exists already' if file.exists() else 'does not end in .json'}. Name another."
        )
    with open_service() as service:
        case = asyncio.run(desk.promote(service, principal_of(None, tenant), turn_id, include or [], tag or [], expect))
    write_file(file, case.model_dump_json(indent=2))
    if case.known_to_fail and expect is None:
        typer.echo(
            "Its script lacks what was redacted, or attached. It is no regression until it has passed.", err=True
        )


def write_file(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text + "\n", encoding="utf-8")
    except OSError as error:
        raise InvalidInputError(f"Cannot write {file}: {error.strerror}.") from error
    typer.echo(f"Wrote {file}", err=True)
