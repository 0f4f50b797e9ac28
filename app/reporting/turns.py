"""The grounding report over a tenant's own turns."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, or_, select

from app.access.visibility import is_open_to, is_withheld
from app.archive import picked_by
from app.replies import Answer
from app.requests import ReportRequest
from audit.reports.model import Change, Entry, GroundingReport, Summary, Tally, Unanswered
from corpora.scope import in_force
from groundwell import Principal
from groundwell.storage.database import batched
from groundwell.storage.tables import documents, texts, turn_sources, turns
from groundwell.text.terms import fold


def report_on_turns(connection: Connection, principal: Principal, request: ReportRequest) -> GroundingReport:
    """Another user's turn, or one with text that the principal may not read now, is counted, and not shown."""
    # An admin is told how the tenant fares, and shown no more than any reader.
    theirs = (
        turns.c.tenant == principal.tenant if principal.role == "admin" and not request.user else is_open_to(principal)
    )
    period = and_(theirs, turns.c.outcome.not_in(("failed", "stopped")), *picked_by(request, principal))
    columns = select(turns.c.key, turns.c.status, turns.c.asked_at, turns.c.outline, is_withheld(principal))
    tallies, unanswered, newest = Counter[Tally](), list[str](), list[int]()
    for key, status, asked_at, outline, withheld in connection.execute(
        columns.where(period).order_by(turns.c.key.desc())
    ):
        day, sources = datetime.fromtimestamp(asked_at, UTC).date(), () if withheld else tuple(outline["sources"])
        tallies[
            Tally(status, tuple(outline["codes"]), outline["attempts"], day, tuple(outline["channels"]), sources)
        ] += 1
        if status in ("abstained", "rejected") and not withheld and outline["question"]:
            unanswered.append(outline["question"])
        if len(newest) < request.limit:
            newest.append(key)
    changes = _changes(connection, period)
    outdated = sorted(changes, reverse=True)[: request.limit]
    entries = _entries(connection, principal, sorted({*newest, *outdated}), changes)
    since = f" from {request.since}" if request.since else ""
    return GroundingReport(
        title=f"Grounding report{since} to {request.until or datetime.now(UTC).date()}",
        summary=Summary.of(tallies),
        entries=[entries[key] for key in newest],
        unanswered=_most_asked(unanswered, request.limit),
        outdated=[entries[key] for key in outdated],
        outdated_count=len(changes),
    )


def _changes(connection: Connection, period: ColumnElement[bool]) -> dict[int, dict[int, Any]]:
    """For each delivered answer, the state of each document that it cites and that is not as it was."""
    current = in_force(datetime.now(UTC).date())
    cited = (
        select(turns.c.key, turn_sources.c.document, documents.c.key.is_(None), current)
        .join_from(turns, turn_sources)
        .outerjoin(documents, documents.c.key == turn_sources.c.document)
        .where(period, turns.c.status == "grounded", turn_sources.c.cited)
        .where(or_(documents.c.key.is_(None), documents.c.digest != turn_sources.c.digest, ~current))
    )
    changes: dict[int, dict[int, Any]] = defaultdict(dict)
    for turn, document, gone, stands in connection.execute(cited):
        changes[turn][document] = "gone" if gone else "changed" if stands else "out_of_force"
    return dict(changes)


def _entries(
    connection: Connection, principal: Principal, keys: list[int], changes: dict[int, dict[int, Any]]
) -> dict[int, Entry]:
    changed = sorted({document for key in keys for document in changes.get(key, ())})
    now: dict[int, str] = {}
    for batch in batched(changed):
        now |= {row.document: row.text for row in connection.execute(select(texts).where(texts.c.document.in_(batch)))}
    entries = {}
    for batch in batched(keys):
        columns = select(
            turns.c.key,
            turns.c.id,
            turns.c.status,
            turns.c.asked_at,
            turns.c.outline,
            turns.c.reply,
            is_withheld(principal),
        )
        for key, turn_id, status, asked_at, outline, reply, withheld in connection.execute(
            columns.where(turns.c.key.in_(batch))
        ):
            entry = Entry(
                id=turn_id,
                status=status,
                asked_at=datetime.fromtimestamp(int(asked_at), UTC),
                attempts=outline["attempts"],
                withheld=bool(withheld) or reply is None,
            )
            entries[key] = (
                entry if entry.withheld else _shown(entry, outline["question"], reply, changes.get(key, {}), now)
            )
    return entries


def _shown(entry: Entry, question: str, reply: Any, changes: dict[int, Any], now: dict[int, str]) -> Entry:
    answer = Answer.model_validate(reply)
    shown = {
        "question": question,
        "answer": answer.answer,
        "audit": answer.audit,
        "sources": {item.id: item.source for item in answer.evidence},
        "changes": [_change(answer, document, state, now.get(document, "")) for document, state in changes.items()],
    }
    return entry.model_copy(update=shown)


def _change(answer: Answer, document: int, state: Any, text: str) -> Change:
    items = {item.id: item.source for item in answer.evidence if item.document_key == document}
    claims = answer.audit.claims if answer.audit else []
    quotes = (each.quote for claim in claims for each in claim.citations if each.evidence_id in items)
    return Change(
        source=next(iter(items.values()), ""), state=state, quotes_stand=all(quote in text for quote in quotes)
    )


def _most_asked(questions: list[str], limit: int) -> list[Unanswered]:
    """Questions that differ only in case, spacing or their last mark count as one."""
    keys = [" ".join(fold(each).split()).rstrip("?.!。 ") for each in questions]
    written = dict(zip(keys, questions, strict=True))
    return [Unanswered(question=written[key], times=times) for key, times in Counter(keys).most_common(limit)]
