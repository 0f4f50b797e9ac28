"""The embedded tier's indexes, in the home. Each catches up when a search first needs it."""

import contextlib
import shutil
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from corpora.collections import Collection
from corpora.embedding import Embedded, count_unembedded, read_vectors
from groundwell.errors import StorageError
from groundwell.storage.database import Database
from groundwell.text.terms import ANALYSER, Spellings
from retrieval.allowed import Scopes
from retrieval.dense import DensePart, stacked
from retrieval.fusion import Ranking
from retrieval.indexes import Indexes, Search
from retrieval.keywords import KeywordIndex
from retrieval.vectors import P, State, VectorIndex

if TYPE_CHECKING:
    from retrieval.hashed import HashedPart

_UNTIDY_FOR_A_SEARCH = 0.25
_UNTIDY_FOR_A_JOB = 0.01
"""The share of chunks that must have come or gone before each of them takes the time to write a snapshot."""


class EmbeddedIndexes(Indexes):
    def __init__(self, database: Database, home: Path, hash_width: int, collection: Collection) -> None:
        super().__init__(database, collection)
        self._scopes = Scopes(database)
        self._folder = home / "indexes" / collection.uuid
        self._hash_width = hash_width
        self._keywords = KeywordIndex(database, collection.key, self._folder)
        self._dense = VectorIndex(
            database, collection.key, self._folder / "vectors", str(self.fingerprint), DensePart, "embedded", self._read
        )

    def follow(self) -> None:
        self._keywords.follow(wait=True)

    def tidy(self) -> None:
        self._dense.compact(_UNTIDY_FOR_A_JOB, wait=True)

    def scrub(self) -> None:
        """They are built again, without embedding."""
        for index in (self._keywords, self._dense, self._hashed):
            index.discard()
        self._fresh.clear()
        self.follow()
        self.tidy()

    def drop(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def keywords_are_whole(self, collection: Collection) -> bool:
        def follow() -> bool:
            # On a full disk the index cannot catch up, but can still be searched.
            with contextlib.suppress(StorageError):
                return self._keywords.follow(wait=False)
            return False

        return self._as_of(collection, "keywords", follow)

    def embedded(self, collection: Collection) -> float:
        return self._vectors(collection)[1]

    def by_keywords(self, search: Search, terms: Sequence[Spellings], place_weight: float) -> Ranking:
        allowed = self._scopes.allowed(search.scope, search.collection)
        return self._keywords.search(terms, place_weight, allowed, search.limit)

    def by_hashes(self, search: Search, terms: list[str]) -> Ranking:
        hashed = self._as_of(search.collection, "hashed", lambda: _followed(self._hashed))
        return hashed.nearest(terms, self._scopes.allowed(search.scope, search.collection), search.limit)

    def by_meaning(self, search: Search, query: NDArray[np.float32]) -> Ranking:
        allowed = self._scopes.allowed(search.scope, search.collection)
        return self._vectors(search.collection)[0].nearest(query, allowed, search.limit)

    def vectors_of(self, collection: Collection, keys: NDArray[np.int64]) -> Embedded | None:
        parts = self._vectors(collection)[0].parts
        return stacked([part.of(keys) for part in parts]) if parts else None

    def _vectors(self, collection: Collection) -> tuple[State[DensePart], float]:
        """And the share of chunks that have one."""

        def follow() -> tuple[State[DensePart], float]:
            with self._database.read() as connection:
                waiting = count_unembedded(connection, collection)
            state = _followed(self._dense)
            return state, 1 - waiting / (waiting + len(state.live) or 1)

        return self._as_of(collection, "dense", follow)

    @cached_property
    def _hashed(self) -> "VectorIndex[HashedPart]":
        """Made by the first search that needs it, so indexing never pays for it."""
        from retrieval.hashed import HashedPart

        version, read = f"{ANALYSER}-{self._hash_width}", partial(HashedPart.read, self._hash_width)
        return VectorIndex(
            self._database, self._collection.key, self._folder / "hashed", version, HashedPart, "added", read
        )

    def _read(self, connection: Connection, keys: list[int]) -> DensePart | None:
        rows = read_vectors(connection, self._collection, keys)
        return DensePart(rows) if rows else None


def _followed(index: VectorIndex[P]) -> State[P]:
    index.follow()
    if index.is_untidy(_UNTIDY_FOR_A_SEARCH):
        with contextlib.suppress(TimeoutError, StorageError):
            index.compact(_UNTIDY_FOR_A_SEARCH, wait=False)
    return index.state
