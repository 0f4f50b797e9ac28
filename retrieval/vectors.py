"""Cosine search over one collection: an immutable snapshot on disk, a tail in memory, and a mask of live keys."""

import contextlib
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from sqlalchemy import Connection

from corpora.changes import changes_after, log_end
from corpora.collections import Collection
from corpora.embedding import read_vectors
from groundwell.errors import StorageError
from groundwell.storage.database import Database
from retrieval.allowed import Allowed

_BATCH = 10_000
_TAIL_LIMIT = 1000
"""Loading a tail of this length takes a few milliseconds, so a shorter one is not worth a new snapshot."""


@dataclass(frozen=True, slots=True)
class _State:
    """`parts` are faiss indexes: the snapshot as of `saved`, if there is one, and then the tail."""

    parts: tuple[Any, ...]
    live: NDArray[np.bool_]
    saved: int = 0
    position: int = 0

    @property
    def size(self) -> int:
        return sum(part.ntotal for part in self.parts)


class VectorIndex:
    """Holds the vectors of one encoder, named by the collection's fingerprint."""

    def __init__(self, database: Database, collection: Collection, folder: Path) -> None:
        self._database = database
        self._collection = collection
        self._folder = folder
        self._prefix = f"vectors-{collection.fingerprint}-"
        self._state = _State((), np.zeros(0, dtype=np.bool_))
        self._following = threading.Lock()

    def __len__(self) -> int:
        return int(self._state.live.sum())

    def follow(self) -> None:
        """Catches up with the log, in memory. Searches go on meanwhile, on the state that they began with."""
        with self._following, self._database.read() as connection:
            state = self._newer_snapshot(log_end(connection, self._collection.key)) or self._state
            self._state = self._caught_up(connection, state)

    def search(self, query: NDArray[np.float32], allowed: Allowed | None, limit: int) -> dict[int, float]:
        """Cosines by chunk key, best first. Exact."""
        state = self._state
        mask = state.live if allowed is None else state.live[: len(allowed.mask)] & allowed.mask[: len(state.live)]
        bits = np.packbits(mask, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
        hits = []
        for part in state.parts:
            scores, keys = part.search(query[None], limit, params=faiss.SearchParameters(sel=selector))
            hits += [hit for hit in zip(keys[0].tolist(), scores[0].tolist(), strict=True) if hit[0] >= 0]
        return dict(sorted(hits, key=lambda hit: -hit[1])[:limit])

    def compact(self) -> None:
        """Writes a snapshot once enough has been added or removed, and deletes older ones."""
        with FileLock(self._folder / "vectors.lock"):
            self.follow()
            state = self._state
            tail = state.size - (state.parts[0].ntotal if state.saved else 0)
            current = state.saved
            if tail + state.size - state.live.sum() >= _TAIL_LIMIT:
                self._save(state)
                current = state.position
            for file in self._folder.glob("vectors-*"):
                if file.name != f"{self._prefix}{current}.faiss":
                    file.unlink()

    def _save(self, state: _State) -> None:
        merged = _empty(state.parts[0].d)
        for part in state.parts:
            keys = faiss.vector_to_array(part.id_map)
            for at in range(0, len(keys), _BATCH):
                some = keys[at : at + _BATCH]
                merged.add_with_ids(part.index.reconstruct_n(at, len(some))[state.live[some]], some[state.live[some]])
        unfinished = self._folder / f"{self._prefix}unfinished"
        try:
            with unfinished.open("wb") as file:
                faiss.write_index(merged, faiss.PyCallbackIOWriter(file.write))
            unfinished.replace(self._folder / f"{self._prefix}{state.position}.faiss")
        except (OSError, RuntimeError) as error:
            unfinished.unlink(missing_ok=True)
            raise StorageError(f"Cannot write the vector index in {self._folder}. Check the free space.") from error

    def _newer_snapshot(self, end: int) -> _State | None:
        files = {
            int(file.stem.removeprefix(self._prefix)): file for file in self._folder.glob(f"{self._prefix}*.faiss")
        }
        position = max((each for each in files if self._state.saved < each <= end), default=0)
        # One that is damaged, or was replaced a moment ago, costs only time: the database has the vectors.
        with contextlib.suppress(RuntimeError):
            if position:
                snapshot = faiss.read_index(str(files[position]), faiss.IO_FLAG_MMAP_IFC)
                return _State((snapshot,), Allowed(faiss.vector_to_array(snapshot.id_map)).mask, position, position)
        return None

    def _caught_up(self, connection: Connection, state: _State) -> _State:
        snapshot, tails = (state.parts[:1], state.parts[1:]) if state.saved else ((), state.parts)
        tail, live, position = None, state.live, state.position
        while changes := changes_after(connection, self._collection.key, position, "embedded", _BATCH):
            highest = max(changes.arrived + changes.removed)
            live = np.pad(live, (0, max(0, highest + 1 - len(live))))
            keys, vectors = read_vectors(
                connection, self._collection, [key for key in changes.arrived if not live[key]]
            )
            if len(keys):
                tail = tail or (faiss.clone_index(tails[0]) if tails else _empty(vectors.shape[1]))
                tail.add_with_ids(vectors, keys)
            live[keys], live[changes.removed], position = True, False, changes.position
        return _State((*snapshot, *((tail,) if tail else tails)), live, state.saved, position)


def _empty(dimensions: int) -> Any:
    """Half precision is what the database stores, so it loses nothing."""
    return faiss.index_factory(dimensions, "IDMap,SQfp16", faiss.METRIC_INNER_PRODUCT)
