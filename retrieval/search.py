"""A whole search: rank each variant of the query, fuse, read back, rerank and diversify."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, islice

from sqlalchemy import Connection

from corpora.collections import Collection, find_collection
from corpora.passages import Passage, read_passages
from corpora.scope import Scope
from groundwell.machine import cores
from groundwell.pool import stop_if_abandoned
from groundwell.storage.database import Database
from groundwell.text.language import language_of
from groundwell.tools import Context
from inference.models import Models
from retrieval.diversity import Kept, diverse
from retrieval.explanation import Signal, explained
from retrieval.fusion import Ranking, fused, fused_variants, normalised, ranked
from retrieval.indexes import Indexes
from retrieval.modes import DEFAULT_MODE, Mode, Ranked, Ranker
from retrieval.options import RetrievalOptions, Variant

_DEPTH = 50
"""Each ranking is taken at least this deep, so that the first hits do not depend on a small limit."""
_DEEPEST = 500
_RERANK_DEPTH = 20
_RERANK_WEIGHT = 0.3


@dataclass(frozen=True, slots=True)
class Query:
    scope: Scope
    collection: str
    text: str
    mode: Mode = DEFAULT_MODE
    limit: int = 10
    rerank: bool = False
    diversify: bool = True
    explain: bool = False
    context: Context | None = None

    @property
    def depth(self) -> int:
        return max(_DEPTH, 2 * self.limit)


@dataclass(frozen=True, slots=True)
class Match:
    """`also_in` names the documents that say the same, and `signals` is filled only when the query asks."""

    passage: Passage
    score: float
    also_in: list[str]
    signals: list[Signal] | None


@dataclass(frozen=True, slots=True)
class Found:
    """Best first. `notice` says why some may be missing."""

    matches: list[Match]
    notice: str | None


class Searcher:
    def __init__(
        self,
        database: Database,
        models: Models,
        options: RetrievalOptions,
        open_indexes: Callable[[Collection], Indexes],
    ) -> None:
        self._database = database
        self._models = models
        self._open = open_indexes
        self._options = options
        self._indexes: dict[int, Indexes] = {}
        self._beside = ThreadPoolExecutor(4 * cores(), thread_name_prefix="query")

    def indexes(self, collection: Collection) -> Indexes:
        indexes = self._indexes.get(collection.key)
        if indexes is None or indexes.fingerprint != collection.fingerprint:
            indexes = self._open(collection)
            self._indexes[collection.key] = indexes
        return indexes

    def drop(self, collection: Collection) -> None:
        """The indexes of one that is deleted."""
        self.indexes(collection).drop()
        self._indexes.pop(collection.key, None)

    def close(self) -> None:
        self._beside.shutdown()

    def rank(self, query: Query, text: str | None = None, depth: int | None = None) -> Ranked:
        """The first step alone, for the query's own text unless another is given."""
        stop_if_abandoned()
        with self._database.read() as connection:
            collection = find_collection(connection, query.scope.principal.tenant, query.collection)
        indexes, text, depth = self.indexes(collection), text or query.text, depth or query.depth
        return Ranker(indexes, collection, query.scope, self._models, self._beside, text, depth).rank(query.mode)

    def search(self, query: Query, original: Ranked | None = None, variants: Mapping[Variant, str] = {}) -> Found:
        """`original` is the query's own ranking, if that was made while its `variants` were being written."""
        rankings: dict[Variant, Ranked] = {"original": original or self.rank(query)}
        rankings |= {name: self.rank(query, text) for name, text in variants.items() if self._options.weight(name)}
        if query.context:
            rankings["followUp"] = self.rank(query, query.context.text)
        found, is_varied = self._finish(replace(query, rerank=False), rankings)
        # One document, or one text, may have filled the lists and kept others out.
        deeper = not is_varied and query.depth < _DEEPEST and len(rankings["original"].ranking) >= query.depth
        if deeper:
            rankings = {name: self.rank(query, each.text, _DEEPEST) for name, each in rankings.items()}
        if deeper or query.rerank:
            found, _ = self._finish(query, rankings)
        if len(found.matches) < query.limit and len(rankings["original"].ranking) >= max(query.depth, _DEEPEST):
            return replace(found, notice=found.notice or "Copies of these hits have kept others out. Try a filter.")
        return found

    def _finish(self, query: Query, rankings: dict[Variant, Ranked]) -> tuple[Found, bool]:
        own = {"followUp": query.context.weight} if query.context else {}
        weighted = [(each.ranking, own.get(name, 1) * self._options.weight(name)) for name, each in rankings.items()]
        ranking = fused_variants(weighted, self._options.fusion)
        relevance: Ranking = {}
        with self._database.read() as connection:
            passages = _read_back(connection, query, list(ranking))
            if query.rerank:
                head = {passage.key: passage for passage in islice(passages, max(query.limit, _RERANK_DEPTH))}
                relevance = self._relevance(query.text, list(head.values()))
                ranking = _reranked(ranking, relevance)
                passages = chain((head[key] for key in ranking if key in head), passages)
            if query.diversify:
                kept, is_varied = diverse(passages, query.text, query.limit, self._options.per_source)
            else:
                kept, is_varied = [Kept(passage) for passage in islice(passages, query.limit)], True
        signals = explained(rankings, relevance) if query.explain else {}
        matches = [
            Match(each.passage, ranking[each.passage.key], each.also_in, signals.get(each.passage.key)) for each in kept
        ]
        return Found(matches, rankings["original"].notice), is_varied

    def _relevance(self, text: str, passages: list[Passage]) -> Ranking:
        reranker = self._models.reranker({language_of(text), *(passage.language for passage in passages)})
        logits = reranker.relevance(text, [f"{passage.place}\n{passage.text}" for passage in passages])
        return ranked(zip((passage.key for passage in passages), logits, strict=True))


def _read_back(connection: Connection, query: Query, keys: list[int]) -> Iterator[Passage]:
    """In growing batches, as they are wanted. An index that is behind may name chunks that are gone."""
    at, size = 0, query.limit * 3 // 2 + 1
    while at < len(keys):
        yield from read_passages(connection, query.scope, keys[at : at + size])
        at, size = at + size, max(size, at)


def _reranked(ranking: Ranking, relevance: Ranking) -> Ranking:
    """Blended, since the cross-encoder's order alone measures worse. What it has not read stays below, at 0."""
    first = {key: ranking[key] for key in relevance}
    blend = fused([(normalised(first), 1 - _RERANK_WEIGHT), (normalised(relevance), _RERANK_WEIGHT)])
    return blend | {key: 0.0 for key in ranking if key not in blend}
