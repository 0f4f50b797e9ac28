"""Audits a file of answers."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path

from app.audit_request import AuditRequest
from app.indexing import Progress
from app.reporting.answers_file import GivenAnswer, read_answers
from audit.report import AuditReport
from audit.reports.model import BadRow, Entry, GroundingReport, Summary, Tally
from groundwell.errors import InvalidInputError, ModelUnavailableError, SettingsError
from groundwell.machine import cores
from groundwell.text.unicode import encodable

Audit = Callable[[AuditRequest], Awaitable[AuditReport]]


async def audit_file(file: Path, audit: Audit, progress: Progress) -> GroundingReport:
    """A bad row is named and costs only itself."""
    rows = read_answers(file)
    results: dict[int, Entry | BadRow] = {}
    waiting = iter(enumerate(rows))

    async def work() -> None:
        for at, row in waiting:
            results[at] = row if isinstance(row, BadRow) else await _audited(row, audit)
            progress("Auditing", len(results), len(rows))

    await asyncio.gather(*(work() for _ in range(cores())))
    ordered = [results[at] for at in sorted(results)]
    entries = [each for each in ordered if isinstance(each, Entry)]
    tallies = Counter(
        Tally(each.status, tuple(issue.code for issue in each.audit.issues)) for each in entries if each.audit
    )
    return GroundingReport(
        title=f"Grounding audit of {encodable(file.name)}",
        summary=Summary.of(tallies),
        entries=entries,
        bad_rows=[each for each in ordered if isinstance(each, BadRow)],
    )


async def _audited(row: GivenAnswer, audit: Audit) -> Entry | BadRow:
    request = row.request
    try:
        report = await audit(request)
    except SettingsError:
        raise
    except InvalidInputError as error:
        return BadRow(line=row.line, reason=str(error).rstrip("."))
    except Exception:  # One answer must not cost the audit of all the others.
        logging.getLogger("groundwell.audit").exception("Line %d could not be audited.", row.line)
        return BadRow(line=row.line, reason="the audit failed on it")
    if unavailable := next((each for each in report.issues if each.code == "auditUnavailable"), None):
        raise ModelUnavailableError(unavailable.message)
    return Entry(
        id=row.id,
        status="passed" if report.passed else "failed",
        question=request.question,
        answer=request.answer,
        audit=report,
        sources={at: name for at, each in enumerate(request.evidence, start=1) if (name := each.source or each.title)},
    )
