"""Tool calls that wait for a person. Deciding on one takes up its turn again, from the stored journal."""

import time
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import Connection, Row, Select, select, update

from app.access.visibility import holds_forbidden_text, is_withheld
from app.replies import Answer, Approval
from app.requests import AskRequest
from app.turn.drafter import Writer
from app.turn.journal import Journal
from app.turn.records import PRINCIPAL
from app.turn.world import decision_step
from groundwell import Principal
from groundwell.errors import ConflictError, ForbiddenError, NotFoundError
from groundwell.storage.database import Database
from groundwell.storage.tables import approvals, keys, turns

State = Literal["pending", "started", "interrupted", "finished", "expired"]
"""One that stays `started` lost its process, so its call may have run. One `interrupted` failed after its call."""
_WHY_NOT = {
    "started": "It has been decided, and its call is running or may have run.",
    "finished": "It has been decided.",
    "expired": "It has expired. Ask the question again.",
}


class ApprovalRecord(BaseModel, frozen=True):
    """`result` is the turn's reply as it stands, and is given only to the person who asked."""

    id: str
    turn_id: str
    state: State
    asked_by: str | None
    approval: Approval | None
    approved: bool | None
    decided_by: str | None
    decided_at: datetime | None
    result: Answer | None


@dataclass(frozen=True, slots=True)
class Resumption:
    request: AskRequest
    principal: Principal
    journal: Journal
    trace_id: str


class Approvals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def pending(self, principal: Principal) -> list[ApprovalRecord]:
        """Those that the principal asked for or may decide, the oldest first."""
        waiting = _rows(principal).where(approvals.c.state == "pending", approvals.c.expires_at > time.time())
        with self._database.read() as connection:
            rows = connection.execute(
                waiting.where(turns.c.outcome == "suspended", turns.c.record.is_not(None)).order_by(approvals.c.key)
            )
            return [_record(row) for row in rows if _concerns(row, principal)]

    def get(self, principal: Principal, approval_id: str) -> ApprovalRecord:
        with self._database.read() as connection:
            return _record(_find(connection, principal, approval_id))

    def start(self, principal: Principal, approval_id: str, approved: bool, writer: Writer | None) -> Resumption:
        """Marks it started before anything runs, so that of two who decide at once only one goes on."""
        with self._database.write() as connection:
            row = _find(connection, principal, approval_id)
            # The asker may always withdraw a call.
            if approved and row.approvers and not principal.is_among(tuple(row.approvers)):
                raise ForbiddenError(f"Only a member of {' or '.join(row.approvers)} may approve this.")
            if _state(row) in _WHY_NOT:
                raise ConflictError(_WHY_NOT[_state(row)])
            if row.state == "interrupted" and row.approved != approved:
                raise ConflictError(_WHY_NOT["finished"])
            asker = PRINCIPAL.validate_python(row.record["principal"])
            if connection.scalar(select(holds_forbidden_text(asker)).select_from(turns).where(turns.c.key == row.turn)):
                raise ConflictError("Its evidence has since been removed or restricted. Ask the question again.")
            if asker.key and connection.scalar(select(keys.c.revoked_at).where(keys.c.id == asker.key)):
                raise ConflictError("The key that it was asked with has been revoked.")
            began = row.record["journal"]["open"]["writer"]
            if began and (writer is None or writer.sees_private < began["sees_private"]):
                raise ConflictError("The LLM has since been unset, or barred from private results. Ask again.")
            decision = {"approved": approved, "decided_by": principal.owner or None, "decided_at": time.time()}
            _mark(connection, approval_id, "started", **(decision if row.state == "pending" else {}))
        journal = Journal().load(row.record)
        journal.steps[decision_step(approval_id)] = approved
        return Resumption(AskRequest.of(**row.record["request"]), asker, journal, row.trace_id)

    def finish(self, principal: Principal, approval_id: str) -> bool:
        """Whether the principal may read the turn as it now stands."""
        with self._database.write() as connection:
            _mark(connection, approval_id, "finished")
            return not connection.execute(_rows(principal).where(approvals.c.id == approval_id)).one().withheld

    def interrupt(self, approval_id: str) -> None:
        with self._database.write() as connection:
            _mark(connection, approval_id, "interrupted")


def _rows(principal: Principal) -> Select[*tuple[Any, ...]]:
    turn = turns.c.id.label("turn_id"), turns.c.trace_id, turns.c.user, turns.c.outcome, turns.c.reply, turns.c.record
    # An auditor may read any turn, which does not make them its asker.
    columns = select(approvals, *turn, is_withheld(replace(principal, role="reader")).label("withheld"))
    return columns.join_from(approvals, turns).where(turns.c.tenant == principal.tenant)


def _find(connection: Connection, principal: Principal, approval_id: str) -> Row[*tuple[Any, ...]]:
    row = connection.execute(_rows(principal).where(approvals.c.id == approval_id)).first()
    if row is None or not _concerns(row, principal):
        raise NotFoundError("There is no such approval.")
    return row


def _concerns(row: Row[*tuple[Any, ...]], principal: Principal) -> bool:
    return not row.withheld or principal.is_among(tuple(row.approvers))


def _state(row: Row[*tuple[Any, ...]]) -> State:
    lapsed = (
        row.record is None or row.outcome != "suspended" or (row.state == "pending" and row.expires_at <= time.time())
    )
    state: State = "expired" if lapsed and row.state in ("pending", "interrupted") else row.state
    return state


def _record(row: Row[*tuple[Any, ...]]) -> ApprovalRecord:
    steps = row.record["journal"].items() if row.record else ()
    asked = (step for name, step in steps if name.startswith("approval.") and step["id"] == row.id)
    return ApprovalRecord(
        id=row.id,
        turn_id=row.turn_id,
        state=_state(row),
        asked_by=row.user,
        approval=next(asked, None),
        approved=row.approved,
        decided_by=row.decided_by,
        decided_at=row.decided_at,
        result=None if row.withheld else row.reply,
    )


def _mark(connection: Connection, approval_id: str, state: State, **values: Any) -> None:
    connection.execute(update(approvals).where(approvals.c.id == approval_id).values(state=state, **values))
