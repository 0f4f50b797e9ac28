"""A session, as its owner reads it."""

import json
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from app.access.visibility import rests_on_forbidden_text
from app.replies import Answer, Failure, Status
from app.sessions.store import Kind, owned_by, snapshot_of, texts_of, turns_up_to
from groundwell import Evidence, Principal
from groundwell.errors import NotFoundError
from groundwell.storage.database import batched
from groundwell.storage.tables import sessions, snapshots, turns


class SessionMessage(BaseModel, frozen=True):
    """`content` is null where it is erased, or rests on what may not be read now. `evidence` is what it cites."""

    role: Literal["user", "assistant"]
    content: str | None
    turn_id: str
    status: Status | None = None
    error: Failure | None = None
    evidence: list[Evidence] = []


class SnapshotInfo(BaseModel, frozen=True):
    """A turn's snapshot has the turn's id."""

    id: str
    parent_id: str | None
    made_at: datetime


class SessionInfo(BaseModel, frozen=True):
    id: str
    updated_at: datetime


class ListedSession(SessionInfo, frozen=True):
    first_question: str | None


class Session(SessionInfo, frozen=True, serialize_by_alias=True):
    """As of one snapshot. `snapshots` are all of them, on every branch."""

    schema_: Literal["groundwell.session.v1"] = Field("groundwell.session.v1", alias="schema")
    snapshot_id: str | None
    messages: list[SessionMessage]
    state: dict[str, Any]
    artifacts: list[str]
    attachments: list[str]
    snapshots: list[SnapshotInfo]


def list_sessions(connection: Connection, principal: Principal, limit: int, offset: int) -> list[ListedSession]:
    """The one last changed first."""
    begun = select(snapshots.c.key).where(snapshots.c.session == sessions.c.key).exists()
    asked = (
        select(turns.c.outline["question"].as_string())
        .join_from(turns, snapshots)
        .where(snapshots.c.session == sessions.c.key)
    )
    first = asked.order_by(snapshots.c.key).limit(1).scalar_subquery().label("first")
    newest = select(sessions, first).where(owned_by(principal), begun).order_by(sessions.c.updated_at.desc())
    return [
        ListedSession(id=row.id, updated_at=row.updated_at, first_question=row.first or None)
        for row in connection.execute(newest.limit(limit).offset(offset))
    ]


def read_session(connection: Connection, principal: Principal, session_id: str, snapshot_id: str | None) -> Session:
    session = _find(connection, principal, session_id)
    leaf = snapshot_of(connection, session.key, snapshot_id)
    items, keys = leaf.holds if leaf else {}, turns_up_to(connection, leaf)
    hidden = rests_on_forbidden_text(principal, deleted=False).label("hidden")
    columns = select(*turns.c["key", "id", "status", "error", "outline", "reply"], hidden)
    rows = {
        row.key: row for batch in batched(keys) for row in connection.execute(columns.where(turns.c.key.in_(batch)))
    }
    tree = connection.execute(
        select(snapshots).where(snapshots.c.session == session.key).order_by(snapshots.c.key)
    ).all()
    ids = {row.key: row.id for row in tree}
    return Session(
        id=session_id,
        updated_at=session.updated_at,
        snapshot_id=leaf.id if leaf else None,
        messages=[message for key in keys for message in _messages(rows[key])],
        state=json.loads(texts_of(connection, items.get("state", {})).get("", "{}")),
        artifacts=sorted(items.get("artifacts", ())),
        attachments=sorted(items.get("attachments", ())),
        snapshots=[SnapshotInfo(id=row.id, parent_id=ids.get(row.parent), made_at=row.made_at) for row in tree],
    )


def read_item(connection: Connection, principal: Principal, session_id: str, kind: Kind, name: str) -> str:
    leaf = snapshot_of(connection, _find(connection, principal, session_id).key, None)
    if leaf is None or name not in leaf.holds.get(kind, ()):
        raise NotFoundError(f"None of the session's {kind} has that name.")
    return texts_of(connection, {name: leaf.holds[kind][name]})[name]


def _find(connection: Connection, principal: Principal, session_id: str) -> Any:
    session = connection.execute(select(sessions).where(owned_by(principal), sessions.c.id == session_id)).first()
    if session is None:
        raise NotFoundError("There is no such session.")
    return session


def _messages(turn: Any) -> list[SessionMessage]:
    reply = Answer.model_validate(turn.reply) if turn.reply and not turn.hidden else None
    return [
        SessionMessage(role="user", content=turn.outline["question"] or None, turn_id=turn.id),
        SessionMessage(
            role="assistant",
            content=reply and (reply.answer or reply.message),
            turn_id=turn.id,
            status=turn.status,
            error=turn.error | {"message": ""} if turn.error and turn.hidden else turn.error,
            evidence=reply.cited if reply and reply.answer else [],
        ),
    ]
