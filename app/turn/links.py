"""Links a stored turn to the documents, memories and restricted tools whose text it holds."""

from typing import Any

from sqlalchemy import Connection, Table, bindparam, delete, insert, select

from app.replies import Answer
from app.turn.world import World
from groundwell.storage.erasure import erase_turns, trim_turns
from groundwell.storage.tables import collections, documents, memories, turn_memories, turn_readers, turn_sources, turns

Row = dict[str, Any]
_LINKS = (turn_sources, turn_readers, turn_memories)
_DOCUMENTS = (
    select(*documents.c["key", "id", "version", "digest", "restricted"], collections.c.name)
    .join_from(documents, collections)
    .where(documents.c.key.in_(bindparam("keys", expanding=True)))
)
_UNSAID = select(1).where(turns.c.key.in_(bindparam("turns", expanding=True)), turns.c.answer.is_(None))
_CITED_BY = {
    table: select(table).where(table.c.turn.in_(bindparam("turns", expanding=True)), table.c.cited) for table in _LINKS
}


def link(connection: Connection, turn: int, world: World, reply: Answer | None, *, again: bool) -> None:
    """It also holds what the earlier answers in its history rest on. What was erased while it ran is erased from it."""
    restricted = {each.name: each.audience.readers for each in world.used if each.audience.readers is not None}
    remembered = sorted({item.source for item in world.evidence if item.channel == "memory"})
    own: dict[Table, list[Row]] = {
        turn_sources: _documents(connection, world, reply),
        turn_readers: [
            {"tool": name, "reader": each} for name, groups in restricted.items() for each in groups or [""]
        ],
        turn_memories: [{"memory": each} for each in remembered],
    }
    for table, rows in own.items():
        # An answer that was left out of the history is not held. A question may itself be a memory.
        earlier = [
            each.turn for each in world.recollection.exchanges if each.turn and (each.answer or table is turn_memories)
        ]
        shown = connection.execute(_CITED_BY[table], {"turns": earlier}).mappings() if earlier else ()
        every = [*(dict(each) | {"cited": False} for each in shown), *({"cited": True} | each for each in rows)]
        distinct = {tuple(each[key.name] for key in table.primary_key if key.name != "turn"): each for each in every}
        if again:
            connection.execute(delete(table).where(table.c.turn == turn))
        if distinct:
            connection.execute(insert(table), [each | {"turn": turn} for each in distinct.values()])
    this = turns.c.key == turn
    if remembered and len(connection.scalars(select(memories.c.id).where(memories.c.id.in_(remembered))).all()) < len(
        remembered
    ):
        erase_turns(connection, this)
    gone = {each["document"] for each in own[turn_sources] if each["collection"] is None}
    answered = [each.turn for each in world.recollection.exchanges if each.turn and each.answer]
    if gone or (answered and connection.scalar(_UNSAID, {"turns": answered})):
        trim_turns(connection, this, lambda item: item["document_key"] in gone)


def _documents(connection: Connection, world: World, reply: Answer | None) -> list[Row]:
    """One that has changed since it was read may have had other readers."""
    held = {(item.document_key, item.version) for item in world.evidence if item.document_key}
    cited = {(item.document_key, item.version) for item in reply.cited} if reply else set()
    now = {row.key: row for row in connection.execute(_DOCUMENTS, {"keys": [key for key, _ in held]})} if held else {}
    rows = []
    for key, version in sorted(held):
        row, is_current = now.get(key), key in now and now[key].version == version
        rows.append(
            {"document": key, "version": version, "cited": (key, version) in cited}
            | {"collection": row and row.name, "name": row and row.id}
            | (
                {"digest": row.digest, "restricted": row.restricted}
                if row and is_current
                else {"digest": "", "restricted": True}
            )
        )
    return rows
