"""Gives chunks their vectors. A text is embedded once for a tenant and encoder, wherever it stands."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, or_, select, true, update

from corpora.changes import log, release
from corpora.chunking import embedded_text
from corpora.collections import Collection, find_collection, revise
from groundwell.storage.database import Database
from groundwell.storage.tables import VECTOR, chunks, collections, documents, released, vectors
from inference.encoders import SentenceEncoder


def count_unembedded(connection: Connection, collection: Collection) -> int:
    return connection.scalar(select(func.count()).where(_unembedded(collection))) or 0


def unembedded_ranges(connection: Connection, collection: Collection, size: int) -> list[tuple[int, int]]:
    """The first and last key of each run of so many waiting chunks."""
    keys = connection.scalars(select(chunks.c.key).where(_unembedded(collection)).order_by(chunks.c.key))
    return [(run[0], run[-1]) for run in keys.partitions(size)]


def embed_some(
    database: Database,
    collection: Collection,
    encoder: SentenceEncoder,
    limit: int,
    which: ColumnElement[bool] | None = None,
) -> int:
    """Embeds up to `limit` waiting chunks, and returns how many."""
    with database.read() as connection:
        waiting = connection.execute(
            select(
                chunks.c.key,
                chunks.c.digest,
                documents.c.title,
                documents.c.title_is_name,
                chunks.c.headings,
                chunks.c.text,
            )
            .join_from(chunks, documents)
            .where(_unembedded(collection), true() if which is None else which)
            .limit(limit)
        ).all()
        texts = {
            row.digest: embedded_text("" if row.title_is_name else row.title, tuple(row.headings), row.text)
            for row in waiting
        }
        missing = _without_vector(connection, collection, list(texts))
    if not waiting:
        return 0
    # The longest go first, so that the cores finish together.
    missing.sort(key=lambda digest: -len(texts[digest]))
    made = dict(zip(missing, encoder.embed_passages([texts[each] for each in missing]), strict=True)) if missing else {}
    with database.write() as connection:
        if find_collection(connection, collection.tenant, collection.name).fingerprint != collection.fingerprint:
            return 0
        store_vectors(connection, collection, made, chunks.c.key.in_([row.key for row in waiting]))
    return len(waiting)


def store_vectors(
    connection: Connection, collection: Collection, made: dict[bytes, NDArray[np.float32]], done: ColumnElement[bool]
) -> None:
    """Stores vectors by the digest of their text, and marks the chunks that now have one."""
    owner = {"tenant": collection.tenant, "fingerprint": collection.fingerprint}
    wanted = made.keys() & connection.scalars(select(chunks.c.digest).where(done)).all()
    rows = [
        owner | {"digest": digest, "vector": made[digest].astype(VECTOR).tobytes()}
        for digest in _without_vector(connection, collection, list(wanted))
    ]
    if rows:
        connection.execute(insert(vectors), rows)
    release(connection, done & (chunks.c.embedded_by != ""))
    connection.execute(update(chunks).where(done).values(embedded_by=collection.fingerprint))
    log(connection, "embedded", done)
    revise(connection, collection.key)


class Embedded(NamedTuple):
    """Chunks, one to a row of each array. The vectors are in half precision, as they are stored."""

    keys: NDArray[np.int64]
    documents: NDArray[np.int64]
    english: NDArray[np.bool_]
    vectors: NDArray[np.float16]


def read_vectors(connection: Connection, collection: Collection, keys: Sequence[int]) -> Embedded | None:
    """Those of the chunks that have a vector from the collection's encoder, if any has."""
    rows = connection.execute(
        select(chunks.c.key, chunks.c.document, chunks.c.language == "en", vectors.c.vector).where(
            chunks.c.key.in_(keys), vectors.c.digest == chunks.c.digest, _owned_by(collection)
        )
    ).all()
    if not rows:
        return None
    found, owners, english, stored = zip(*rows, strict=True)
    flat = np.frombuffer(b"".join(stored), dtype=VECTOR)
    return Embedded(np.array(found), np.array(owners), np.array(english), flat.reshape(len(rows), -1))


def drop_unused_vectors(connection: Connection, tenant: str) -> None:
    """A vector tells of its text, so it goes when the text or the encoder does."""
    in_use = exists().where(
        chunks.c.digest == vectors.c.digest,
        collections.c.key == chunks.c.collection,
        collections.c.tenant == tenant,
        or_(collections.c.fingerprint == vectors.c.fingerprint, chunks.c.embedded_by == vectors.c.fingerprint),
    )
    doubtful = vectors.c.digest.in_(select(released.c.digest).where(released.c.tenant == tenant))
    connection.execute(delete(vectors).where(vectors.c.tenant == tenant, doubtful, ~in_use))
    connection.execute(delete(released).where(released.c.tenant == tenant))


def _unembedded(collection: Collection) -> ColumnElement[bool]:
    here = chunks.c.collection == collection.key
    if collection.fingerprint is None:
        return here
    # Two ranges of the index, where "!=" would read all of it.
    by, current = chunks.c.embedded_by, collection.fingerprint
    return or_(here & (by < current), here & (by > current))


def _owned_by(collection: Collection) -> ColumnElement[bool]:
    return (vectors.c.tenant == collection.tenant) & (vectors.c.fingerprint == collection.fingerprint)


def _without_vector(connection: Connection, collection: Collection, digests: list[bytes]) -> list[bytes]:
    stored = select(vectors.c.digest).where(vectors.c.digest.in_(digests), _owned_by(collection))
    known = set(connection.scalars(stored))
    return [digest for digest in digests if digest not in known]
