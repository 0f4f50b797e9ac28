"""A collection's keywords and hashed counts on OpenSearch. It is given terms, and never text or who may read it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from pydantic_core import to_json
from sqlalchemy import select

from corpora.changes import Changes, stamp_at
from corpora.collections import Collection
from corpora.passages import read_indexable
from groundwell.storage.postgresql import PostgresDatabase
from groundwell.storage.tables import chunks
from groundwell.text.hashing import hashed
from groundwell.text.terms import ANALYSER, Spellings
from retrieval.analysis import clauses, fields_of, spelling_weights, telling
from retrieval.cluster.follower import Follower
from retrieval.cluster.opensearch import MissingError, Nodes, refusal
from retrieval.fusion import Ranking

Query = dict[str, Any]
_BM25_SCALE = 2.2
"""Lucene leaves out BM25's constant factor, k1 + 1, which the default mode's weighing counts on."""
_MOST_CLAUSES = 1000
_SERVER_WAITS = "5s"
_TERMS = {"type": "text", "analyzer": "whitespace", "index_options": "freqs"}
_MAPPINGS = {
    "dynamic": False,
    "_source": {"includes": ["position", "stamp"]},
    "properties": {
        "key": {"type": "long", "index": False},
        "document": {"type": "long"},
        "terms": _TERMS,
        "place": _TERMS,
        "hashed": {"type": "rank_features"},
    },
}


class OpenSearchKeywords(Follower):
    """Written only through an alias, since a write to a missing index would make one without these mappings."""

    def __init__(self, database: PostgresDatabase, nodes: Nodes, collection: Collection, hash_width: int) -> None:
        self._family = f"{nodes.options.index_prefix}-{collection.uuid}"
        super().__init__(database, collection, f"{self._family}-{ANALYSER}-{hash_width}", "added")
        self._nodes = nodes
        self._hash_width = hash_width

    def bm25(self, terms: Sequence[Spellings], place_weight: float) -> list[Query]:
        """A clause for each term."""
        frequencies, count = self._frequencies({term for each in terms if len(each) > 1 for term in each})
        weighted = clauses(
            terms, lambda each: spelling_weights(each, lambda term: frequencies.get(term, 0), count), place_weight
        )
        return [{"term": {name: {"value": term, "boost": weight * _BM25_SCALE}}} for name, term, weight in weighted]

    def cosine(self, terms: list[str]) -> list[Query]:
        """A clause for each dimension. OpenSearch keeps nine bits of a chunk's value in it."""
        (asked,) = self._hashed([telling(terms)])
        return [{"rank_feature": {"field": f"hashed.{at}", "linear": {}, "boost": each}} for at, each in asked.items()]

    def pages(self, summed: list[Query], documents: list[int] | None, sizes: Iterator[int]) -> Iterator[Ranking]:
        """The chunks that match any clause, the best first. A page that is not full is the last."""
        among = [] if documents is None else [{"terms": {"document": documents}}]
        body: Query = {
            "query": {"bool": {"should": summed[:_MOST_CLAUSES], "minimum_should_match": 1, "filter": among}},
            "sort": ["_score", "key"],
            "stored_fields": "_none_",
            "track_total_hits": False,
        }
        for size in sizes:
            found = self._search(body | {"size": size}, "hits.hits.sort").get("hits", {}).get("hits", [])
            yield {key: score for score, key in (hit["sort"] for hit in found)}
            if len(found) < size:
                return
            body["search_after"] = found[-1]["sort"]

    def expunge(self) -> None:
        """Starts the merge that takes deleted chunks' terms out of its files."""
        with suppress(MissingError):
            self._nodes.write(
                "POST", f"/{self.name}/_forcemerge", only_expunge_deletes="true", wait_for_completion="false"
            )

    def drop(self) -> None:
        self._drop(f"{self._family}-*")

    def _drop(self, pattern: str) -> None:
        for index in self._nodes.read("GET", f"/{pattern}/_alias"):
            self._nodes.write("DELETE", f"/{index}", cluster_manager_timeout=_SERVER_WAITS)

    def _search(self, body: Query, wanted: str) -> Any:
        """Terms are weighed over all shards, and a missing shard is an error rather than a short list."""
        options = {"search_type": "dfs_query_then_fetch", "allow_partial_search_results": "false"}
        return self._nodes.read("POST", f"/{self.name}/_search", body, filter_path=wanted, **options)

    def _frequencies(self, terms: set[str]) -> tuple[dict[str, int], int]:
        """And the number of chunks."""
        if not terms:
            return {}, 0
        asked = sorted(terms)[:_MOST_CLAUSES]
        counted = [*({"term": {"terms": term}} for term in asked), {"match_all": {}}]
        lines = [line for each in counted for line in ({}, {"query": each, "size": 0, "track_total_hits": True})]
        replies = self._nodes.read("POST", f"/{self.name}/_msearch", _as_lines(lines))["responses"]
        if failed := next((each for each in replies if "error" in each), None):
            raise refusal(failed["status"], str(failed["error"]))
        *frequencies, count = (each["hits"]["total"]["value"] for each in replies)
        return dict(zip(asked, frequencies, strict=True)), count

    def _hashed(self, texts: list[list[str]]) -> list[dict[str, float]]:
        rows = hashed(texts, self._hash_width)
        dimensions, values, ends = list(map(str, rows.indices.tolist())), rows.data.tolist(), rows.indptr.tolist()
        return [dict(zip(dimensions[start:end], values[start:end], strict=True)) for start, end in pairwise(ends)]

    def _position(self) -> int:
        try:
            marker = self._nodes.read("GET", f"/{self.name}/_doc/position")["_source"]
        except MissingError:
            return 0
        with self._database.read() as connection:
            return int(marker["position"]) if marker["stamp"] == stamp_at(connection, marker["position"]) else 0

    def _apply(self, changes: Changes, *, afresh: bool) -> None:
        if afresh:
            self._create()
        with self._database.read() as connection:
            fields = {chunk.key: fields_of(chunk) for chunk in read_indexable(connection, changes.arrived)}
            owners = dict(
                connection.execute(select(chunks.c.key, chunks.c.document).where(chunks.c.key.in_(fields))).all()
            )
            marker = {"position": changes.position, "stamp": stamp_at(connection, changes.position)}
        lines: list[Query] = [{"delete": {"_id": key}} for key in changes.removed]
        counts = self._hashed([telling(each["terms"]) for each in fields.values()]) if fields else []
        for (key, each), row in zip(fields.items(), counts, strict=True):
            entry = {name: " ".join(terms) for name, terms in each.items()}
            lines += [{"index": {"_id": key}}, entry | {"key": key, "document": owners[key], "hashed": row}]
        self._bulk(lines, refresh="true")
        self._bulk([{"index": {"_id": "position"}}, marker], refresh="false")

    def _bulk(self, lines: list[Query], refresh: str) -> None:
        if not lines:
            return
        options = {
            "require_alias": "true",
            "timeout": _SERVER_WAITS,
            "filter_path": "errors,items.*.status,items.*.error.type",
        }
        reply = self._nodes.write("POST", f"/{self.name}/_bulk", _as_lines(lines), refresh=refresh, **options)
        if reply["errors"]:
            failed = next(each for item in reply["items"] for each in item.values() if "error" in each)
            raise refusal(failed["status"], failed["error"]["type"])

    def _create(self) -> None:
        """The index of another release's analysis is left, since its replicas may still be serving."""
        self._drop(f"{self.name}-*")
        options = self._nodes.options
        settings = {
            "number_of_shards": options.shards,
            "auto_expand_replicas": f"0-{options.replicas}",
            "similarity.default": {"type": "BM25", "k1": 1.2, "b": 0.75},
            "merge.policy.expunge_deletes_allowed": 0,
        }
        index = {"settings": settings, "mappings": _MAPPINGS, "aliases": {self.name: {}}}
        self._nodes.write("PUT", f"/{self.name}-index", index, cluster_manager_timeout=_SERVER_WAITS)


def _as_lines(lines: list[Query]) -> bytes:
    return b"\n".join([*map(to_json, lines), b""])
