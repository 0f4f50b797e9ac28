"""txtai, hybrid, with the text stored."""

from pathlib import Path

import numpy as np
from txtai import Embeddings

from evals.peers import Search, Vectors


def index(passages: dict[str, str], encoder: str, folder: Path, vectors: Vectors, *, exact: bool) -> None:
    faiss = {"components": "IDMap,Flat"} if exact else {}
    embeddings = Embeddings(path=encoder, hybrid=True, content=True, gpu=False, faiss=faiss)
    if vectors is not None:
        # It takes ready vectors only from a function that would then have to embed the queries too.
        given = dict(zip(passages.values(), vectors, strict=True))
        embeddings.model.encode = lambda texts, *_: np.array([given[text] for text in texts])
    # In order of length, which spares it padding.
    embeddings.index(sorted(passages.items(), key=lambda each: len(each[1])))
    embeddings.save(str(folder / "index"))


def nearest(queries: list[str], encoder: str, folder: Path, limit: int) -> list[list[str]]:
    embeddings = Embeddings().load(str(folder / "index"))
    return [[hit["id"] for hit in hits] for hits in embeddings.batchsearch(queries, limit, weights=1.0)]


def searchers(encoder: str, folder: Path, limit: int) -> dict[str, Search]:
    embeddings = Embeddings().load(str(folder / "index"))
    return {"normalised score": lambda query: [hit["id"] for hit in embeddings.search(query, limit)]}
