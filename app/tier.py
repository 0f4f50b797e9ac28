"""Where the data lives and who does the background work: on this machine, or on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext

from app.jobs.steps import Queue
from app.jobs.thread import ThreadQueue
from app.settings import Settings
from corpora.collections import Collection
from groundwell.errors import SettingsError
from groundwell.storage.database import Database
from groundwell.storage.sqlite import SqliteDatabase
from retrieval.embedded import EmbeddedIndexes
from retrieval.indexes import Indexes

Stop = Callable[[str], Awaitable[bool]]
"""Stops the turns that have a mark, and says whether there were any."""


class Tier(ABC):
    database: Database
    queue: Queue

    @abstractmethod
    def indexes(self, collection: Collection) -> Indexes: ...

    async def stop_elsewhere(self, mark: str) -> bool:
        return False

    def hearing_stops(self, stop_here: Stop) -> AbstractAsyncContextManager[None]:
        """For as long as a server runs."""
        return nullcontext()

    def check(self) -> str | None:
        """For `doctor`."""
        return None

    def close(self) -> None:
        self.database.close()


class EmbeddedTier(Tier):
    def __init__(self, settings: Settings) -> None:
        self.database = SqliteDatabase(settings.home)
        self.queue = ThreadQueue()
        self._settings = settings

    def indexes(self, collection: Collection) -> Indexes:
        return EmbeddedIndexes(self.database, self._settings.home, self._settings.retrieval.hash_width, collection)


def open_tier(settings: Settings) -> Tier:
    if settings.cluster is None:
        return EmbeddedTier(settings)
    try:
        from app.cluster.tier import ClusterTier
    except ModuleNotFoundError as error:
        raise SettingsError("The cluster tier needs its packages: pip install 'groundwell[cluster]'.") from error
    return ClusterTier(settings.cluster, settings.retrieval.hash_width)
