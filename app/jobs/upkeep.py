"""What single edits leave undone: the right encoder, a new snapshot, no vectors of removed text."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from sqlalchemy import select

from app.indexing import Indexer
from app.jobs.steps import StoppingError
from groundwell.errors import GroundwellError, NotFoundError
from groundwell.storage.database import TakenError
from groundwell.storage.tables import steps

_AFTER_SECONDS = 0.5
_log = logging.getLogger("groundwell.jobs")


class Upkeep:
    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="upkeep")
        self._closing = threading.Event()
        self._untidy: set[tuple[str, str]] = set()

    def soon(self, tenant: str, name: str) -> None:
        """Once for many edits."""
        if (tenant, name) not in self._untidy:
            self._untidy.add((tenant, name))
            self._thread.submit(self._later, tenant, name)

    def now(self, tenant: str, name: str) -> bool:
        """False if it has to wait for a job."""
        indexer = self._indexer
        with suppress(NotFoundError, StoppingError):
            indexer.steps.check()
            writer = indexer.writer(tenant, name, create=False)
            with indexer.database.read() as connection:
                if connection.scalar(select(1).where(steps.c.collection == writer.collection.key).limit(1)):
                    return False
            try:
                with indexer.turn_at(writer.collection, wait=False):
                    indexer.finish(writer, lambda *_: indexer.steps.check())
            except TakenError:
                return False
        return True

    def close(self) -> None:
        self._closing.set()
        self._thread.shutdown(cancel_futures=True)

    def _later(self, tenant: str, name: str) -> None:
        self._closing.wait(_AFTER_SECONDS)
        self._untidy.discard((tenant, name))
        try:
            if not self.now(tenant, name) and not self._closing.is_set():
                self.soon(tenant, name)
        except Exception as error:
            _log.error("The upkeep of %s failed: %s", name, error, exc_info=not isinstance(error, GroundwellError))
