"""The connection to a home's database."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock
from pydantic_core import from_json
from sqlalchemy import URL, Connection, create_engine, event, exc, inspect, text

from groundwell.errors import StorageError
from groundwell.storage.tables import REVISION

FILE = "groundwell.db"
_LOCK_WAIT_SECONDS = 60


class Database:
    """Opens the database in `home`, creating or migrating it as needed. Safe to share between threads."""

    def __init__(self, home: Path) -> None:
        self._path = home / FILE
        self._engine = create_engine(
            URL.create("sqlite", database=str(self._path)),
            connect_args={"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None},
            max_overflow=-1,
            pool_use_lifo=True,  # The connection last used has the most pages at hand.
            json_deserializer=from_json,
        )
        event.listen(self._engine, "connect", _configure)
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
        """One consistent view of the database, which no writer waits for."""
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[Connection]:
        """All or nothing. Writers queue here, so keep it short and never hold it across an await."""
        return self._transaction("BEGIN IMMEDIATE")

    def scrub(self) -> None:
        """Deleted text is overwritten in the file, but stays in its log until this empties that."""
        with self._engine.connect() as connection:
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StorageError(
                    f"The text is deleted, but stays in the log of {self._path} while that is being read."
                )

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except (exc.IntegrityError, exc.ProgrammingError):
            raise
        except exc.DatabaseError as error:
            raise StorageError(
                f"Cannot use {self._path}: {error.orig}. Check the file, its permissions and the free space."
            ) from error

    def _migrate(self) -> None:
        with self.read() as connection:
            versioned = inspect(connection).has_table("alembic_version")
            stored = connection.scalar(text("SELECT version_num FROM alembic_version")) if versioned else ""
        if stored == REVISION:
            return
        if stored > REVISION:
            raise StorageError(f"{self._path} was written by a newer Groundwell. Upgrade to open it.")
        # Imported here because it would add a third of a second to every command.
        from alembic import command, config

        with self.write() as connection:
            options = config.Config(attributes={"connection": connection})
            options.set_main_option("script_location", "groundwell.storage:migrations")
            command.upgrade(options, REVISION)


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in (
        "journal_mode=WAL",
        "synchronous=NORMAL",
        "foreign_keys=ON",
        "cache_size=-16000",
        "secure_delete=ON",
    ):
        connection.execute(f"PRAGMA {pragma}")
