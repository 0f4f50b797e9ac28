"""The chunks in a scope, kept up to date from the change log."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import Connection

from corpora.changes import changes_after, log_end
from corpora.collections import Collection
from corpora.scope import Scope
from groundwell.storage.database import Database

_SCOPES_KEPT = 64
_MOST_STRETCHES = 32
_MOST_TO_FOLLOW = 10_000


class KeySet:
    """An immutable set of chunk keys, as the mask that the indexes take."""

    def __init__(self, mask: NDArray[np.bool_] | None = None) -> None:
        self.mask = np.zeros(0, dtype=np.bool_) if mask is None else mask

    def __len__(self) -> int:
        return self._size

    def __and__(self, other: "KeySet") -> "KeySet":
        return KeySet(self.mask[: len(other.mask)] & other.mask[: len(self.mask)])

    @cached_property
    def _size(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def keys(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.mask)

    @cached_property
    def stretches(self) -> list[tuple[int, int]]:
        """A few runs of keys that hold them all, each by its first and last. A folder's chunks mostly lie together."""
        keys = self.keys
        gaps = np.flatnonzero(np.diff(keys) > len(self.mask) // _MOST_STRETCHES + 1)
        return list(zip(keys[np.r_[0, gaps + 1]].tolist(), keys[np.r_[gaps, -1]].tolist(), strict=True))

    def holds(self, keys: ArrayLike) -> NDArray[np.bool_]:
        wanted = np.asarray(keys, dtype=np.int64)
        held = wanted < len(self.mask)
        held[held] = self.mask[wanted[held]]
        return held

    def changed(self, added: ArrayLike = (), removed: ArrayLike = ()) -> "KeySet":
        """A key that is in both is added."""
        coming, going = np.asarray(added, dtype=np.int64), np.asarray(removed, dtype=np.int64)
        mask = np.pad(self.mask, (0, max(0, int(coming.max(initial=-1)) + 1 - len(self.mask))))
        mask[going[going < len(mask)]] = False
        mask[coming] = True
        return KeySet(mask)


class _Known(NamedTuple):
    revision: int
    position: int
    keys: KeySet | None


@dataclass(slots=True)
class _Kept:
    known: _Known | None = None
    catching_up: threading.Lock = field(default_factory=threading.Lock)


class Scopes:
    """For the scopes last used on one collection. A write costs each of them only the chunks that it touched, once."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: Callable[[Scope], _Kept] = lru_cache(_SCOPES_KEPT)(lambda _: _Kept())

    def allowed(self, scope: Scope, collection: Collection) -> KeySet | None:
        """None stands for every chunk."""
        with (kept := self._kept(scope)).catching_up:
            if kept.known is None or kept.known.revision < collection.revision:
                with self._database.read() as connection:
                    keys = _caught_up(connection, scope, collection.key, kept.known)
                    kept.known = _Known(collection.revision, log_end(connection, collection.key), keys)
            return kept.known.keys


def _caught_up(connection: Connection, scope: Scope, collection: int, known: _Known | None) -> KeySet | None:
    if known:
        changes = changes_after(connection, collection, known.position, ("added", "relabelled"), _MOST_TO_FOLLOW)
        if changes is None:
            return known.keys
        if len(touched := changes.arrived + changes.removed) < _MOST_TO_FOLLOW:
            admitted = scope.admitted(connection, changes.arrived)
            if known.keys is not None:
                return known.keys.changed(admitted, touched)
            if len(admitted) == len(set(changes.arrived) - set(changes.removed)):
                return None
    keys = scope.chunk_keys(connection, collection)
    return None if keys is None else KeySet().changed(keys)
