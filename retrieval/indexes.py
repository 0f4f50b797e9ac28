"""The indexes of one collection, kept open between searches. Each catches up when a search first needs it."""

import contextlib
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import Connection

from corpora.collections import Collection, languages_among
from corpora.embedding import count_unembedded, read_vectors
from groundwell.errors import StorageError
from groundwell.storage.database import Database
from groundwell.text.stems import STEMMED
from groundwell.text.terms import ANALYSER
from retrieval.allowed import Scopes
from retrieval.dense import DensePart
from retrieval.keywords import KeywordIndex
from retrieval.vectors import P, State, VectorIndex

if TYPE_CHECKING:
    from retrieval.hashed import HashedPart

T = TypeVar("T")
_UNTIDY_FOR_A_SEARCH = 0.25
_UNTIDY_FOR_A_JOB = 0.01
"""The share of chunks that must have come or gone before each of them takes the time to write a snapshot."""


def folder_of(home: Path, collection: Collection) -> Path:
    return home / "indexes" / collection.uuid


class Indexes:
    """Good for as long as the collection keeps its encoder. The methods take the collection as it now is."""

    def __init__(self, database: Database, collection: Collection, home: Path, hash_width: int) -> None:
        self.fingerprint = collection.fingerprint
        self.scopes = Scopes(database)
        self._database = database
        self._collection = collection
        self._folder = folder_of(home, collection)
        self._hash_width = hash_width
        self._fresh: dict[str, tuple[int, Any]] = {}
        self.keywords = KeywordIndex(database, collection.key, self._folder)
        self._dense = VectorIndex(
            database, collection.key, self._folder / "vectors", str(self.fingerprint), DensePart, "embedded", self._read
        )

    def tidy(self) -> None:
        """For the end of an indexing job."""
        self._dense.compact(_UNTIDY_FOR_A_JOB, wait=True)

    def rebuild(self) -> None:
        """So that their files hold nothing of what was deleted."""
        for index in (self.keywords, self._dense, self._hashed):
            index.discard()
        self._fresh.clear()
        self.keywords.follow(wait=True)
        self.tidy()

    def languages(self, collection: Collection) -> list[str]:
        """Those whose stems the indexes hold."""

        def find() -> list[str]:
            with self._database.read() as connection:
                return ["en", *languages_among(connection, collection, STEMMED[1:])]

        return self._as_of(collection, "languages", find)

    def keywords_are_whole(self, collection: Collection) -> bool:
        """Whether the keyword index holds all that the collection does."""

        def follow() -> bool:
            # On a full disk the index cannot catch up, but can still be searched.
            with contextlib.suppress(StorageError):
                return self.keywords.follow(wait=False)
            return False

        return self._as_of(collection, "keywords", follow)

    def dense(self, collection: Collection) -> tuple[State[DensePart], float]:
        """The vectors, and the share of chunks that have one."""

        def follow() -> tuple[State[DensePart], float]:
            with self._database.read() as connection:
                waiting = count_unembedded(connection, collection)
            state = _followed(self._dense)
            return state, 1 - waiting / (waiting + len(state.live) or 1)

        return self._as_of(collection, "dense", follow)

    def hashed(self, collection: Collection) -> "State[HashedPart]":
        return self._as_of(collection, "hashed", lambda: _followed(self._hashed))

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

    def _as_of(self, collection: Collection, name: str, refresh: Callable[[], T]) -> T:
        """What `refresh` gave at the collection's revision. After a false result it is called again."""
        revision, value = self._fresh.get(name, (-1, None))
        if revision < collection.revision or not value:
            value = refresh()
            self._fresh[name] = collection.revision, value
        result: T = value
        return result


def _followed(index: VectorIndex[P]) -> State[P]:
    index.follow()
    if index.is_untidy(_UNTIDY_FOR_A_SEARCH):
        with contextlib.suppress(TimeoutError, StorageError):
            index.compact(_UNTIDY_FOR_A_SEARCH, wait=False)
    return index.state
