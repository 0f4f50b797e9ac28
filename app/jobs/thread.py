"""The embedded tier's queue: one thread of the server's own."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from sqlalchemy import Connection

from app.jobs.steps import StoppingError
from groundwell.errors import StorageError
from groundwell.storage.database import TakenError

_RETRY_SECONDS = 0.2
_RETRY_STORAGE_SECONDS = 10
_log = logging.getLogger("groundwell.jobs")


class ThreadQueue:
    is_shared = False

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="jobs")
        self._closing = threading.Event()
        self._waiting: set[int] = set()

    def serve(self, run: Callable[[int], None]) -> None:
        self._run = run

    def send(self, connection: Connection | None, keys: Sequence[int]) -> None:
        with suppress(RuntimeError):  # It is closing, and the next start sends them again.
            for key in keys:
                if key not in self._waiting:
                    self._waiting.add(key)
                    self._thread.submit(self._attempt, key)

    def close(self) -> None:
        self._closing.set()
        self._thread.shutdown(cancel_futures=True)

    def _attempt(self, key: int) -> None:
        self._waiting.discard(key)
        try:
            self._run(key)
        except StoppingError:
            pass
        except (TakenError, StorageError) as error:
            self._closing.wait(_RETRY_SECONDS if isinstance(error, TakenError) else _RETRY_STORAGE_SECONDS)
            self.send(None, [key])
        except Exception:
            _log.exception("Background indexing failed")
