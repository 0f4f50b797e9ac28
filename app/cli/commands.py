"""Indexing, searching, asking and serving: each command parses its arguments, calls the service and prints."""

from base64 import b64encode
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.shared import Collection, Groups, Json, Tenant, User, commands, open_service, principal_of
from groundwell import Principal
from groundwell.errors import InvalidInputError

if TYPE_CHECKING:
    pass


Mode = Annotated[str, typer.Option(help="hashLexical, bm25, hybrid, embedding or hybridEmbedding.")]
Filter = Annotated[str | None, typer.Option("--filter", help='Metadata to match, as JSON: {"team": "hr"}.')]
Rerank = Annotated[bool, typer.Option("--rerank", help="Refine the order with a cross-encoder.")]
Rewrite = Annotated[bool | None, typer.Option(help="Have the LLM, if one is set, write variants of the query.")]
InForce = Annotated[str | None, typer.Option(metavar="DAY|no", help="Documents in force on this day; or all.")]


@commands.command()
def index(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Folders or files.", readable=False)],
    collection: Collection = "default",
    embedder: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A sentence-transformers model, ngram or openai:MODEL.")
    ] = None,
    readers: Annotated[list[str] | None, typer.Option(metavar="GROUP,...", help="Only these groups may read.")] = None,
    public: Annotated[bool, typer.Option("--public", help="Everyone may read.")] = False,
    include: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Take only these; repeatable.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Leave these out; repeatable.")] = None,
    metadata: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="For filters; repeatable.")] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="Where citations link to.")] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Remove what is missing, even if most is.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")] = False,
    tenant: Tenant = "default",
    as_json: Json = False,
) -> None:
    """Make a collection match folders of documents. Each folder remembers its readers, globs, metadata and URL."""
    from app.cli import output
    from app.cli.folder_options import folder_options
    from app.indexing import IndexRequest

    options = folder_options(readers, public, include, exclude, metadata, base_url)
    request = IndexRequest(paths, collection, embedder, options, prune, dry_run)
    with open_service() as service, output.progress_bar() as progress:
        report = service.indexer.run(request, Principal(tenant, operator=True), progress)
    output.print_json(report) if as_json else output.print_index_report(report)
    raise typer.Exit(1 if report.failed else 0)


@commands.command()
def search(
    query: str,
    collection: Collection = "default",
    mode: Mode = "hybridEmbedding",
    limit: Annotated[int, typer.Option(help="The most hits to print.")] = 10,
    conditions: Filter = None,
    rewrite: Rewrite = None,
    rerank: Rerank = False,
    diversify: Annotated[bool, typer.Option(help="Drop near-duplicates, and limit each document's share.")] = True,
    explain: Annotated[bool, typer.Option("--explain", help="Give each mode's and variant's score and rank.")] = False,
    in_force: InForce = None,
    tenant: Tenant = "default",
    groups: Groups = None,
    as_json: Json = False,
) -> None:
    """Find the passages that best match a query."""
    import asyncio

    from app.cli import output
    from app.requests import SearchRequest

    request = SearchRequest.of(
        query=query,
        collection=collection,
        mode=mode,
        limit=limit,
        filter=_parsed(conditions),
        rewrite=rewrite,
        rerank=rerank,
        diversify=diversify,
        explain=explain,
        in_force=in_force,
    )
    with open_service() as service:
        result = asyncio.run(service.search(request, principal_of(groups, tenant)))
    output.print_json(result) if as_json else output.print_hits(result)


@commands.command()
def ask(
    question: str,
    collection: Annotated[
        str | None, typer.Option("--collection", "-c", help="By default, the skill's or default.")
    ] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Go on with this session, or start it.")] = None,
    snapshot: Annotated[str | None, typer.Option(metavar="ID", help="Branch from this turn of the session.")] = None,
    skill: Annotated[
        str | None, typer.Option(help="A skill from the settings. By default the question chooses.")
    ] = None,
    data: Annotated[str | None, typer.Option(metavar="JSON", help="Facts that go with the question.")] = None,
    arguments: Annotated[str | None, typer.Option(metavar="JSON", help='Tools to call: {"tool": {"name": 1}}.')] = None,
    images: Annotated[
        list[Path] | None, typer.Option("--image", exists=True, dir_okay=False, help="Repeatable.")
    ] = None,
    mode: Mode = "hybridEmbedding",
    conditions: Filter = None,
    rewrite: Rewrite = None,
    rerank: Rerank = False,
    in_force: InForce = None,
    tenant: Tenant = "default",
    user: User = None,
    groups: Groups = None,
    as_json: Json = False,
) -> None:
    """Answer a question, with sources and the audit's verdict."""
    import asyncio

    from app.cli import output
    from app.requests import AskRequest

    request = AskRequest.of(
        question=question,
        collection=collection,
        session_id=session,
        snapshot_id=snapshot,
        skill=skill,
        data=_parsed(data, "--data"),
        arguments=_parsed(arguments, "--arguments"),
        images=[b64encode(each.read_bytes()).decode() for each in images or ()],
        mode=mode,
        filter=_parsed(conditions),
        rewrite=rewrite,
        rerank=rerank,
        in_force=in_force,
    )
    with open_service() as service:
        service.eraser.expired()
        answer = asyncio.run(service.ask(request, principal_of(groups, tenant, user)))
    output.print_json(answer) if as_json else output.print_answer(answer)


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
) -> None:
    """Serve the API and the console over HTTP."""
    from app.http.server import listen, run_server

    with open_service() as service, listen(host, port, is_open=service.callers.is_open()) as socket:
        run_server(service, socket)


def _parsed(written: str | None, option: str = "--filter") -> Any:
    import json

    try:
        return json.loads(written or "null")
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f'{option} takes JSON, such as \'{{"team": "hr"}}\'.') from error
