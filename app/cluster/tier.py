"""Connects a process to the cluster."""

from contextlib import AbstractAsyncContextManager

from app.cluster import stops
from app.cluster.queue import PostgresQueue
from app.tier import Stop, Tier
from corpora.collections import Collection
from groundwell.errors import OutageError
from groundwell.storage.cluster import ClusterOptions
from groundwell.storage.postgresql import PostgresDatabase
from retrieval.cluster import vectors
from retrieval.cluster.indexes import ClusterIndexes
from retrieval.cluster.opensearch import Nodes


class ClusterTier(Tier):
    database: PostgresDatabase
    queue: PostgresQueue

    def __init__(self, options: ClusterOptions, hash_width: int) -> None:
        self.database = PostgresDatabase(options.postgresql.get_secret_value())
        vectors.prepare(self.database)
        self.queue = PostgresQueue(self.database, options.upkeep_seconds)
        self._nodes = Nodes(options)
        self._hash_width = hash_width

    def indexes(self, collection: Collection) -> ClusterIndexes:
        return ClusterIndexes(self.database, self._nodes, self._hash_width, collection)

    async def stop_elsewhere(self, mark: str) -> bool:
        return await stops.call(self.database.conninfo, mark)

    def hearing_stops(self, stop_here: Stop) -> AbstractAsyncContextManager[None]:
        return stops.hearing(self.database.conninfo, stop_here)

    def check(self) -> str:
        health = self._nodes.read("GET", "/_cluster/health", cluster_manager_timeout="2s")
        if health["status"] == "red":
            raise OutageError("OpenSearch is red: some shards have no copy.")
        workers, waiting = self.queue.load()
        if waiting and not workers:
            raise OutageError("Jobs are waiting, and no worker is running. Start one: groundwell worker.")
        return f"OpenSearch is {health['status']}; nodes: {health['number_of_nodes']}, workers: {workers}"

    def close(self) -> None:
        self._nodes.close()
        super().close()
