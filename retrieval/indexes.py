"""What the modes need of a collection's indexes. Each tier has its own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from corpora.collections import Collection, languages_among
from corpora.embedding import Embedded
from corpora.scope import Scope
from groundwell.storage.database import Database
from groundwell.text.stems import STEMMED
from groundwell.text.terms import Spellings
from retrieval.fusion import Ranking

T = TypeVar("T")


class Search(NamedTuple):
    collection: Collection
    scope: Scope
    limit: int


class Indexes(ABC):
    """Good for as long as the collection keeps its encoder. The methods take the collection as it now is."""

    def __init__(self, database: Database, collection: Collection) -> None:
        self.fingerprint = collection.fingerprint
        self._database = database
        self._collection = collection
        self._fresh: dict[str, tuple[int, Any]] = {}

    @abstractmethod
    def follow(self) -> None:
        """For a writer. Once it returns, any search finds what was written."""

    @abstractmethod
    def tidy(self) -> None:
        """For the end of an indexing job."""

    @abstractmethod
    def scrub(self) -> None:
        """So that their files hold nothing of what was deleted."""

    @abstractmethod
    def drop(self) -> None: ...

    @abstractmethod
    def keywords_are_whole(self, collection: Collection) -> bool:
        """Whether the keyword index holds all that the collection does."""

    @abstractmethod
    def embedded(self, collection: Collection) -> float:
        """The share of chunks that can be found by meaning."""

    @abstractmethod
    def by_keywords(self, search: Search, terms: Sequence[Spellings], place_weight: float) -> Ranking:
        """BM25, with k1 1.2 and b 0.75. `place_weight` adds so much of it over titles and headings."""

    @abstractmethod
    def by_hashes(self, search: Search, terms: list[str]) -> Ranking:
        """The cosine of hashed term counts."""

    @abstractmethod
    def by_meaning(self, search: Search, query: NDArray[np.float32]) -> Ranking: ...

    @abstractmethod
    def vectors_of(self, collection: Collection, keys: NDArray[np.int64]) -> Embedded | None: ...

    def languages(self, collection: Collection) -> list[str]:
        """Those whose stems the indexes hold."""

        def find() -> list[str]:
            with self._database.read() as connection:
                return ["en", *languages_among(connection, collection, STEMMED[1:])]

        return self._as_of(collection, "languages", find)

    def _as_of(self, collection: Collection, name: str, refresh: Callable[[], T]) -> T:
        """What `refresh` gave at the collection's revision. After a false result it is called again."""
        revision, value = self._fresh.get(name, (-1, None))
        if revision < collection.revision or not value:
            value = refresh()
            self._fresh[name] = collection.revision, value
        result: T = value
        return result
