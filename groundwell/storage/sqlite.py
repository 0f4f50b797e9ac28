"""The embedded tier's database: one file in the home."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic_core import from_json
from sqlalchemy import URL, Connection, create_engine, event, exc

from groundwell.errors import StorageError
from groundwell.storage.database import LOCK_WAIT_SECONDS, Database, TakenError

FILE = "groundwell.db"
_SCRUB_WAITS_SECONDS = 0.2


class SqliteDatabase(Database):
    def __init__(self, home: Path) -> None:
        engine = create_engine(
            URL.create("sqlite", database=str(home / FILE)),
            connect_args={"timeout": LOCK_WAIT_SECONDS, "isolation_level": None},
            max_overflow=-1,
            pool_use_lifo=True,  # The connection last used has the most pages at hand.
            json_deserializer=from_json,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(engine, str(home / FILE))
        self._home = home
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Two processes that switch a new file to WAL at once would not wait for each other.
            with FileLock(home / "open.lock"):
                self._migrate()
        except OSError as error:
            raise StorageError(
                f"Cannot keep data in {home}: {error.strerror}. Set GROUNDWELL_HOME to a writable folder."
            ) from error

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN")

    def write(self, lane: str | None = None) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def lock(self, name: str, *, wait: bool) -> Iterator[None]:
        lock = FileLock(self._home / "locks" / name)
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            raise TakenError(name) from None
        except OSError as error:
            raise StorageError(f"Cannot write in {self._home}: {error.strerror}. Check the free space.") from error
        try:
            yield
        finally:
            lock.release()

    def scrub(self) -> None:
        """Deleted text is overwritten in the file, but stays in its log until this empties that."""
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        # It keeps writers out while it waits for readers, so it waits only briefly each time.
        with closing(sqlite3.connect(self.name, timeout=_SCRUB_WAITS_SECONDS)) as connection:
            while time.monotonic() < deadline:
                with suppress(sqlite3.OperationalError):
                    if not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                        return
                time.sleep(_SCRUB_WAITS_SECONDS)
        raise StorageError(f"The text is deleted, but stays in the log of {self.name} while that is being read.")

    def _explained(self, error: exc.DBAPIError) -> StorageError | None:
        if isinstance(error, exc.IntegrityError | exc.ProgrammingError | exc.InterfaceError):
            return None
        return StorageError(
            f"Cannot use {self.name}: {error.orig}. Check the file, its permissions and the free space."
        )


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in (
        "journal_mode=WAL",
        "synchronous=NORMAL",
        "foreign_keys=ON",
        "cache_size=-16000",
        "secure_delete=ON",
    ):
        connection.execute(f"PRAGMA {pragma}")
