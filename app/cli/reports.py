"""The commands that write grounding reports."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.shared import Groups, Json, Tenant, commands, open_service, principal_of
from groundwell.errors import InvalidInputError

if TYPE_CHECKING:
    from audit.reports.model import GroundingReport

Out = Annotated[
    list[Path] | None, typer.Option("--out", metavar="FILE", help="Write .html, .json or .csv; repeatable.")
]
Day = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="In UTC, and included.")]


@commands.command()
def audit(
    file: Annotated[Path, typer.Argument(help="JSON Lines, JSON or CSV with answer, evidence and perhaps question.")],
    out: Out = None,
    strictness: Annotated[
        float | None, typer.Option(min=0.05, max=0.95, help="The support that an answer needs.")
    ] = None,
    require_citations: Annotated[bool, typer.Option("--require-citations", help="Claims must cite with [n].")] = False,
    min_pass_rate: Annotated[float, typer.Option(min=0, max=1, help="Exit 1 if a smaller share passes.")] = 1.0,
    as_json: Json = False,
) -> None:
    """Audit any system's answers against their evidence. Exits 1 if answers fail, and 2 if rows cannot be read."""
    import asyncio

    from app.cli import output
    from app.reporting.batch import audit_file

    _check_targets(out or [], file)
    options = {"strictness": strictness, "require_citations": require_citations}
    with open_service() as service, output.progress_bar() as progress:
        report = asyncio.run(audit_file(file, lambda each: service.audit(each.model_copy(update=options)), progress))
    _deliver(report, out or [], as_json)
    too_few = report.summary.statuses.get("passed", 0) / (report.summary.answers or 1) < min_pass_rate
    raise typer.Exit(2 if report.bad_rows else int(too_few))


@commands.command()
def report(
    since: Day = None,
    until: Day = None,
    out: Out = None,
    limit: Annotated[int, typer.Option(help="The most answers to list. All are counted.")] = 200,
    user: Annotated[str | None, typer.Option(help="Only this user's turns.")] = None,
    document: Annotated[str | None, typer.Option(metavar="ID", help="Only turns that hold its text.")] = None,
    code: Annotated[str | None, typer.Option(help="Only turns in which a draft got this issue code.")] = None,
    tenant: Tenant = "default",
    groups: Groups = None,
    as_json: Json = False,
) -> None:
    """Report on past answers: rates, unanswered questions, and answers whose evidence has since changed."""
    from app.requests import ReportRequest

    _check_targets(out or [], None)
    request = ReportRequest.of(since=since, until=until, limit=limit, user=user, document=document, code=code)
    with open_service() as service:
        _deliver(service.report(request, principal_of(groups, tenant)), out or [], as_json)


def _check_targets(targets: list[Path], source: Path | None) -> None:
    """Before the work, which may be long."""
    for target in targets:
        if target.suffix.lower() not in (".html", ".json", ".csv"):
            raise InvalidInputError(f"--out {target}: name a file that ends in .html, .json or .csv.")
        if not target.absolute().parent.is_dir() or target.is_dir():
            raise InvalidInputError(f"--out {target}: there is no such folder, or that is the name of one.")
        if source and target.exists() and source.exists() and target.samefile(source):
            raise InvalidInputError(f"--out {target} would overwrite the answers. Name another file.")


def _deliver(report: "GroundingReport", targets: list[Path], as_json: bool) -> None:
    from app.cli import output
    from audit.reports.formats import FORMATS

    output.print_json(report) if as_json else output.print_grounding_report(report)
    for row in report.bad_rows:
        output.print_fault(f"Line {row.line}: {row.reason}.")
    for target in targets:
        try:
            target.write_bytes(FORMATS[target.suffix.lower()[1:]].write(report).encode())
        except OSError as error:
            raise InvalidInputError(f"Cannot write {target}: {error.strerror}.") from error
        print(f"Wrote {target}", file=sys.stderr)
