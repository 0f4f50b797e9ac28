"""A report as JSON, CSV or one HTML page. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from audit.report import CheckedClaim
from audit.reports.model import Entry, GroundingReport

FormatName = Literal["json", "csv", "html"]
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_COLUMNS = (
    "id", "asked_at", "status", "attempts", "question", "answer", "answer_codes", "evidence_changes",
    "claim", "verdict", "support", "codes", "found", "expected", "source", "quote",
)  # fmt: skip


def as_json(report: GroundingReport) -> str:
    return report.model_dump_json(indent=1)


def as_csv(report: GroundingReport) -> str:
    """A row for each claim, and for each answer without one. The mark at the start tells Excel that it is UTF-8."""
    file = io.StringIO()
    writer = csv.DictWriter(file, _COLUMNS)
    writer.writeheader()
    for entry in (
        {each.id: each for each in (*report.entries, *report.outdated)}.values() if report.outdated else report.entries
    ):
        writer.writerows({name: _inert(cell) for name, cell in row.items()} for row in _rows(entry))
    return "\ufeff" + file.getvalue()


def as_html(report: GroundingReport) -> str:
    environment = Environment(
        loader=PackageLoader("audit.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(report=report, pieces=_pieces)


class Format(NamedTuple):
    write: Callable[[GroundingReport], str]
    media_type: str


FORMATS = {
    "json": Format(as_json, "application/json"),
    "csv": Format(as_csv, "text/csv"),
    "html": Format(as_html, "text/html"),
}


def _rows(entry: Entry) -> Iterator[dict[str, object]]:
    claims, issues = (entry.audit.claims, entry.audit.issues) if entry.audit else ([], [])
    whole: dict[str, object] = {
        "id": entry.id,
        "asked_at": entry.asked_at.isoformat() if entry.asked_at else "",
        "status": entry.status,
        "attempts": entry.attempts,
        "question": entry.question,
        "answer": entry.answer,
        "answer_codes": " ".join(dict.fromkeys(each.code for each in issues)),
        "evidence_changes": "; ".join(f"{each.state}: {each.source}" for each in entry.changes),
    }
    if not claims:
        yield whole
    for at, claim in enumerate(claims):
        own = [each for each in issues if each.claim == at]
        yield whole | {
            "claim": claim.text,
            "verdict": claim.verdict,
            "support": claim.support,
            "codes": " ".join(each.code for each in own),
            "found": "; ".join(each.found for each in own if each.found),
            "expected": "; ".join(each.expected for each in own if each.expected),
            "source": "; ".join(
                dict.fromkeys(
                    entry.sources.get(each.evidence_id) or f"[{each.evidence_id}]" for each in claim.citations
                )
            ),
            "quote": "\n".join(each.quote for each in claim.citations),
        }


def _inert(cell: object) -> object:
    """A spreadsheet runs a cell that begins as a formula does."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _pieces(entry: Entry) -> Iterator[tuple[str, CheckedClaim | None]]:
    """The answer, cut where its claims begin and end."""
    answer, at = entry.answer or "", 0
    for claim in entry.audit.claims if entry.audit and answer else ():
        if claim.start >= at:
            yield from ((answer[at : claim.start], None), (answer[claim.start : claim.end], claim))
            at = claim.end
    yield answer[at:], None
