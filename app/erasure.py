"""Removes text for good: from turns, traces, reports and sessions, and from the files on disk."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, Connection, and_, delete, or_, select, update

from app.indexing import Indexer
from app.sessions.store import drop_snapshots_before, owned_by
from corpora.catalogue import no_such_document
from corpora.collections import all_collections
from corpora.edits import delete_document
from corpora.embedding import drop_unused_vectors
from groundwell import Principal
from groundwell.errors import NotFoundError
from groundwell.storage.database import batched
from groundwell.storage.erasure import erase_turns, trim_turns
from groundwell.storage.tables import approvals, documents, memories, sessions, turn_sources, turns

_DAY = 86_400
_NOBODY = "erased"
"""No principal has this owner."""


class Eraser:
    def __init__(self, indexer: Indexer, retention_days: float | None) -> None:
        self._indexer = indexer
        self._database = indexer.database
        self._retention_days = retention_days

    def session(self, principal: Principal, session_id: str) -> None:
        theirs = and_(turns.c.tenant == principal.tenant, turns.c.owner == principal.owner)
        with self._erasing() as connection:
            if not connection.execute(
                delete(sessions).where(owned_by(principal), sessions.c.id == session_id)
            ).rowcount:
                raise NotFoundError(f"{principal.user or 'This caller'} has no such session.")
            _erase(connection, and_(theirs, turns.c.session == session_id))

    def user(self, tenant: str, user: str) -> int:
        """Their sessions, memories and turns, and how many those are. The turns are still counted, as nobody's."""
        principal = Principal(tenant, user)
        ours = select(turns.c.key).where(turns.c.tenant == tenant)
        decided = and_(approvals.c.decided_by == principal.owner, approvals.c.turn.in_(ours))
        theirs = and_(turns.c.tenant == tenant, turns.c.owner == principal.owner)
        with self._erasing() as connection:
            count = connection.execute(delete(sessions).where(owned_by(principal))).rowcount
            count += connection.execute(delete(memories).filter_by(tenant=tenant, user=user)).rowcount
            connection.execute(update(approvals).where(decided).values(decided_by=_NOBODY))
            return count + _erase(connection, theirs, user=None, owner=_NOBODY)

    def document(self, principal: Principal, name: str, document_id: str) -> None:
        """Also one that is already deleted, or whose collection is."""
        with self._erasing() as connection:
            found = [each for each in all_collections(connection, principal.tenant) if each.name == name]
            here = documents.c.collection.in_([each.key for each in found])
            held = select(documents.c.key).where(here, documents.c.id == document_id)
            named = and_(turn_sources.c.collection == name, turn_sources.c.name == document_id)
            linked = select(turn_sources.c.document).join(turns).where(turns.c.tenant == principal.tenant)
            keys = set(connection.scalars(linked.where(or_(named, turn_sources.c.document.in_(held)))))
            if connection.scalar(held):
                delete_document(connection, found[0].key, document_id)
            elif not keys:
                raise no_such_document(document_id)
            holding = turns.c.key.in_(select(turn_sources.c.turn).where(turn_sources.c.document.in_(keys)))
            echoing = _echoing(connection, principal.tenant, keys)
            for which in (holding, *map(turns.c.key.in_, batched(echoing))):
                trim_turns(connection, which, lambda item: item["document_key"] in keys)
            # What is left of those turns has none of its text, so who may read that no longer matters.
            connection.execute(update(turn_sources).where(turn_sources.c.document.in_(keys)).values(restricted=False))
            drop_unused_vectors(connection, principal.tenant)
        for collection in found:
            self._indexer.searcher.indexes(collection).scrub()

    def expired(self) -> int:
        """Deletes the turns, snapshots and idle sessions that are past the retention period. Returns how many turns."""
        if self._retention_days is None:
            return 0
        oldest = time.time() - self._retention_days * _DAY
        with self._database.write() as connection:
            idle = connection.execute(delete(sessions).where(sessions.c.updated_at < oldest)).rowcount
            shortened = drop_snapshots_before(connection, oldest)
            count = connection.execute(delete(turns).where(turns.c.asked_at < oldest)).rowcount
        if idle or shortened or count:
            self._database.scrub()
        return count

    @contextmanager
    def _erasing(self) -> Iterator[Connection]:
        """The log is emptied even if nothing is found, so that asking again finishes an erasure that could not."""
        try:
            with self._database.write() as connection:
                yield connection
        finally:
            self._database.scrub()


def _echoing(connection: Connection, tenant: str, keys: set[int]) -> list[int]:
    """The turns whose caller sent, as history, an exchange that cites these documents.

    A client may rewrite an answer, so the exchange is known by its question.
    """
    citing = turns.c.key.in_(select(turn_sources.c.turn).where(turn_sources.c.document.in_(keys), turn_sources.c.cited))
    asked = set(connection.execute(select(turns.c.owner, turns.c.outline["question"].as_string()).where(citing)))
    theirs = turns.c.tenant == tenant, turns.c.owner.in_(select(turns.c.owner).where(citing).correlate(None))
    recalled = select(turns.c.key, turns.c.owner, turns.c.record["journal", "recall", "exchanges"])
    return [
        key
        for key, owner, exchanges in connection.execute(recalled.where(*theirs, turns.c.session.is_(None)))
        if any((owner, each["question"].strip()) in asked for each in exchanges or ())
    ]


def _erase(connection: Connection, which: ColumnElement[bool], **values: str | None) -> int:
    erase_turns(connection, which)
    return connection.execute(update(turns).where(which).values(session=None, **values)).rowcount
