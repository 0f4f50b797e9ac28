"""Hashed term counts, as a sparse matrix that has a row for each chunk."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sqlalchemy import Connection

from corpora.passages import read_indexable
from groundwell.text.hashing import hashed
from retrieval.allowed import KeySet
from retrieval.analysis import fields_of, telling
from retrieval.vectors import best, load_arrays, save_arrays


class HashedPart:
    def __init__(self, keys: NDArray[np.int64], counts: Any) -> None:
        self.keys = keys
        self._counts = counts.tocsc()

    @classmethod
    def read(cls, width: int, connection: Connection, keys: list[int]) -> Self | None:
        chunks = list(read_indexable(connection, keys))
        texts = (telling(fields_of(each)["terms"]) for each in chunks)
        return cls(np.array([each.key for each in chunks]), hashed(texts, width)) if chunks else None

    def nearest(
        self, query: list[str], among: KeySet | None, limit: int
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """Only chunks that share a dimension with the query's terms."""
        asked = hashed([telling(query)], self._counts.shape[1])
        cosines = self._counts[:, asked.indices] @ asked.data
        rows = np.flatnonzero(cosines)
        rows = rows if among is None else rows[among.holds(self.keys[rows])]
        return best(self.keys[rows], cosines[rows], limit)

    @classmethod
    def joined(cls, parts: Sequence[Self], live: KeySet) -> Self:
        keys = np.concatenate([part.keys for part in parts])
        kept = live.holds(keys)
        return cls(keys[kept], sparse.vstack([part._counts for part in parts], format="csr")[kept])

    def save(self, folder: Path) -> None:
        save_arrays(
            folder, keys=self.keys, counts=self._counts.data, rows=self._counts.indices, starts=self._counts.indptr
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        keys, counts, rows, starts = load_arrays(folder, "keys", "counts", "rows", "starts")
        return cls(keys, sparse.csc_array((counts, rows, starts), shape=(len(keys), len(starts) - 1)))
