"""Stored turns and their traces, as a principal may read them."""

from datetime import UTC, datetime, time, timedelta
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Text, cast, exists, select, update

from app.access.visibility import is_open_to, is_withheld
from app.replies import Answer, Failure, TurnOutcome
from app.requests import Feedback, ReportRequest, TurnQuery
from audit.report import AuditReport
from groundwell import Principal
from groundwell.errors import NotFoundError
from groundwell.storage.database import Database
from groundwell.storage.tables import turn_sources, turns
from groundwell.tracing import Actor

_BRIEF = turns.c[
    "key",
    "id",
    "trace_id",
    "session",
    "user",
    "asked_at",
    "outcome",
    "status",
    "error",
    "outline",
    "answer",
    "feedback",
]


class TurnInfo(BaseModel, frozen=True):
    """One that is `withheld` holds text that the caller may not read now. It, and one that is erased, shows none."""

    id: str
    trace_id: str
    session_id: str | None
    user: str | None
    asked_at: datetime
    outcome: TurnOutcome
    status: str
    error: Failure | None
    model: str | None
    strictness: float
    codes: list[str]
    withheld: bool
    question: str | None
    answer: str | None
    feedback: Feedback | None


class Draft(BaseModel, frozen=True):
    """It is no answer unless its audit passed. One that was streamed ends where the model was stopped."""

    text: str
    audit: AuditReport


class Turn(TurnInfo, frozen=True, serialize_by_alias=True):
    schema_: Literal["groundwell.turn.v1"] = Field("groundwell.turn.v1", alias="schema")
    reply: Answer | None
    drafts: list[Draft]


class TurnList(BaseModel, frozen=True):
    """Give `next` as `before` for the next page."""

    turns: list[TurnInfo]
    next: int | None


class SpanInfo(BaseModel, frozen=True):
    span_id: str
    parent_id: str | None
    name: str
    actor: Actor
    started_at: datetime
    duration_ms: float
    attributes: dict[str, Any]
    error: str | None
    is_source: bool


class StoredTrace(BaseModel, frozen=True, serialize_by_alias=True):
    schema_: Literal["groundwell.trace.v1"] = Field("groundwell.trace.v1", alias="schema")
    trace_id: str
    turn_ids: list[str]
    spans: list[SpanInfo]


def picked_by(request: ReportRequest, principal: Principal) -> list[ColumnElement[bool]]:
    """Tests on a row of `turns`. Both days are included. No test on a turn's text tells of one that is withheld."""
    first, last = (
        datetime.combine(day, time(), UTC).timestamp() if day else None for day in (request.since, request.until)
    )
    tests = [] if first is None else [turns.c.asked_at >= first]
    tests += [] if last is None else [turns.c.asked_at < last + timedelta(days=1).total_seconds()]
    tests += [] if request.user is None else [turns.c.user == request.user]
    tests += [cast(turns.c.outline["codes"], Text).contains(f'"{request.code}"')] if request.code else []
    if request.document:
        held = exists().where(turn_sources.c.turn == turns.c.key, turn_sources.c.name == request.document)
        tests += [held.correlate(turns), ~is_withheld(principal)]
    return tests


def list_turns(connection: Connection, principal: Principal, query: TurnQuery) -> TurnList:
    """The newest first."""
    withheld, rating = is_withheld(principal), turns.c.feedback["rating"].as_string()
    tests = [is_open_to(principal), *picked_by(query, principal)]
    named = [(turns.c.session, query.session_id), (turns.c.status, query.status), (rating, query.rating)]
    tests += [column == value for column, value in named if value is not None]
    tests += [turns.c.key < query.before] if query.before else []
    newest = select(*_BRIEF, withheld.label("withheld")).where(*tests).order_by(turns.c.key.desc())
    rows = connection.execute(newest.limit(query.limit + 1)).all()
    page = rows[: query.limit]
    return TurnList(turns=[TurnInfo(**_info(row)) for row in page], next=page[-1].key if rows[query.limit :] else None)


def read_turn(connection: Connection, principal: Principal, turn_id: str) -> Turn:
    row = stored_turn(connection, principal, turn_id)
    steps = row.record["journal"] if row.record and not row.withheld else {}
    return Turn(**_info(row), reply=None if row.withheld else row.reply, drafts=_drafts(steps))


def keep_feedback(database: Database, principal: Principal, turn_id: str, feedback: Feedback) -> None:
    own = turns.c.id == turn_id, turns.c.tenant == principal.tenant, turns.c.owner == principal.owner
    with database.write() as connection:
        if not connection.execute(update(turns).where(*own).values(feedback=feedback.model_dump())).rowcount:
            raise NotFoundError("There is no such turn.")


def stored_turn(connection: Connection, principal: Principal, turn_id: str) -> Any:
    """The whole row, and whether it is `withheld`."""
    columns = select(turns, is_withheld(principal).label("withheld"))
    if (row := connection.execute(columns.where(turns.c.id == turn_id, is_open_to(principal))).first()) is None:
        raise NotFoundError("There is no such turn.")
    return row


def read_trace(connection: Connection, principal: Principal, trace_id: str) -> StoredTrace:
    columns = select(turns.c.id, turns.c.spans, is_withheld(principal).label("withheld"))
    rows = connection.execute(
        columns.where(turns.c.trace_id == trace_id, is_open_to(principal)).order_by(turns.c.key)
    ).all()
    if not rows:
        raise NotFoundError("No turn that has ended has that trace id.")
    spans = [span_info(each, content=not row.withheld) for row in rows for each in row.spans]
    return StoredTrace(trace_id=trace_id, turn_ids=[row.id for row in rows], spans=spans)


def span_info(span: dict[str, Any], *, content: bool) -> SpanInfo:
    timing = {"started_at": span["start"] / 1e9, "duration_ms": round((span["end"] - span["start"]) / 1e6, 3)}
    return SpanInfo(**span | timing | {"attributes": span["attributes"] | (span["content"] if content else {})})


def _info(row: Any) -> dict[str, Any]:
    outline, shown = row.outline, not row.withheld
    return (
        {name: getattr(row, name) for name in ("id", "trace_id", "user", "asked_at", "outcome", "status")}
        | {"error": row.error if shown or not row.error else row.error | {"message": ""}}
        | {name: outline[name] for name in ("model", "strictness", "codes")}
        | {"session_id": row.session, "withheld": row.withheld, "answer": row.answer if shown else None}
        | {"feedback": row.feedback if shown else None}
        | {"question": outline["question"] or None if shown else None}
    )


def _drafts(steps: dict[str, Any]) -> list[Draft]:
    attempts = (step for name, step in steps.items() if name.startswith(("audit.", "gate.")) and step.get("report"))
    return [Draft(text=each["draft"]["text"], audit=each["report"]) for each in attempts]
