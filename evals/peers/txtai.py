"""txtai, hybrid, with the text stored and an exact vector index."""

from pathlib import Path

from txtai import Embeddings


def index(passages: dict[str, str], encoder: str, folder: Path) -> None:
    embeddings = Embeddings(path=encoder, hybrid=True, content=True, gpu=False, faiss={"components": "IDMap,Flat"})
    # In order of length, which spares it padding.
    embeddings.index(sorted(passages.items(), key=lambda each: len(each[1])))
    embeddings.save(str(folder / "index"))


def nearest(queries: list[str], encoder: str, folder: Path, limit: int) -> list[list[str]]:
    embeddings = Embeddings().load(str(folder / "index"))
    return [[hit["id"] for hit in hits] for hits in embeddings.batchsearch(queries, limit, weights=1.0)]
