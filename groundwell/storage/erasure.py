"""Takes text out of stored turns. What reports count by stays. Call `Database.scrub` after the transaction."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, select, update

from groundwell.storage.database import batched
from groundwell.storage.tables import turns

Stored = dict[str, Any]


def erase_turns(connection: Connection, which: ColumnElement[bool]) -> None:
    """All their text, the question too."""
    _rewrite(connection, which, lambda row: {"outline": row["outline"] | {"question": "", "query": "", "sources": []}})


def trim_turns(connection: Connection, which: ColumnElement[bool], goes: Callable[[Stored], bool]) -> None:
    """The evidence that `goes`, and all that a model wrote with it in view, but for an answer that cites none of it."""

    def trimmed(row: Stored) -> Stored:
        reply = row["reply"] or {"evidence": [], "answer": None}
        gone = [item for item in reply["evidence"] if goes(item)]
        sources = [each for each in row["outline"]["sources"] if all(each != item["source"] for item in gone)]
        kept: Stored = {"outline": row["outline"] | {"sources": sources, "query": row["outline"]["question"]}}
        claims = reply["audit"]["claims"] if reply["answer"] else []
        cited = {citation["evidence_id"] for claim in claims for citation in claim["citations"]}
        if reply["answer"] and cited.isdisjoint(item["id"] for item in gone):
            evidence = [item for item in reply["evidence"] if item not in gone]
            tools = [each | {"arguments": {}, "error": None} for each in reply["tools"]]
            kept |= {"answer": reply["answer"], "reply": reply | {"evidence": evidence, "tools": tools, "notice": None}}
        return kept

    _rewrite(connection, which, trimmed)


def _rewrite(connection: Connection, which: ColumnElement[bool], kept: Callable[[Stored], Stored]) -> None:
    def rewritten(row: Stored) -> Stored:
        bare = {"at": row["key"], "answer": None, "reply": None, "record": None, "feedback": None}
        bare_error = row["error"] and row["error"] | {"message": ""}
        return bare | {"spans": [each | {"content": {}} for each in row["spans"]], "error": bare_error} | kept(row)

    columns = select(*turns.c["key", "outline", "reply", "spans", "error"])
    for keys in batched(connection.scalars(select(turns.c.key).where(which)).all()):
        if rows := connection.execute(columns.where(turns.c.key.in_(keys))).mappings().all():
            each_turn = update(turns).where(turns.c.key == bindparam("at"))
            connection.execute(each_turn, [rewritten(dict(row)) for row in rows])
