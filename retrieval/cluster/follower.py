"""An index that all processes share, and that any of them may bring up to the change log."""

from abc import ABC, abstractmethod
from contextlib import suppress

from corpora.changes import Changes, Kind, changes_after
from corpora.collections import Collection
from groundwell.storage.database import TakenError
from groundwell.storage.postgresql import PostgresDatabase

_BATCH = 2000
_MOST_FOR_A_SEARCH = 50


class SupersededError(Exception):
    """The collection is gone or has another encoder, so this index is no longer wanted."""


class Follower(ABC):
    """Applying a stretch of the log twice does no harm. Chunks come in on `arrival`."""

    def __init__(self, database: PostgresDatabase, collection: Collection, name: str, arrival: Kind) -> None:
        self.name = name
        self._database = database
        self._collection = collection
        self._arrival = arrival

    def follow(self) -> None:
        """To the end of the log as it is now, however much others go on writing."""
        with suppress(SupersededError):
            while self.is_behind():
                with self._database.lock(self.name, wait=True):
                    if self._advance(_BATCH) < _BATCH:
                        return

    def is_behind(self) -> bool:
        return self._next(1) is not None

    def glance(self) -> bool:
        """Whether it is up to date. A search applies a few changes, and leaves more to a writer or a worker."""
        if (changes := self._next(_MOST_FOR_A_SEARCH)) is None:
            return True
        if _size(changes) < _MOST_FOR_A_SEARCH:
            with suppress(TakenError, SupersededError), self._database.lock(self.name, wait=False):
                return self._advance(_MOST_FOR_A_SEARCH) < _MOST_FOR_A_SEARCH
        return False

    @abstractmethod
    def _position(self) -> int:
        """0 where the index is missing, or followed another copy of the database."""

    @abstractmethod
    def _apply(self, changes: Changes, *, afresh: bool) -> None:
        """Notes the new position last."""

    def _advance(self, limit: int) -> int:
        position = self._position()
        if (changes := self._after(position, limit)) is None:
            return 0
        self._apply(changes, afresh=not position)
        return _size(changes)

    def _next(self, limit: int) -> Changes | None:
        return self._after(self._position(), limit)

    def _after(self, position: int, limit: int) -> Changes | None:
        with self._database.read() as connection:
            return changes_after(connection, self._collection.key, position, (self._arrival,), limit)


def _size(changes: Changes) -> int:
    return len(changes.arrived) + len(changes.removed)
