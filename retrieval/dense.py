"""An encoder's vectors. Few are scanned exactly; many are shortlisted by short codes, and then scored exactly."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from corpora.embedding import Embedded
from retrieval.allowed import KeySet
from retrieval.vectors import best, load_arrays, save_arrays

CODED_FROM = 10_000
_NARROW = 1000
"""A scope of so few chunks is quicker to score exactly than to look for among the codes."""
_SHORTLIST, _FILTERED_SHORTLIST = 3, 12
"""A filter may leave only chunks far from the query, whose distances differ too little for the codes to tell."""
_DIMENSIONS_PER_CODE = 4
_TRAINING_SAMPLE = 10_000
_BATCH = 20_000


class DensePart:
    def __init__(self, rows: Embedded, codes: Any = None) -> None:
        self.rows = rows
        self._codes = codes

    @property
    def keys(self) -> NDArray[np.int64]:
        return self.rows.keys

    def nearest(
        self, query: NDArray[np.float32], among: KeySet | None, limit: int
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        if among is not None and len(among) <= _NARROW:
            keys = among.keys
        elif self._codes is not None:
            filtered = among is not None and 2 * len(among) < len(self.keys)
            keys = _shortlist(self._codes, query, among, limit * (_FILTERED_SHORTLIST if filtered else _SHORTLIST))
        else:
            kept = slice(None) if among is None else among.holds(self.keys)
            return best(self.keys[kept], np.vecdot(self._widened, query)[kept], limit)
        found = self.of(keys)
        return best(found.keys, np.vecdot(found.vectors.astype(np.float32), query), limit)

    def of(self, keys: NDArray[np.int64]) -> Embedded:
        """The rows of those chunks that it holds."""
        order, ordered = self._by_key
        at = np.searchsorted(ordered, keys)
        inside = at < len(ordered)
        rows = order[at[inside][ordered[at[inside]] == keys[inside]]]
        return Embedded._make(column[rows] for column in self.rows)

    @classmethod
    def joined(cls, parts: Sequence[Self], live: KeySet) -> Self:
        kept = [(part.rows, live.holds(part.keys)) for part in parts]
        return cls(stacked([Embedded._make(column[mask] for column in rows) for rows, mask in kept]))

    def save(self, folder: Path) -> None:
        save_arrays(folder, **self.rows._asdict())
        if len(self.keys) >= CODED_FROM and self.rows.vectors.shape[1] % _DIMENSIONS_PER_CODE == 0:
            (folder / "codes.faiss").write_bytes(_encode(self.rows))

    @classmethod
    def load(cls, folder: Path) -> Self:
        file = folder / "codes.faiss"
        return cls(Embedded._make(load_arrays(folder, *Embedded._fields)), _read(file) if file.exists() else None)

    @cached_property
    def _widened(self) -> NDArray[np.float32]:
        return self.rows.vectors.astype(np.float32)

    @cached_property
    def _by_key(self) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        order = np.argsort(self.keys, kind="stable")
        return order, self.keys[order]


def stacked(parts: Sequence[Embedded]) -> Embedded:
    return parts[0] if len(parts) == 1 else Embedded._make(map(np.concatenate, zip(*parts, strict=True)))


# Each of these imports faiss itself, which takes longer than a whole search of a small collection.


def _encode(rows: Embedded) -> bytes:
    """Four bits for every four dimensions, learnt anew for each snapshot, so that they never go out of date.

    Every code is scanned: unlike a graph or partitions, that finds as much under any filter. Distance ranks unit
    vectors as the cosine does, and is not misled by the direction that all of an encoder's vectors share.
    """
    import faiss

    count, dimensions = rows.vectors.shape
    codes = faiss.index_factory(dimensions, f"IDMap,PQ{dimensions // _DIMENSIONS_PER_CODE}x4fs", faiss.METRIC_L2)
    codes.train(rows.vectors[:: count // _TRAINING_SAMPLE or 1].astype(np.float32))
    for at in range(0, count, _BATCH):
        codes.add_with_ids(rows.vectors[at : at + _BATCH].astype(np.float32), rows.keys[at : at + _BATCH])
    return bytes(faiss.serialize_index(codes))


def _read(file: Path) -> Any:
    import faiss

    return faiss.read_index(str(file))


def _shortlist(codes: Any, query: NDArray[np.float32], among: KeySet | None, size: int) -> NDArray[np.int64]:
    import faiss

    faiss.omp_set_num_threads(1)  # For this thread. Others would spin while the encoder needs the cores.
    parameters = None
    if among is not None:
        bits = np.packbits(among.mask, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
        parameters = faiss.SearchParameters(sel=selector)
    keys: NDArray[np.int64] = codes.search(query[None], size, params=parameters)[1][0]
    return keys[keys >= 0]
