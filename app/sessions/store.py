"""A session is a tree of snapshots. Each adds a turn to its parent, or changes what the session holds."""

import json
import sys
import time
import uuid
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any, Literal

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Row,
    Select,
    and_,
    bindparam,
    case,
    delete,
    insert,
    select,
    update,
)

from app.access.visibility import rests_on_forbidden_text
from app.sessions.history import REACH, Exchange, Recollection, worth_recalling
from corpora.scope import Scope
from groundwell import Principal
from groundwell.errors import ConflictError, NotFoundError, TooLargeError
from groundwell.storage.database import Database, batched
from groundwell.storage.tables import session_items, sessions, snapshots, turns

Kind = Literal["state", "artifacts", "attachments"]
Snapshot = Row[*tuple[Any, ...]]
MAX_ITEMS = 50
MAX_CHARACTERS: dict[Kind, int] = {"state": 100_000, "artifacts": 1_000_000, "attachments": 1_000_000}

_OF_SESSION = select(snapshots).where(snapshots.c.session == bindparam("session"))
_NEWEST = _OF_SESSION.order_by(snapshots.c.key.desc()).limit(1)
_NAMED = _OF_SESSION.where(snapshots.c.id == bindparam("id"))
_KEY = select(sessions.c.key).filter_by(tenant=bindparam("tenant"), owner=bindparam("owner"), id=bindparam("id"))
_EXISTS = select(1).where(sessions.c.key == bindparam("session"))
_TOUCH = update(sessions).where(sessions.c.key == bindparam("session")).values(updated_at=bindparam("now"))


def owned_by(principal: Principal) -> ColumnElement[bool]:
    """The test on a row of `sessions`. Two people's sessions of one id have nothing to do with each other."""
    return and_(sessions.c.tenant == principal.tenant, sessions.c.owner == principal.named_owner)


class Sessions:
    def __init__(self, database: Database, branching: bool) -> None:
        self._database = database
        self._branching = branching

    def recall(
        self, principal: Principal, session_id: str, snapshot_id: str | None, question: str, sees_private: bool
    ) -> Recollection:
        """An answer is left out if it rests on what is gone, or on what the asker or the model may not read now."""
        with self._database.read() as connection:
            if (session := _key(connection, principal, session_id)) is not None:
                leaf = self._leaf(connection, session, snapshot_id)
                keys = turns_up_to(connection, leaf, REACH)
                rows = {row.key: row for row in connection.execute(_exchanges(Scope.of(principal)), {"keys": keys})}
                exchanges = [
                    Exchange(
                        outline["question"],
                        outline["query"],
                        "" if hidden or (outline["private"] and not sees_private) else answer or "",
                        key,
                    )
                    for key, outline, answer, hidden in map(rows.__getitem__, keys)
                    if outline["question"]
                ]
                return Recollection(
                    session, worth_recalling(exchanges, question), leaf.holds.get("attachments", {}) if leaf else {}
                )
        if snapshot_id:
            raise NotFoundError("There is no such session.")
        with self._database.write() as connection:
            return Recollection(_started(connection, principal, session_id))

    def texts(self, keys: Mapping[str, int]) -> dict[str, str]:
        with self._database.read() as connection:
            return texts_of(connection, keys)

    def exists(self, connection: Connection, session: int) -> bool:
        return connection.scalar(_EXISTS, {"session": session}) is not None

    def append_turn(
        self, connection: Connection, session: int, snapshot_id: str | None, turn: int, turn_id: str
    ) -> None:
        """The newest snapshot is read in the transaction that writes, so concurrent turns follow one another."""
        parent = self._leaf(connection, session, snapshot_id)
        _append(connection, session, parent, turn_id, turn=turn, holds=parent.holds if parent else {})

    def change(
        self, principal: Principal, session_id: str, kind: Kind, name: str, new: Callable[[str | None], str | None]
    ) -> str | None:
        """Atomically. `new` is given the item's text; None is no item. Returns the id of the newest snapshot."""
        with self._database.write() as connection:
            known = _key(connection, principal, session_id)
            leaf = None if known is None else self._leaf(connection, known, None)
            items = dict(leaf.holds.get(kind, {})) if leaf else {}
            old = texts_of(connection, {name: items.pop(name)})[name] if name in items else None
            if (text := new(old)) == old:
                return leaf.id if leaf else None
            session = _started(connection, principal, session_id)
            if text is not None:
                if len(text) > MAX_CHARACTERS[kind] or len(items) >= MAX_ITEMS:
                    raise TooLargeError(
                        f"A session's {kind}: at most {MAX_ITEMS}, of {MAX_CHARACTERS[kind]:,} characters each."
                    )
                row = {"session": session, "text": text}
                items[name] = connection.scalar(insert(session_items).returning(session_items.c.key), row)
            snapshot_id = uuid.uuid4().hex
            _append(connection, session, leaf, snapshot_id, holds=(leaf.holds if leaf else {}) | {kind: items})
        return snapshot_id

    def patch_state(self, principal: Principal, session_id: str, patch: dict[str, Any]) -> str | None:
        """Only the fields that are named change, so two who write at once lose nothing. Null removes one."""

        def patched(old: str | None) -> str | None:
            state = {name: value for name, value in (json.loads(old or "{}") | patch).items() if value is not None}
            return json.dumps(state, sort_keys=True, allow_nan=False) if state else None

        return self.change(principal, session_id, "state", "", patched)

    def _leaf(self, connection: Connection, session: int, snapshot_id: str | None) -> Snapshot | None:
        leaf = snapshot_of(connection, session, snapshot_id)
        if snapshot_id and not self._branching and leaf != snapshot_of(connection, session, None):
            raise ConflictError("The session has gone on since that snapshot, and sessions.branching is off.")
        return leaf


def snapshot_of(connection: Connection, session: int, snapshot_id: str | None) -> Snapshot | None:
    """By default the newest, which is always a leaf."""
    found = connection.execute(_NAMED if snapshot_id else _NEWEST, {"session": session, "id": snapshot_id}).first()
    if snapshot_id and found is None:
        raise NotFoundError("The session has no such snapshot.")
    return found


def turns_up_to(connection: Connection, leaf: Snapshot | None, most: int = sys.maxsize) -> list[int]:
    """The keys of the last turns on the way to a snapshot, in order."""
    return list(connection.scalars(_ancestry(), {"leaf": leaf.key, "most": most})) if leaf else []


def drop_snapshots_before(connection: Connection, oldest: float) -> bool:
    """With the items that only they hold. Whether there were any."""
    dropping = delete(snapshots).where(snapshots.c.made_at < oldest).returning(snapshots.c.session)
    shortened = set(connection.scalars(dropping))
    for session in shortened:
        left = connection.scalars(select(snapshots.c.holds).filter_by(session=session))
        held = {key for holds in left for items in holds.values() for key in items.values()}
        stored = connection.scalars(select(session_items.c.key).filter_by(session=session))
        for keys in batched([key for key in stored if key not in held]):
            connection.execute(delete(session_items).where(session_items.c.key.in_(keys)))
    return bool(shortened)


def texts_of(connection: Connection, keys: Mapping[str, int]) -> dict[str, str]:
    wanted = select(session_items.c.key, session_items.c.text).where(session_items.c.key.in_(keys.values()))
    texts = {row.key: row.text for row in connection.execute(wanted)}
    return {name: texts[key] for name, key in keys.items() if key in texts}


@cache
def _ancestry() -> Select[Any]:
    columns, is_turn = snapshots.c["key", "parent", "turn"], case((snapshots.c.turn.is_(None), 0), else_=1)
    way = select(*columns, is_turn.label("found")).filter_by(key=bindparam("leaf")).cte(recursive=True)
    further = snapshots.c.key == way.c.parent, way.c.found < bindparam("most", type_=BigInteger)
    way = way.union_all(select(*columns, way.c.found + is_turn).where(*further))
    return select(way.c.turn).where(way.c.turn.is_not(None)).order_by(way.c.key)


@lru_cache(maxsize=256)
def _exchanges(scope: Scope) -> Select[*tuple[Any, ...]]:
    """Building this takes longer than running it."""
    columns = select(turns.c.key, turns.c.outline, turns.c.answer, rests_on_forbidden_text(scope.principal))
    return columns.where(turns.c.key.in_(bindparam("keys", expanding=True)))


def _key(connection: Connection, principal: Principal, session_id: str) -> int | None:
    key: int | None = connection.scalar(
        _KEY, {"tenant": principal.tenant, "owner": principal.named_owner, "id": session_id}
    )
    return key


def _started(connection: Connection, principal: Principal, session_id: str) -> int:
    if (key := _key(connection, principal, session_id)) is not None:
        return key
    row = {"id": session_id, "tenant": principal.tenant, "owner": principal.owner, "updated_at": time.time()}
    return int(connection.execute(insert(sessions).returning(sessions.c.key), row).scalar_one())


def _append(connection: Connection, session: int, parent: Snapshot | None, snapshot_id: str, **values: Any) -> None:
    row = {"id": snapshot_id, "session": session, "parent": parent and parent.key, "made_at": time.time()}
    connection.execute(insert(snapshots), row | values)
    connection.execute(_TOUCH, {"session": session, "now": row["made_at"]})
