"""The log of changes to chunks, which indexes follow. It is appended in the transaction of each change."""

import secrets
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, insert, literal, select

from groundwell.storage.tables import changes, chunks, collections, released

Kind = Literal["added", "embedded", "relabelled", "removed"]
"""A chunk is relabelled when its document gets other readers or metadata, and keeps its text."""


class Changes(NamedTuple):
    """The chunks that came and went in a stretch of the log, and the position of its end."""

    arrived: list[int]
    removed: list[int]
    position: int


def log(connection: Connection, kind: Kind, which: ColumnElement[bool]) -> None:
    rows = (
        select(chunks.c.collection, chunks.c.key, literal(kind), literal(secrets.randbits(62)))
        .where(which)
        .order_by(chunks.c.key)
    )
    connection.execute(insert(changes).from_select(["collection", "chunk", "kind", "stamp"], rows))
    if kind == "removed":
        release(connection, which)


def release(connection: Connection, which: ColumnElement[bool]) -> None:
    """Notes chunks that are about to go or be embedded anew, so that their vectors are found without a search."""
    rows = select(collections.c.tenant, chunks.c.digest).join_from(chunks, collections).where(which)
    connection.execute(insert(released).from_select(["tenant", "digest"], rows))


def changes_after(
    connection: Connection, collection: int, position: int, arrivals: tuple[Kind, ...], limit: int = 10_000
) -> Changes | None:
    """The next stretch for an index that takes chunks in on `arrivals`, or None if it is up to date."""
    rows = connection.execute(
        select(changes.c.key, changes.c.chunk, changes.c.kind)
        .where(changes.c.collection == collection, changes.c.key > position)
        .where(changes.c.kind.in_([*arrivals, "removed"]))
        .order_by(changes.c.key)
        .limit(limit)
    ).all()
    if not rows:
        return None
    return Changes(
        [chunk for _, chunk, kind in rows if kind != "removed"],
        [chunk for _, chunk, kind in rows if kind == "removed"],
        rows[-1].key,
    )


def log_end(connection: Connection, collection: int) -> int:
    return connection.scalar(select(func.max(changes.c.key)).where(changes.c.collection == collection)) or 0


def stamp_at(connection: Connection, position: int) -> int:
    """An index that noted another stamp at its position followed another copy of the database, and must start again."""
    return connection.scalar(select(changes.c.stamp).where(changes.c.key == position)) or 0
