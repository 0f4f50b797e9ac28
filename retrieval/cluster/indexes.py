"""A collection's indexes on the cluster. PostgreSQL alone decides what is in scope."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice, repeat

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from corpora.collections import Collection
from corpora.embedding import Embedded, count_unembedded, read_vectors
from corpora.scope import Scope
from groundwell.errors import OutageError
from groundwell.pool import stop_if_abandoned
from groundwell.storage.postgresql import PostgresDatabase
from groundwell.storage.tables import documents
from groundwell.text.terms import Spellings
from retrieval.cluster.keywords import OpenSearchKeywords, Query
from retrieval.cluster.opensearch import MissingError, Nodes
from retrieval.cluster.vectors import PgVectors
from retrieval.fusion import Ranking
from retrieval.indexes import Indexes, Search

_MOST_SPELT_OUT = 10_000
"""Documents. A scope with more is cheaper to test on the best hits than to send."""
_LARGE_PAGE = 2000
_TRUSTED_SECONDS = 1


class ClusterIndexes(Indexes):
    def __init__(self, database: PostgresDatabase, nodes: Nodes, hash_width: int, collection: Collection) -> None:
        super().__init__(database, collection)
        self._keywords = OpenSearchKeywords(database, nodes, collection, hash_width)
        self._vectors = PgVectors(database, collection)
        self._trusted_until = 0.0
        self._documents_in = lru_cache(64)(self._list_documents)

    def follow(self) -> None:
        self._vectors.follow()
        self._keywords.follow()

    def tidy(self) -> None:
        self.follow()

    def scrub(self) -> None:
        self.follow()
        self._keywords.expunge()

    def drop(self) -> None:
        self._keywords.drop()
        self._vectors.drop()

    def keywords_are_whole(self, collection: Collection) -> bool:
        def follow() -> bool:
            # A cluster that takes no writes may still be searched.
            with suppress(OutageError):
                return self._keywords.glance()
            return False

        # The index can be lost, and be half built again, while the collection stays as it is.
        if time.monotonic() > self._trusted_until:
            self._fresh.pop("keywords", None)
            self._trusted_until = time.monotonic() + _TRUSTED_SECONDS
        return self._as_of(collection, "keywords", follow)

    def embedded(self, collection: Collection) -> float:
        def share() -> float:
            with self._database.read() as connection:
                waiting = count_unembedded(connection, collection)
            return 1 - waiting / (waiting + self._vectors.held()) if waiting else 1.0

        is_whole = self._as_of(collection, "vectors", self._vectors.glance)
        return min(self._as_of(collection, "embedded", share), 1.0 if is_whole else np.nextafter(1, 0))

    def by_keywords(self, search: Search, terms: Sequence[Spellings], place_weight: float) -> Ranking:
        return self._best(search, lambda: self._keywords.bm25(terms, place_weight))

    def by_hashes(self, search: Search, terms: list[str]) -> Ranking:
        return self._best(search, lambda: self._keywords.cosine(terms))

    def by_meaning(self, search: Search, query: NDArray[np.float32]) -> Ranking:
        return self._vectors.nearest(search.scope, query, search.limit)

    def vectors_of(self, collection: Collection, keys: NDArray[np.int64]) -> Embedded | None:
        with self._database.read() as connection:
            return read_vectors(connection, collection, keys.tolist())

    def _best(self, search: Search, clauses: Callable[[], list[Query]]) -> Ranking:
        try:
            return self._in_scope(search, summed) if (summed := clauses()) else {}
        except MissingError:
            # Either nothing was ever indexed, or the index is lost.
            self._fresh.pop("keywords", None)
            if self._keywords.is_behind():
                raise
            return {}

    def _in_scope(self, search: Search, summed: list[Query]) -> Ranking:
        """Most scopes keep enough of the first page. Else a narrow one is spelt out, and a wide one paged through."""
        first = 2 * search.limit
        pages = self._keywords.pages(summed, None, chain([first], repeat(_LARGE_PAGE)))
        kept = self._admitted(search.scope, best := next(pages))
        if len(kept) < search.limit and len(best) == first:
            if (few := self._documents_in(search.scope, search.collection.revision)) is not None:
                kept, pages = {}, self._keywords.pages(summed, few, repeat(search.limit))
            for page in pages:
                kept |= self._admitted(search.scope, page)
                if len(kept) >= search.limit:
                    break
        return dict(islice(kept.items(), search.limit))

    def _admitted(self, scope: Scope, page: Ranking) -> Ranking:
        stop_if_abandoned()
        with self._database.read() as connection:
            admitted = set(scope.admitted(connection, list(page)).tolist())
        return {key: score for key, score in page.items() if key in admitted}

    def _list_documents(self, scope: Scope, revision: int) -> list[int] | None:
        """None if they are too many."""
        theirs = select(documents.c.key).where(documents.c.collection == self._collection.key, scope.admits())
        with self._database.read() as connection:
            keys = list(connection.scalars(theirs.limit(_MOST_SPELT_OUT + 1)))
        return keys if len(keys) <= _MOST_SPELT_OUT else None
