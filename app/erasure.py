"""Removes text for good: from turns, traces, reports and sessions, and from the files on disk."""

import time

from sqlalchemy import ColumnElement, Connection, and_, delete, or_, select, update

from app.indexing import Indexer
from app.sessions.store import owned_by
from corpora.catalogue import no_such_document
from corpora.collections import find_collection
from corpora.edits import delete_document
from corpora.embedding import drop_unused_vectors
from groundwell import Principal
from groundwell.errors import NotFoundError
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
        asked = and_(
            turns.c.tenant == principal.tenant, turns.c.owner == principal.owner, turns.c.session == session_id
        )
        with self._database.write() as connection:
            if not connection.execute(
                delete(sessions).where(owned_by(principal), sessions.c.id == session_id)
            ).rowcount:
                raise NotFoundError("There is no such session.")
            _erase(connection, asked)
        self._database.scrub()

    def user(self, tenant: str, user: str) -> None:
        """Their sessions, memories and turns. The turns are still counted, as nobody's."""
        principal = Principal(tenant, user)
        ours = select(turns.c.key).where(turns.c.tenant == tenant)
        decided = and_(approvals.c.decided_by == principal.owner, approvals.c.turn.in_(ours))
        with self._database.write() as connection:
            connection.execute(delete(sessions).where(owned_by(principal)))
            connection.execute(delete(memories).where(memories.c.tenant == tenant, memories.c.user == user))
            connection.execute(update(approvals).where(decided).values(decided_by=_NOBODY))
            _erase(
                connection, and_(turns.c.tenant == tenant, turns.c.owner == principal.owner), user=None, owner=_NOBODY
            )
        self._database.scrub()

    def document(self, principal: Principal, name: str, document_id: str) -> None:
        """Also one that is already deleted. The collection's indexes are built again, without embedding."""
        with self._database.write() as connection:
            collection = find_collection(connection, principal.tenant, name)
            held = select(documents.c.key).where(
                documents.c.collection == collection.key, documents.c.id == document_id
            )
            named = and_(turn_sources.c.collection == collection.key, turn_sources.c.name == document_id)
            linked = select(turn_sources.c.document).where(or_(named, turn_sources.c.document.in_(held)))
            keys = set(connection.scalars(linked))
            if connection.scalar(held):
                delete_document(connection, collection.key, document_id)
            elif not keys:
                raise no_such_document(document_id)
            holding = turns.c.key.in_(select(turn_sources.c.turn).where(turn_sources.c.document.in_(keys)))
            trim_turns(connection, holding, lambda item: item["document_key"] in keys)
            # What is left of those turns has none of its text, so who may read that no longer matters.
            connection.execute(update(turn_sources).where(turn_sources.c.document.in_(keys)).values(restricted=False))
            drop_unused_vectors(connection, principal.tenant)
        self._indexer.searcher.indexes(collection).rebuild()
        self._database.scrub()

    def expired(self) -> int:
        """Deletes the turns, and the idle sessions, that are past the retention period. Returns how many turns."""
        if self._retention_days is None:
            return 0
        oldest = time.time() - self._retention_days * _DAY
        with self._database.write() as connection:
            idle = connection.execute(delete(sessions).where(sessions.c.updated_at < oldest)).rowcount
            count = connection.execute(delete(turns).where(turns.c.asked_at < oldest)).rowcount
        if idle or count:
            self._database.scrub()
        return count


def _erase(connection: Connection, which: ColumnElement[bool], **values: str | None) -> None:
    erase_turns(connection, which)
    connection.execute(update(turns).where(which).values(session=None, **values))
