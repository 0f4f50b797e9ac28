"""Stores a turn, and puts it in its session, in one transaction."""

from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import bindparam, insert, select, update

from app.requests import AskRequest
from app.sessions.store import Sessions
from app.turn.links import link
from app.turn.outcome import Ended
from app.turn.world import Opening, World
from groundwell import Principal
from groundwell.storage.database import Database
from groundwell.storage.erasure import erase_turns, trim_turns
from groundwell.storage.tables import approvals, templates, turns
from groundwell.tracing import Span

PRINCIPAL = TypeAdapter(Principal)
_SPANS = TypeAdapter(list[Span])
_EARLIER = select(*turns.c["key", "outcome", "outline", "spans"], turns.c.record.is_(None).label("erased")).where(
    turns.c.id == bindparam("id")
)
_INSERT = insert(turns).returning(turns.c.key)


class Records:
    def __init__(self, database: Database, sessions: Sessions) -> None:
        self._database = database
        self._sessions = sessions
        self._templates: str | None = None

    def store(self, request: AskRequest, world: World, ended: Ended) -> bool:
        """False if the turn was stopped meanwhile, or its session deleted: neither is ever overwritten.

        A turn that waits for approval is stored so that it can go on, and replaced when it has.
        """
        opening, session = world.opening, world.recollection.session
        assert opening
        row = _row(request, world, opening, ended)
        self._keep_templates(world)
        with self._database.write(opening.turn_id if session is None else f"session {session}") as connection:
            earlier = connection.execute(_EARLIER, {"id": opening.turn_id}).first() if world.is_resumed else None
            if world.is_resumed and (earlier is None or earlier.outcome == "stopped"):
                return False
            if orphaned := session is not None and not self._sessions.exists(connection, session):
                row |= {"outcome": "stopped", "status": "stopped", "error": None}
            if earlier:
                turn, row["spans"] = earlier.key, earlier.spans + row["spans"]
                # Its asker may have been erased meanwhile.
                news = {name: value for name, value in row.items() if name not in ("user", "owner", "session")}
                connection.execute(update(turns).where(turns.c.key == turn).values(news))
            else:
                turn = connection.execute(_INSERT, row).scalar_one()
            link(connection, turn, world, ended.reply, again=earlier is not None)
            if orphaned or (earlier and not earlier.outline["question"]):
                erase_turns(connection, turns.c.key == turn)
            elif earlier and earlier.erased:
                trim_turns(connection, turns.c.key == turn, lambda _: True)
            if session is not None and not orphaned and ended.joins_its_session:
                self._sessions.append_turn(connection, session, request.snapshot_id, turn, opening.turn_id)
            if ended.reply and (waiting := ended.reply.approval):
                asked = {"id": waiting.id, "turn": turn, "tool": waiting.tool, "approvers": waiting.approvers}
                connection.execute(
                    insert(approvals), asked | {"state": "pending", "expires_at": waiting.expires_at.timestamp()}
                )
        return not orphaned

    def keep_progress(self, world: World) -> None:
        """Of a resumed turn that has failed, so that deciding again finishes it and runs nothing twice."""
        assert world.opening
        world.journal.forget_last_errors()
        this = turns.c.id == world.opening.turn_id
        with self._database.write() as connection:
            if row := connection.execute(
                select(turns.c.key, turns.c.record).where(this, turns.c.record.is_not(None))
            ).first():
                connection.execute(update(turns).where(this).values(record=row.record | world.journal.dump()))
                link(connection, row.key, world, None, again=True)

    def _keep_templates(self, world: World) -> None:
        if (version := world.prompts.version) == self._templates:
            return
        with self._database.write("templates") as connection:
            if not connection.scalar(select(1).where(templates.c.version == version)):
                connection.execute(insert(templates), {"version": version, "sources": asdict(world.prompts.sources)})
        self._templates = version


def _row(request: AskRequest, world: World, opening: Opening, ended: Ended) -> dict[str, Any]:
    principal, reply = world.principal, ended.reply
    # The journal has an image's text. The image itself is kept only for as long as a model may yet see it.
    # Of a caller's history, it has what was used.
    unkept = {"history"} if ended.outcome == "suspended" else {"history", "images"}
    record = {
        "schema": "groundwell.turn.v1",
        "request": request.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=unkept),
        "principal": PRINCIPAL.dump_python(principal, mode="json"),
        **world.journal.dump(),
    }
    # A rejected turn counts toward the source that it came closest to.
    used = (reply.cited or reply.evidence[: reply.status == "rejected"]) if reply else []
    outline = {
        "question": request.question,
        "query": world.query,
        "attempts": reply.attempts if reply else 0,
        "codes": sorted({issue.code for report in world.reports for issue in report.issues}),
        "channels": sorted({item.channel for item in used}),
        "sources": sorted({"memory" if item.channel == "memory" else item.source for item in used}),
        "private": bool(world.evidence) and any(each.private for each in world.used),
        "model": opening.writer and opening.writer.model,
        "strictness": opening.setup.strictness,
    }
    return {
        "id": opening.turn_id,
        "trace_id": opening.trace_id,
        "tenant": principal.tenant,
        "user": principal.user,
        "owner": principal.owner,
        "session": request.session_id,
        "asked_at": opening.now.timestamp(),
        "outcome": ended.outcome,
        "status": reply.status if reply else ended.outcome,
        "error": ended.error and ended.error.model_dump(),
        "outline": outline,
        "answer": reply and reply.answer,
        "reply": reply and reply.model_dump(mode="json"),
        "record": record,
        "spans": _SPANS.dump_python(ended.spans, mode="json"),
    }
