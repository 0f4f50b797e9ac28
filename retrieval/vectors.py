"""Vectors that follow the change log: an immutable snapshot on disk, a tail in memory, and the set of live keys."""

import contextlib
import shutil
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from sqlalchemy import Connection

from corpora.changes import Kind, changes_after, stamp_at
from groundwell.errors import StorageError
from groundwell.storage.database import Database
from retrieval.allowed import KeySet
from retrieval.fusion import Ranking, ranked

_SHORT_TAIL = 1000
"""Loading a tail of this length takes a few milliseconds, so a shorter one is not worth a new snapshot."""


class Part(Protocol):
    """The vectors of some chunks. It never changes."""

    @property
    def keys(self) -> NDArray[np.int64]: ...

    def nearest(self, query: Any, among: KeySet | None, limit: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """Keys and their cosines, in any order."""

    @classmethod
    def joined(cls, parts: Sequence[Self], live: KeySet) -> Self: ...

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...


P = TypeVar("P", bound=Part)


@dataclass(frozen=True, slots=True)
class State(Generic[P]):
    """`saved` is the snapshot's position in the log, and `position` that of the tail."""

    snapshot: P | None = None
    tail: tuple[P, ...] = ()
    live: KeySet = field(default_factory=KeySet)
    saved: int = 0
    position: int = 0

    @property
    def parts(self) -> tuple[P, ...]:
        return (self.snapshot, *self.tail) if self.snapshot else self.tail

    @property
    def dead(self) -> int:
        return sum(len(part.keys) for part in self.parts) - len(self.live)

    def nearest(self, query: Any, allowed: KeySet | None, limit: int) -> Ranking:
        among = self.live & allowed if allowed is not None else self.live if self.dead else None
        found = (part.nearest(query, among, limit) for part in self.parts)
        hits = ranked(hit for keys, scores in found for hit in zip(keys.tolist(), scores.tolist(), strict=True))
        return dict(list(hits.items())[:limit])


class VectorIndex(Generic[P]):
    """`read` gives the vectors of the chunks that the log names with `arrival`.

    Snapshots are kept in `folder`, under a `version` that changes whenever the same chunk would get another vector.
    """

    def __init__(
        self,
        database: Database,
        collection: int,
        folder: Path,
        version: str,
        kind: type[P],
        arrival: Kind,
        read: Callable[[Connection, list[int]], P | None],
    ) -> None:
        self.state: State[P] = State()
        self._database = database
        self._collection = collection
        self._folder = folder
        self._version = version
        self._kind = kind
        self._arrival = arrival
        self._read = read
        self._following = threading.Lock()

    def follow(self) -> None:
        """Catches up with the log, in memory. Searches go on meanwhile, on the state that they began with."""
        with self._following, self._database.read() as connection:
            state = self._newer_snapshot(connection) or self.state
            self.state = self._caught_up(connection, state)

    def is_untidy(self, share: float) -> bool:
        """Whether that share of the chunks, and more than a few, have come or gone since the snapshot."""
        state = self.state
        return sum(len(part.keys) for part in state.tail) + state.dead >= max(_SHORT_TAIL, share * len(state.live))

    def compact(self, share: float, *, wait: bool) -> None:
        """Writes a snapshot if the index is untidy by `share`, and deletes older ones.

        Raises `filelock.Timeout` if another is at it and `wait` is false.
        """
        try:
            with FileLock(f"{self._folder}.lock", blocking=wait):
                self.follow()
                state, untidy = self.state, self.is_untidy(share)
                with self._database.read() as connection:
                    kept = self._snapshot_at(connection, state.position if untidy else state.saved)
                if untidy:
                    self._save(state, kept)
                self.follow()
                for snapshot in self._folder.glob("*"):
                    if snapshot != kept:
                        shutil.rmtree(snapshot, ignore_errors=True)
        except TimeoutError:
            raise
        except OSError as error:
            shutil.rmtree(self._folder / "unfinished", ignore_errors=True)
            raise StorageError(f"Cannot write the vector index in {self._folder}. Check the free space.") from error

    def discard(self) -> None:
        """With the vectors of deleted chunks. The next `follow` reads the rest from the database."""
        with FileLock(f"{self._folder}.lock"), self._following:
            shutil.rmtree(self._folder, ignore_errors=True)
            self.state = State()

    def _save(self, state: State[P], finished: Path) -> None:
        unfinished = self._folder / "unfinished"
        for leftover in (unfinished, finished):
            shutil.rmtree(leftover, ignore_errors=True)
        unfinished.mkdir(parents=True)
        self._kind.joined(state.parts, state.live).save(unfinished)
        unfinished.rename(finished)

    def _snapshot_at(self, connection: Connection, position: int) -> Path:
        return self._folder / f"{self._version}-{stamp_at(connection, position):x}.{position}"

    def _newer_snapshot(self, connection: Connection) -> State[P] | None:
        named = {each: int(each.suffix[1:]) for each in self._folder.glob("*.*") if each.suffix[1:].isdecimal()}
        position = max((at for each, at in named.items() if each == self._snapshot_at(connection, at)), default=0)
        # One that is damaged, or was replaced a moment ago, costs only time: the database has all that it held.
        with contextlib.suppress(OSError, ValueError, EOFError, RuntimeError):
            if position > self.state.saved:
                snapshot = self._kind.load(self._snapshot_at(connection, position))
                return State(snapshot, (), KeySet().changed(snapshot.keys), position, position)
        return None

    def _caught_up(self, connection: Connection, state: State[P]) -> State[P]:
        tail, live, position = list(state.tail), state.live, state.position
        while changes := changes_after(connection, self._collection, position, (self._arrival,)):
            new = self._read(connection, np.array(changes.arrived)[~live.holds(changes.arrived)].tolist())
            live, position = live.changed(new.keys if new else (), changes.removed), changes.position
            tail += [new] if new else []
            # Joining only parts of like size keeps them few, and copies each vector seldom.
            while len(tail) > 1 and 2 * len(tail[-1].keys) >= len(tail[-2].keys):
                tail[-2:] = [self._kind.joined(tail[-2:], live)]
        return State(state.snapshot, tuple(tail), live, state.saved, position)


def best(
    keys: NDArray[np.int64], scores: NDArray[np.float32], limit: int
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The `limit` highest, in any order."""
    top = np.argpartition(scores, -limit)[-limit:] if len(scores) > limit else slice(None)
    return keys[top], scores[top]


def save_arrays(folder: Path, **arrays: NDArray[Any]) -> None:
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def load_arrays(folder: Path, *names: str) -> list[NDArray[Any]]:
    """Mapped, so that only what a search touches is read, and processes share it."""
    return [np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in names]
