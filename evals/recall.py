"""How much of the exact nearest ten the vector index finds, with and without filters."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rich.console import Console
from rich.table import Table
from sqlalchemy import func, select

from app.replies import SearchResult
from app.requests import SearchRequest
from app.service import Service
from corpora import store
from corpora.collections import find_collection
from corpora.embedding import read_vectors
from evals.latency import median_and_p95, time_each
from evals.stock import LOTS
from groundwell import Principal
from groundwell.storage.database import batched
from groundwell.storage.tables import chunks, documents

_FILTERS = (("lot", 1), ("lot", 0.1), ("shelf", 0.1), ("lot", 0.01), ("lot", 0.0001))
_ROUNDING = 1e-5


@dataclass(frozen=True, slots=True)
class Recall:
    """The times are the default mode's under the same filter. The first search has to resolve the filter."""

    state: str
    filter: str
    kept: int
    recall: float
    first_ms: float
    median_ms: float
    p95_ms: float


def measure_recall(service: Service, state: str, queries: list[str]) -> Iterator[Recall]:
    """The exact answer is computed from the database, with neither the index nor the search's filter."""
    with service.database.read() as connection:
        collection = find_collection(connection, Principal().tenant, "default")
        encoder = service.models.encoder(collection.encoder or "")
        asked = np.array([encoder.embed_query(query) for query in queries])
        metadata = connection.execute(
            select(*documents.c["key", "metadata"]).filter_by(collection=collection.key)
        ).all()
        batches = batched(connection.scalars(select(chunks.c.key).filter_by(collection=collection.key)).all(), 10_000)
        scored = [
            (
                rows.keys,
                rows.documents,
                rows.vectors.astype("f4") @ asked.T,
            )
            for batch in batches
            if (rows := read_vectors(connection, collection, batch))
        ]
    keys, owners, cosines = map(np.concatenate, zip(*scored, strict=True))
    with asyncio.Runner() as runner:
        for name, share in _FILTERS:
            kept = np.isin(owners, [key for key, labels in metadata if labels[name] < share * LOTS])
            scope = {name: {"lt": share * LOTS}} if share < 1 else None

            def search(query: str, scope: object = scope, **options: object) -> SearchResult:
                request = SearchRequest.of(query=query, filter=scope, rewrite=False, **options)
                return runner.run(service.search(request, Principal()))

            started = time.perf_counter()
            search("ready")
            first = round((time.perf_counter() - started) * 1000)
            median, p95 = median_and_p95(time_each(search, queries))
            found = wanted = 0
            for query, exact in zip(queries, cosines.T, strict=True):
                best = np.sort(exact[kept])[-10:]
                # A hit that ties with the tenth is as right as the tenth.
                right = set(keys[kept & (exact >= best.min(initial=1) - _ROUNDING)].tolist())
                found += sum(
                    int(hit.chunk_id) in right for hit in search(query, mode="embedding", diversify=False).hits
                )
                wanted += len(best)
            if wanted:
                yield Recall(
                    state,
                    f"{share:.2%} by {name}" if scope else "none",
                    int(kept.sum()),
                    round(found / wanted, 4),
                    first,
                    median,
                    p95,
                )


def document_keys(service: Service) -> list[int]:
    with service.database.read() as connection:
        return list(connection.scalars(select(documents.c.key)))


def remove(service: Service, keys: list[int]) -> int:
    """Returns how many passages went with these documents."""
    held = select(func.count()).select_from(chunks)
    with service.database.write() as connection:
        before = connection.execute(held).scalar_one()
        store.remove(connection, find_collection(connection, Principal().tenant, "default").key, keys)
        return before - connection.execute(held).scalar_one()


def print_recalls(recalls: list[Recall]) -> None:
    table = Table("Collection", "Filter", "Passages kept", "Recall@10", "First ms", "Median ms", "p95 ms", box=None)
    for each in recalls:
        table.add_row(
            each.state,
            each.filter,
            f"{each.kept:,}",
            *map(str, (each.recall, each.first_ms, each.median_ms, each.p95_ms)),
        )
    Console().print(table)
