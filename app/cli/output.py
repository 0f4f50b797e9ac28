"""What the commands print. Users' text is never read as markup, and loses its control characters."""

import json
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import TypeAdapter
from rich import progress as bars
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from app.access.keys import Key
from app.doctor import Checkup
from app.indexing import Progress
from app.logs import as_text
from app.regression.runs import Dashboard
from app.replay.replay import ReplayReport
from app.replies import Answer, SearchResult
from audit.report import AuditReport
from audit.reports.model import GroundingReport
from corpora.report import DryRunReport, IndexReport
from groundwell.evidence import place_of

_EXCERPT = 320
_SKIPPED_NAMED = 5
_LISTED = 10
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_out = Console(highlight=False, markup=False, emoji=False)
_err = Console(highlight=False, markup=False, emoji=False, stderr=True)


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _err.print(as_text(record), style="dim", soft_wrap=True)


def log_to_stderr() -> None:
    logger = logging.getLogger("groundwell")
    logger.handlers, logger.propagate = [_Stderr()], False
    logger.setLevel(logging.INFO)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    stages: dict[str, bars.TaskID] = {}
    bar = bars.Progress(*columns, console=_err, redirect_stdout=False, refresh_per_second=4)

    def advance(stage: str, done: int, total: int) -> None:
        if stage not in stages:
            bar.start()
            stages[stage] = bar.add_task(stage)
        bar.update(stages[stage], completed=done, total=total)

    try:
        yield advance
    finally:
        if stages:
            bar.stop()


def print_json(value: object) -> None:
    sys.stdout.buffer.write(TypeAdapter(type(value)).dump_json(value) + b"\n")


def print_index_report(report: IndexReport) -> None:
    if isinstance(report, DryRunReport):
        for document, change in report.planned.items():
            _line(f"{change:8}{document}")
        _line("Nothing was changed. A real run would report:")
    _line(f"{report.added} added, {report.updated} updated, {report.unchanged} unchanged, {report.removed} removed.")
    for note in report.skipped[:_SKIPPED_NAMED]:
        _line(f"Skipped {note.path}: {note.reason}", "dim")
    if len(report.skipped) > _SKIPPED_NAMED:
        _line(f"Skipped {len(report.skipped) - _SKIPPED_NAMED} more; --json lists them.", "dim")
    for note in report.failed:
        _line(f"Failed {note.path}: {note.reason}", "red")


def print_hits(result: SearchResult) -> None:
    for rank, hit in enumerate(result.hits, start=1):
        _line(
            f"{rank}. {_source(hit.document_id, hit.page, place_of(hit.title, hit.headings))}  {hit.score:.3f}",
            "bold",
        )
        excerpt = " ".join(re.sub(r"(?m)^#+ .*\n", "", hit.text).split())
        _line(excerpt[:_EXCERPT] + "…" * (len(excerpt) > _EXCERPT), indent=3)
        if hit.also_in:
            _line(f"Also in {', '.join(hit.also_in)}", "dim", indent=3)
        for signal in hit.explanation or ():
            variant = "" if signal.variant == "original" else f" for {signal.variant} “{signal.query}”"
            _line(f"{signal.mode}{variant}: rank {signal.rank}, score {signal.score:.3f}", "dim", indent=3)
    if not result.hits:
        _line("Nothing found.")
    if result.notice:
        _line(result.notice, "yellow")


def print_answer(answer: Answer) -> None:
    _line(answer.answer or answer.message or "", "bold")
    if waiting := answer.approval:
        _line(f"{waiting.description} {json.dumps(waiting.arguments, ensure_ascii=False)}\n{waiting.reason}", indent=2)
        _line(f"To run it: groundwell approve {waiting.id}", "dim")
    if answer.audit:
        if answer.answer:
            _print_sources(answer, answer.audit)
        _print_verdict(answer.audit, answer.attempts)
    if answer.notice:
        _line(answer.notice, "yellow")
    _line(f"Turn {answer.turn_id}", "dim")


def print_replay(report: ReplayReport) -> None:
    if report.result:
        print_answer(report.result)
    if report.error:
        _line(f"It fails at {report.error.step} ({report.error.actor}): {report.error.message}")
    if report.as_recorded:
        _line(f"Taken as recorded, and not run again: {', '.join(report.as_recorded)}.", "dim")
    if (found := report.divergence) is None:
        return _line("\nNo divergence.", "green")
    _line(f"\nDiverged at {found.step}. {found.what}", "red")
    for name, value in (("Recorded", found.recorded), ("Now", found.replayed)):
        if value is not None:
            _line(f"{name}: {json.dumps(value, ensure_ascii=False)}", indent=2)
    return None


def print_dashboard(board: Dashboard) -> None:
    run = board.runs[-1]
    _line(f"{run.passed} of {run.cases} cases pass; {len(board.worse)} got worse.", "red" if board.worse else "green")
    for case in (*board.worse, *board.failing):
        _line(f"{case.name}{' (known to fail)' * (not case.regressed)}: {' '.join(case.faults)}", indent=2)


def print_checkup(checkup: Checkup) -> None:
    _line(f"State: {checkup.state.replace('_', ' ')}", "bold")
    for check in checkup.checks:
        _line(f"{'ok' if check.ok else 'FAILED':7}{check.name}: {check.detail}", "" if check.ok else "red")


def print_keys(keys: list[Key]) -> None:
    for key in keys:
        holder = "delegate" if key.delegate else f"user {key.user}" if key.user else "no user"
        about = [f"tenant {key.tenant}", key.role, holder, f"groups {','.join(key.groups) or 'none'}"]
        _line(
            f"{key.id}  {key.name}: {', '.join(about)}{', revoked' * bool(key.revoked_at)}",
            "dim" * bool(key.revoked_at),
        )


def print_grounding_report(report: GroundingReport) -> None:
    summary = report.summary
    statuses = ", ".join(
        f"{count} {status} ({summary.rates[status]:.0%})" for status, count in summary.statuses.items()
    )
    unread = f" Rows not audited: {len(report.bad_rows)}." if report.bad_rows else ""
    _line(f"Answers: {statuses or 'none'}.{unread}", "bold")
    if summary.regenerated:
        _line(f"{summary.regenerated} were drafted again, {summary.regenerations} times in all.")
    failed = [(each, each.audit) for each in report.entries if each.status == "failed" and each.audit]
    lists = {
        "Issues": [f"{count:5} {code}" for code, count in summary.codes.items()],
        "Failed": [f"{each.id}: {_first_fault(audit)}" for each, audit in failed],
        "Unanswered": [f"{each.times:5} {each.question}" for each in report.unanswered],
        f"Outdated ({report.outdated_count})": [
            f"{each.question or '(withheld)'} "
            + ", ".join(
                f"{one.source}: {one.state}" + ", quotes stand" * (one.state == "changed" and one.quotes_stand)
                for one in each.changes
            )
            for each in report.outdated
        ],
    }
    for title, lines in (each for each in lists.items() if each[1]):
        _line(f"\n{title}", "underline")
        for line in lines[: None if title == "Issues" else _LISTED]:
            _line(" ".join(line.split("\n"))[:_EXCERPT], indent=2)
        if len(lines) > _LISTED and title != "Issues":
            _line(f"and {len(lines) - _LISTED} more; --out writes them all.", "dim", indent=2)


def print_fault(text: str) -> None:
    _err.print(_CONTROL.sub("", text), style="red", soft_wrap=True)


def _first_fault(audit: AuditReport) -> str:
    issue = next(each for each in audit.issues if each.severity == "error")
    return f"{issue.code}. {issue.message}" + ("" if issue.claim is None else f" “{audit.claims[issue.claim].text}”")


def _print_sources(answer: Answer, audit: AuditReport) -> None:
    _line("\nSources", "underline")
    citations = sorted({each for claim in audit.claims for each in claim.citations}, key=lambda each: each.start)
    for item in answer.evidence:
        if quotes := [each.quote for each in citations if each.evidence_id == item.id]:
            name = "memory" if item.channel == "memory" else item.source
            link = f" {item.url}" if item.url and item.url != name else ""
            _line(f"[{item.id}] {_source(name, item.page, item.place)}{link}", "cyan")
            for quote in quotes:
                _line(f"“{' '.join(quote.split())}”", indent=4)


def _print_verdict(audit: AuditReport, attempts: int) -> None:
    checked = [claim.verdict for claim in audit.claims if claim.verdict != "not_checkable"]
    tally = f"{checked.count('grounded')} of {len(checked)} claims grounded" + f", draft {attempts}" * (attempts > 1)
    _line(f"\nAudit {'passed' if audit.passed else 'failed'}: {tally}.", "green" if audit.passed else "red")
    for issue in audit.issues:
        _line(f"{issue.code}: {issue.message}", indent=2)


def _source(document: str, page: int | None, place: str) -> str:
    return document + (f", page {page}" if page else "") + (f" ({place})" if place else "")


def _line(text: str, style: str = "", indent: int = 0) -> None:
    safe = Text(_CONTROL.sub("", text), style)
    if _out.is_terminal:
        _out.print(Padding(safe, (0, 0, 0, indent), expand=False))
    else:
        _out.print(" " * indent + safe.plain, soft_wrap=True)
