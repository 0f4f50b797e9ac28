"""What both tiers' databases are: transactions, named locks and migrations."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

from sqlalchemy import Connection, Engine, exc, inspect, text

from groundwell.errors import GroundwellError, StorageError
from groundwell.storage.tables import REVISION

LOCK_WAIT_SECONDS = 60
T = TypeVar("T")


def batched(items: Sequence[T], size: int = 1000) -> Iterator[Sequence[T]]:
    """So that no statement has too many parameters."""
    return (items[at : at + size] for at in range(0, len(items), size))


class TakenError(Exception):
    """Another holds the lock."""


class Database(ABC):
    """Created or migrated as it is opened. Safe to share between threads."""

    def __init__(self, engine: Engine, name: str) -> None:
        self.name = name
        self._engine = engine

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view of the database, which no writer waits for."""

    @abstractmethod
    def write(self, lane: str | None = None) -> AbstractContextManager[Connection]:
        """All or nothing. Writers queue here, so keep it short and never hold it across an await.

        Writers that name different lanes may run side by side, and so must share no row that they change.
        """

    @abstractmethod
    def lock(self, name: str, *, wait: bool) -> AbstractContextManager[None]:
        """Among all processes, until the block or its process ends. Raises `TakenError` rather than wait."""

    @abstractmethod
    def scrub(self) -> None:
        """Takes deleted text out of the database's files, as far as a client can."""

    def close(self) -> None:
        self._engine.dispose()

    @abstractmethod
    def _explained(self, error: exc.DBAPIError) -> GroundwellError | None:
        """None for a fault of ours."""

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except exc.DBAPIError as error:
            if explained := self._explained(error):
                raise explained from error
            raise

    def _migrate(self) -> None:
        with self.read() as connection:
            versioned = inspect(connection).has_table("alembic_version")
            stored = connection.scalar(text("SELECT version_num FROM alembic_version")) if versioned else ""
        if stored == REVISION:
            return
        if stored > REVISION:
            raise StorageError(f"{self.name} was written by a newer Groundwell. Upgrade to open it.")
        # Imported here because it would add a third of a second to every command.
        from alembic import command, config

        with self.write() as connection:
            options = config.Config(attributes={"connection": connection})
            options.set_main_option("script_location", "groundwell.storage:migrations")
            command.upgrade(options, REVISION)
