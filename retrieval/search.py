"""A whole search, start to end, on the calling thread."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from corpora.collections import Collection, find_collection
from corpora.passages import Passage, read_passages
from corpora.scope import Scope
from groundwell.storage.database import Database
from groundwell.text.language import language_of
from inference.models import Models
from retrieval.fusion import Ranking, fused, normalised
from retrieval.indexes import Indexes

Mode = Literal["bm25", "embedding", "hybridEmbedding"]
DEFAULT_MODE: Mode = "hybridEmbedding"

_DEPTH = 100
"""Each ranking is taken at least this deep, so that the first hits do not depend on the limit."""
_RERANK_DEPTH = 20
_RERANK_WEIGHT = 0.3


@dataclass(frozen=True, slots=True)
class Found:
    """Passages with their scores, best first. `notice` says why some may be missing."""

    hits: list[tuple[Passage, float]]
    notice: str | None


class Searcher:
    def __init__(self, database: Database, models: Models, home: Path) -> None:
        self._database = database
        self._models = models
        self._home = home
        self._indexes: dict[int, Indexes] = {}

    def indexes(self, collection: Collection) -> Indexes:
        indexes = self._indexes.get(collection.key)
        if indexes is None or indexes.fingerprint != collection.fingerprint:
            indexes = self._indexes[collection.key] = Indexes(self._database, collection, self._home)
        return indexes

    def forget(self, collection: Collection) -> None:
        self._indexes.pop(collection.key, None)

    def search(self, scope: Scope, name: str, query: str, mode: Mode, limit: int, rerank: bool = False) -> Found:
        with self._database.read() as connection:
            collection = find_collection(connection, scope.principal.tenant, name)
        ranking, notice = self._rank(scope, collection, query, mode, max(limit, _DEPTH))
        wanted, keys = max(limit, _RERANK_DEPTH) if rerank else limit, list(ranking)
        passages: list[Passage] = []
        with self._database.read() as connection:
            # An index that is behind may name chunks that are gone; the next best take their places.
            while keys and (missing := wanted - len(passages)):
                passages += read_passages(connection, scope, keys[:missing])
                del keys[:missing]
        if rerank:
            ranking = self._reranked(query, passages, ranking)
            passages.sort(key=lambda passage: -ranking[passage.key])
        return Found([(passage, ranking[passage.key]) for passage in passages[:limit]], notice)

    def _rank(
        self, scope: Scope, collection: Collection, query: str, mode: Mode, depth: int
    ) -> tuple[Ranking, str | None]:
        indexes = self.indexes(collection)
        allowed = indexes.allowed(scope, collection.revision)
        by_keywords: Ranking = {}
        by_meaning: Ranking = {}
        notice, embedded = None, 1.0
        if mode != "embedding":
            if not indexes.refresh_keywords(collection):
                notice = "Indexing is under way: the newest text cannot be found yet."
            by_keywords = indexes.keywords.search(query, allowed, depth)
        if mode != "bm25":
            if (embedded := indexes.refresh_vectors(collection)) < 1:
                notice = notice or "Embedding is unfinished: some text is found by its keywords only."
            if collection.encoder and collection.fingerprint:
                encoder = self._models.encoder(collection.encoder)
                if encoder.fingerprint == collection.fingerprint:
                    by_meaning = indexes.vectors.search(encoder.embed_query(query), allowed, depth)
                else:
                    notice = f"{collection.encoder} has changed: run `groundwell index` to search by meaning again."
        if mode != "hybridEmbedding":
            return by_keywords or by_meaning, notice
        # A list that is not full ends where the matches do, and beyond it the score is zero.
        floor = 0.0 if len(by_keywords) < depth else None
        # The nearest of a few vectors may be far off, so they count for as much as they cover.
        return fused([(normalised(by_keywords, floor), 1), (normalised(by_meaning), embedded)]), notice

    def _reranked(self, query: str, passages: list[Passage], ranking: Ranking) -> Ranking:
        """Blended with the first ranking: the cross-encoder's order alone measures worse."""
        reranker = self._models.reranker({language_of(query), *(passage.language for passage in passages)})
        logits = reranker.relevance(query, [f"{passage.place}\n{passage.text}" for passage in passages])
        first = {passage.key: ranking[passage.key] for passage in passages}
        second = dict(zip(first, logits, strict=True))
        return fused([(normalised(first), 1 - _RERANK_WEIGHT), (normalised(second), _RERANK_WEIGHT)])
