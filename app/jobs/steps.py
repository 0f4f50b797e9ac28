"""Steps of work. They are rows, written with the change that calls for them; a queue only hands out their keys."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple, Protocol

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from corpora.collections import Collection
from corpora.embedding import unembedded_ranges
from groundwell.storage.database import Database
from groundwell.storage.tables import chunks, collections, steps

Kind = Literal["read", "settle", "embed", "finish"]
"""In the order of a job's stages."""

CHUNKS_IN_A_STEP = 512
_LOCKS = 1024
"""Steps share so many locks, since on one machine each is a file."""


class Step(NamedTuple):
    key: int
    job: int | None
    kind: Kind
    first: int
    last: int
    tenant: str
    collection: str

    @property
    def chunks(self) -> ColumnElement[bool]:
        return chunks.c.key.between(self.first, self.last)


class Queue(Protocol):
    is_shared: bool
    """Whether other processes do the steps."""

    def serve(self, run: Callable[[int], None]) -> None:
        """`run` is called at least once for each key, and again after a `TakenError` or an `OutageError`."""

    def send(self, connection: Connection, keys: Sequence[int]) -> None: ...

    def close(self) -> None: ...


class StoppingError(Exception):
    """The process is ending, and leaves its step to the next."""


def send_all(queue: Queue, connection: Connection) -> None:
    """To a queue that may know nothing of them."""
    queue.send(connection, connection.scalars(select(steps.c.key).order_by(steps.c.key)).all())


def lock_of(key: int) -> str:
    """Held by whoever is doing the step."""
    return f"step-{key % _LOCKS}"


class Steps:
    def __init__(self, database: Database, queue: Queue) -> None:
        self.queue = queue
        self._database = database
        self._stopping = False

    def add(
        self, connection: Connection, collection: int, job: int | None, kind: Kind, ranges: Iterable[tuple[int, int]]
    ) -> list[int]:
        rows = [{"collection": collection, "job": job, "kind": kind, "first": a, "last": b} for a, b in ranges]
        keys = sorted(connection.scalars(insert(steps).returning(steps.c.key), rows)) if rows else []
        self.queue.send(connection, keys)
        return keys

    def add_embedding(self, connection: Connection, collection: Collection, job: int | None) -> list[int]:
        ranges = unembedded_ranges(connection, collection, CHUNKS_IN_A_STEP)
        return self.add(connection, collection.key, job, "embed", ranges)

    def remove(self, connection: Connection, step: Step) -> bool:
        """Whether it was still to be done."""
        return bool(connection.execute(delete(steps).where(steps.c.key == step.key)).rowcount)

    @contextmanager
    def taken(self, key: int) -> Iterator[Step | None]:
        """None if it is done. Raises `TakenError` if another is at it."""
        columns = select(*steps.c[Step._fields[:5]], collections.c.tenant, collections.c.name).join(collections)
        with self._database.lock(lock_of(key), wait=False):
            # As a writer, so as to wait for the transaction that has sent the key.
            with self._database.write("steps") as connection:
                row = connection.execute(columns.where(steps.c.key == key)).first()
            yield Step._make(row) if row else None

    def check(self) -> None:
        if self._stopping:
            raise StoppingError

    def stop(self) -> None:
        self._stopping = True

    def close(self) -> None:
        self.stop()
        self.queue.close()
