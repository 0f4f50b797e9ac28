"""Stores a turn, linked to the documents, memories and restricted tools whose text it holds."""

import time
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Table, delete, func, insert, select, update

from app.replies import Answer
from app.requests import AskRequest
from app.turn.world import World
from groundwell import Principal
from groundwell.storage.database import Database
from groundwell.storage.erasure import erased
from groundwell.storage.tables import approvals, documents, memories, turn_memories, turn_readers, turn_sources, turns

PRINCIPAL = TypeAdapter(Principal)


def store_turn(database: Database, request: AskRequest, world: World, answer: Answer) -> None:
    """One transaction. A turn that waits for approval is stored so that it can go on, and replaced when it has."""
    principal, held = world.principal, _memories_in(world.journal.steps)
    record = {
        "schema": "groundwell.turn.v1",
        # The journal has an image's text. The image itself is kept only for as long as a model may yet see it.
        "request": request.model_dump(
            mode="json", by_alias=True, exclude_unset=True, exclude=set() if answer.approval else {"images"}
        ),
        "principal": PRINCIPAL.dump_python(principal, mode="json"),
        "journal": world.journal.steps,
    }
    outline = _outline(request, world, answer)
    row: dict[str, Any] = {
        "status": answer.status,
        "outline": outline,
        "record": record,
        "reply": answer.model_dump(mode="json"),
    }
    with database.write() as connection:
        if held and connection.scalar(select(func.count()).where(memories.c.id.in_(held))) != len(held):
            row |= erased(outline)
        earlier = connection.execute(
            select(turns.c.key, turns.c.record.is_(None)).where(turns.c.id == answer.turn_id)
        ).first()
        if earlier:
            turn = earlier.key
            connection.execute(
                update(turns).where(turns.c.key == turn).values(row | (erased(outline) if earlier[1] else {}))
            )
            for links in (turn_sources, turn_readers, turn_memories):
                connection.execute(delete(links).where(links.c.turn == turn))
        else:
            asker = {"tenant": principal.tenant, "user": principal.user, "owner": principal.owner}
            turn = connection.scalar(
                insert(turns).returning(turns.c.key), row | asker | {"id": answer.turn_id, "asked_at": time.time()}
            )
        restricted = {each.name: each.audience.readers for each in world.used if each.audience.readers is not None}
        _link(connection, turn_sources, turn, _documents(connection, answer))
        _link(connection, turn_memories, turn, [{"memory": each} for each in held])
        _link(
            connection,
            turn_readers,
            turn,
            [{"tool": tool, "reader": each} for tool, readers in restricted.items() for each in readers or [""]],
        )
        if waiting := answer.approval:
            asked = {"id": waiting.id, "tool": waiting.tool, "approvers": waiting.approvers, "state": "pending"}
            _link(connection, approvals, turn, [asked | {"expires_at": waiting.expires_at.timestamp()}])


def _outline(request: AskRequest, world: World, answer: Answer) -> dict[str, Any]:
    """A rejected turn counts toward the source that it came closest to."""
    used = answer.cited or answer.evidence[: answer.status == "rejected"]
    return {
        "question": request.question,
        "attempts": answer.attempts,
        "codes": sorted({issue.code for report in world.reports for issue in report.issues}),
        "channels": sorted({item.channel for item in used}),
        "sources": sorted({"memory" if item.channel == "memory" else item.source for item in used}),
    }


def _memories_in(steps: dict[str, Any]) -> list[str]:
    """From the journal, since the reply leaves out those that were forgotten."""
    results = (step["result"]["evidence"] for name, step in steps.items() if name.startswith("tool."))
    return sorted({item["source"] for result in results for item in result if item["channel"] == "memory"})


def _documents(connection: Connection, answer: Answer) -> list[dict[str, Any]]:
    cited = answer.cited
    sources = {
        (item.document_key, item.version): item in cited for item in (*answer.evidence, *cited) if item.document_key
    }
    held = select(*documents.c["key", "version", "digest", "restricted"]).where(
        documents.c.key.in_([key for key, _ in sources])
    )
    states = {
        (each.key, each.version): {"digest": each.digest, "restricted": each.restricted}
        for each in connection.execute(held)
    }
    return [
        {"document": key, "version": version, "cited": is_cited}
        | states.get((key, version), {"digest": "", "restricted": True})
        for (key, version), is_cited in sources.items()
    ]


def _link(connection: Connection, table: Table, turn: int | None, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(insert(table), [each | {"turn": turn} for each in rows])
