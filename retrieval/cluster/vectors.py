"""A collection's vectors on pgvector: a table of its own in half precision, with an HNSW index once it is large."""

import hashlib
import time
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    MetaData,
    Select,
    Table,
    Text,
    bindparam,
    delete,
    exists,
    func,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from corpora.changes import Changes
from corpora.collections import Collection
from corpora.embedding import read_vectors
from corpora.scope import Scope
from groundwell.storage.postgresql import PostgresDatabase
from groundwell.storage.tables import chunks, collections, documents
from retrieval.cluster.follower import Follower, SupersededError
from retrieval.fusion import Ranking, ranked

SCHEMA = "groundwell_vectors"
GRAPH_FROM = 10_000
"""Fewer chunks than this, in a collection or in a scope, are scanned exactly."""
_WIDEST_FOR_A_GRAPH = 4000
_SIZE_KEPT_SECONDS = 60
_WALK = (
    "SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 100; "
    "SET LOCAL hnsw.scan_mem_multiplier = 8; SET LOCAL enable_sort = off"
)

_tables = Table(
    "tables",
    MetaData(SCHEMA),
    Column("name", Text, primary_key=True),
    Column("collection", Text, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("held", BigInteger, nullable=False),
    Column("dimensions", BigInteger),
    Column("has_graph", Boolean, nullable=False),
)


def prepare(database: PostgresDatabase) -> None:
    with database.read() as connection:
        if connection.scalar(select(func.to_regclass(_tables.fullname))):
            return
    with database.write() as connection:
        connection.exec_driver_sql(f"CREATE EXTENSION IF NOT EXISTS vector; CREATE SCHEMA IF NOT EXISTS {SCHEMA}")
        _tables.create(connection, checkfirst=True)


class PgVectors(Follower):
    def __init__(self, database: PostgresDatabase, collection: Collection) -> None:
        encoder = hashlib.blake2b(str(collection.fingerprint).encode(), digest_size=6).hexdigest()
        super().__init__(database, collection, f"v{collection.uuid}_{encoder}", "embedded")
        columns = Column("chunk", BigInteger), Column("document", BigInteger), Column("vector", HALFVEC)
        self._table = Table(self.name, MetaData(SCHEMA), *columns)
        self._ours = _tables.c.name == self.name
        self._state = select(_tables).where(self._ours)
        self._is_narrow = lru_cache(256)(self._count_scope)
        self._queries = lru_cache(256)(self._query)

    def held(self) -> int:
        with self._database.read() as connection:
            return connection.scalar(select(_tables.c.held).where(self._ours)) or 0

    def nearest(self, scope: Scope, query: NDArray[np.float32], limit: int) -> Ranking:
        """The graph is walked until enough chunks are in scope. If that gives up, or few are, they are scanned."""
        asked = {"query": query, "limit": limit}
        with self._database.read() as connection:
            state = connection.execute(self._state).first()
        if state is None or not state.held:
            return {}
        # Either way is right, so the scope's size need not be fresh.
        if state.has_graph and not self._is_narrow(scope, time.monotonic() // _SIZE_KEPT_SECONDS):
            with self._database.read() as connection:
                connection.exec_driver_sql(_WALK)
                if len(found := connection.execute(self._queries(scope, True), asked).all()) == limit:
                    return ranked((key, -distance) for key, distance in found)
        with self._database.read() as connection:
            return ranked((key, -distance) for key, distance in connection.execute(self._queries(scope, False), asked))

    def follow(self) -> None:
        """A graph is built after the rows, which is several times quicker than adding each to it."""
        super().follow()
        wanted = self._state.where(
            ~_tables.c.has_graph, _tables.c.held >= GRAPH_FROM, _tables.c.dimensions <= _WIDEST_FOR_A_GRAPH
        )
        with self._database.read() as connection:
            if not connection.execute(wanted).first():
                return
        with self._database.lock(self.name, wait=True), self._database.write_apart() as connection:
            connection.exec_driver_sql(
                f"CREATE INDEX IF NOT EXISTS {self.name}_graph ON {self._table.fullname} "
                f"USING hnsw (vector halfvec_ip_ops) WITH (ef_construction = 100); ANALYZE {self._table.fullname}"
            )
            connection.execute(update(_tables).where(self._ours).values(has_graph=True))

    def drop(self) -> None:
        with self._database.write_apart() as connection:
            self._drop(connection)

    def _drop(self, connection: Connection) -> None:
        """Whichever encoder's vectors the collection has."""
        theirs = delete(_tables).where(_tables.c.collection == self._collection.uuid).returning(_tables.c.name)
        for name in connection.scalars(theirs).all():
            connection.exec_driver_sql(f"DROP TABLE IF EXISTS {SCHEMA}.{name}")

    def _query(self, scope: Scope, walks: bool) -> Select[Any, Any]:
        table = self._table
        distance = table.c.vector.max_inner_product(bindparam("query", type_=HALFVEC))
        theirs, found = documents.c.key == table.c.document, select(table.c.chunk, distance.label("distance"))
        if walks:
            # As a value the test is made on each chunk that is met. As a join, the whole scope would be, for each.
            found = found.where(select(scope.admits()).where(theirs).correlate(table).scalar_subquery())
            return found.order_by("distance").limit(bindparam("limit"))
        # An order that is not the operator's own keeps the planner off the graph.
        return found.where(exists().where(theirs, scope.admits())).order_by(distance + 0).limit(bindparam("limit"))

    def _count_scope(self, scope: Scope, _: float) -> bool:
        here = documents.c.collection == self._collection.key
        first = select(chunks.c.key).join(documents).where(here, scope.admits()).limit(GRAPH_FROM)
        with self._database.read() as connection:
            return connection.execute(select(func.count()).select_from(first.subquery())).scalar_one() < GRAPH_FROM

    def _position(self) -> int:
        with self._database.read() as connection:
            return connection.scalar(select(_tables.c.position).where(self._ours)) or 0

    def _apply(self, changes: Changes, *, afresh: bool) -> None:
        table, collection = self._table, self._collection
        with self._database.write_apart() as connection:
            now = select(collections.c.fingerprint).where(collections.c.key == collection.key)
            if connection.scalar(now) != collection.fingerprint:
                raise SupersededError
            if afresh:
                self._drop(connection)
                empty = {"collection": collection.uuid, "position": 0, "held": 0, "has_graph": False}
                connection.execute(insert(_tables), empty | {"name": self.name})
            state, gained = connection.execute(self._state.with_for_update()).one(), 0
            dimensions = state.dimensions
            if rows := read_vectors(connection, collection, changes.arrived):
                if dimensions is None:
                    self._create(connection, dimensions := rows.vectors.shape[1])
                new = zip(rows.keys.tolist(), rows.documents.tolist(), rows.vectors, strict=True)
                adding = insert(table).on_conflict_do_nothing().returning(table.c.chunk)
                gained = len(
                    connection.execute(adding, [dict(zip(table.c.keys(), row, strict=True)) for row in new]).all()
                )
            if dimensions:
                gained -= connection.execute(delete(table).where(table.c.chunk.in_(changes.removed))).rowcount
            news = {"position": changes.position, "held": state.held + gained, "dimensions": dimensions}
            connection.execute(update(_tables).where(self._ours).values(news))

    def _create(self, connection: Connection, dimensions: int) -> None:
        storage = "PLAIN" if dimensions <= _WIDEST_FOR_A_GRAPH else "EXTERNAL"
        connection.exec_driver_sql(
            f"CREATE TABLE {self._table.fullname} (chunk bigint PRIMARY KEY, document bigint NOT NULL, "
            f"vector halfvec({dimensions}) STORAGE {storage} NOT NULL); "
            f"CREATE INDEX ON {self._table.fullname} (document)"
        )
