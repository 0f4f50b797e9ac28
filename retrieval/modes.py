"""The five modes. Each ranks the chunks in a scope for one text."""

import math
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from corpora.collections import Collection
from corpora.embedding import Embedded
from corpora.scope import Scope
from groundwell.errors import ModelUnavailableError, OutageError
from groundwell.text.language import other_script
from groundwell.text.terms import Spellings, query_terms
from inference.models import Models
from retrieval.fusion import Ranking, fused, normalised
from retrieval.hybrid import PLACE_WEIGHT, blended
from retrieval.indexes import Indexes, Search

Mode = Literal["hashLexical", "bm25", "hybrid", "embedding", "hybridEmbedding"]
DEFAULT_MODE: Mode = "hybridEmbedding"

_HASHED_WEIGHT = 0.2


@dataclass(frozen=True, slots=True)
class Ranked:
    """By mode: the ranking asked for, and before it those that it was made from."""

    text: str
    rankings: dict[Mode, Ranking]
    notice: str | None

    @property
    def ranking(self) -> Ranking:
        return next(reversed(self.rankings.values()))


@dataclass(slots=True)
class Ranker:
    """For one text. Each list is taken `depth` deep. `beside` embeds the text while its keywords are searched."""

    indexes: Indexes
    collection: Collection
    scope: Scope
    models: Models
    beside: Executor
    text: str
    depth: int
    _notices: list[str] = field(default_factory=list)

    def rank(self, mode: Mode) -> Ranked:
        rankings: dict[Mode, Ranking]
        match mode:
            case "hashLexical":
                rankings = {mode: self._hashed()}
            case "bm25":
                rankings = {mode: self._bm25()}
            case "hybrid":
                rankings = self._hybrid()
            case "embedding":
                rankings = {mode: self._nearest(self._embed())}
            case "hybridEmbedding":
                rankings = self._hybrid_embedding()
        return Ranked(self.text, rankings, " ".join(dict.fromkeys(self._notices)) or None)

    @property
    def _english_only(self) -> bool:
        return self.models.reads_only_english(self.collection.encoder or "")

    @property
    def _is_unreadable(self) -> bool:
        return self._english_only and bool(other_script(self.text))

    def _hybrid(self) -> dict[Mode, Ranking]:
        hashed, bm25 = self._hashed(), self._bm25()
        parts = [(hashed, _HASHED_WEIGHT), (bm25, 1 - _HASHED_WEIGHT)]
        both = fused((normalised(ranking, self._floor(ranking)), weight) for ranking, weight in parts)
        return {"hashLexical": hashed, "bm25": bm25, "hybrid": both}

    def _hybrid_embedding(self) -> dict[Mode, Ranking]:
        """Keywords alone rank what the encoder cannot read, and everything while it cannot be had.

        While the keywords' servers are away, meaning alone does.
        """
        embedding = None if self._is_unreadable else self.beside.submit(self._embed)
        try:
            bm25 = self._bm25(PLACE_WEIGHT)
        except OutageError as error:
            if (query := self._unless_unavailable(embedding)) is None:
                raise
            nearest = self._nearest(query)
            self._notices = [f"Degraded: only meaning was searched. {error}"]
            return {"embedding": nearest, "hybridEmbedding": normalised(nearest, self._floor(nearest))}
        query = self._unless_unavailable(embedding)
        nearest = self._nearest(query)
        rankings: dict[Mode, Ranking] = {"bm25": bm25, "embedding": nearest}
        if query is not None and nearest:
            embedded = self.indexes.embedded(self.collection)
            rows = self.indexes.vectors_of(self.collection, np.fromiter(bm25.keys() | nearest.keys(), dtype=np.int64))
            if rows and self._english_only and not rows.english.all():
                rows = Embedded._make(column[rows.english] for column in rows)
            if rows and len(rows.keys):
                return rankings | {"hybridEmbedding": blended(bm25, self._floor(bm25), rows, query, embedded)}
        return rankings | {"hybridEmbedding": normalised(bm25, self._floor(bm25))}

    def _hashed(self) -> Ranking:
        terms = [spelling for term in self._terms() for spelling in term]
        self._note_if_behind()
        return self.indexes.by_hashes(self._search, terms)

    def _bm25(self, place_weight: float = 0.0) -> Ranking:
        self._note_if_behind()
        return self.indexes.by_keywords(self._search, self._terms(), place_weight)

    def _note_if_behind(self) -> None:
        if not self.indexes.keywords_are_whole(self.collection):
            self._notices.append("Indexing is under way: the newest text cannot be found yet.")

    def _embed(self) -> NDArray[np.float32] | None:
        """None if the text has no direction, or the collection no vectors that it could be compared with."""
        if not (self.collection.encoder and self.collection.fingerprint):
            return None
        encoder = self.models.encoder(self.collection.encoder)
        query = encoder.embed_query(self.text)
        if encoder.fingerprint != self.collection.fingerprint:
            self._notices.append(f"{self.collection.encoder} has changed: run `groundwell index` to search by meaning.")
            return None
        return query if query.any() else None

    def _unless_unavailable(self, embedding: Future[NDArray[np.float32] | None] | None) -> NDArray[np.float32] | None:
        try:
            return embedding.result() if embedding else None
        except ModelUnavailableError as error:
            self._notices.append(f"Only keywords were searched. {error}")
            return None

    def _nearest(self, query: NDArray[np.float32] | None) -> Ranking:
        if self._is_unreadable:
            self._notices.append(
                f"{self.collection.encoder} reads only English, so this query's meaning is lost on it."
            )
        if (done := self.indexes.embedded(self.collection)) < 1:
            self._notices.append(
                f"Embedding is unfinished: {math.ceil(100 - 100 * done)}% of the text is found by its keywords only."
            )
        return {} if query is None else self.indexes.by_meaning(self._search, query)

    def _terms(self) -> list[Spellings]:
        return query_terms(self.text, self.indexes.languages(self.collection))

    @property
    def _search(self) -> Search:
        return Search(self.collection, self.scope, self.depth)

    def _floor(self, ranking: Ranking) -> float:
        """A list that is not full ends where the matches do, and beyond it the score is zero."""
        return min(ranking.values()) if len(ranking) == self.depth else 0.0
