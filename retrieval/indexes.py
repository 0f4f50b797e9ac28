"""The indexes of one collection, kept open between searches."""

import contextlib
from functools import lru_cache
from pathlib import Path

from corpora.collections import Collection
from corpora.embedding import count_unembedded
from corpora.scope import Scope
from groundwell.errors import StorageError
from groundwell.storage.database import Database
from retrieval.allowed import Allowed
from retrieval.keywords import KeywordIndex
from retrieval.vectors import VectorIndex


def folder_of(home: Path, collection: Collection) -> Path:
    return home / "indexes" / collection.uuid


class Indexes:
    """Good for as long as the collection keeps its encoder."""

    def __init__(self, database: Database, collection: Collection, home: Path) -> None:
        folder = folder_of(home, collection)
        self.fingerprint = collection.fingerprint
        self.keywords = KeywordIndex(database, collection.key, folder)
        self.vectors = VectorIndex(database, collection, folder)
        self._database = database
        self._key = collection.key
        self._keywords_revision = self._vectors_revision = -1
        self._embedded = 0.0
        self.allowed = lru_cache(maxsize=64)(self._allowed)

    def refresh_keywords(self, collection: Collection) -> bool:
        """Whether the keyword index holds all that the collection does."""
        # On a full disk the index cannot catch up, but can still be searched.
        with contextlib.suppress(StorageError):
            if self._keywords_revision < collection.revision and self.keywords.follow(wait=False):
                self._keywords_revision = collection.revision
        return self._keywords_revision >= collection.revision

    def refresh_vectors(self, collection: Collection) -> float:
        """The share of chunks that have a vector."""
        if self._vectors_revision < collection.revision:
            with self._database.read() as connection:
                waiting = count_unembedded(connection, collection)
            self.vectors.follow()
            self._embedded = 1 - waiting / (waiting + len(self.vectors) or 1)
            self._vectors_revision = collection.revision
        return self._embedded

    def _allowed(self, scope: Scope, revision: int) -> Allowed | None:
        """`revision` only keys the cache."""
        with self._database.read() as connection:
            keys = scope.chunk_keys(connection, self._key)
        return None if keys is None else Allowed(keys)
