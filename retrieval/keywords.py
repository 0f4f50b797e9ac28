"""BM25 (k1 1.2, b 0.75) over one collection, in a tantivy index that follows the change log."""

import shutil
from collections import Counter
from pathlib import Path

import tantivy
from filelock import FileLock, Timeout
from sqlalchemy import Connection
from tantivy import Occur, Query

from corpora.changes import Changes, changes_after, log_end
from corpora.passages import read_indexable
from groundwell.errors import StorageError
from groundwell.storage.database import Database
from groundwell.text.terms import ANALYSER, content_terms, terms
from retrieval.allowed import Allowed

_BATCH = 10_000
_MARKER = 0
"""The key of the one entry that is no chunk: it holds the log position, which so commits with the index."""
_LOOK_AHEAD = 4


class KeywordIndex:
    """Any number of processes may hold one; whichever has the file lock applies a batch and lets go."""

    def __init__(self, database: Database, collection: int, folder: Path) -> None:
        self._database = database
        self._collection = collection
        self._folder = folder / f"keywords-{ANALYSER}"
        self._lock = FileLock(f"{self._folder}.lock")
        self._index: tantivy.Index | None = None
        builder = tantivy.SchemaBuilder()
        builder.add_unsigned_field("key", indexed=True, fast=True)
        builder.add_unsigned_field("position", stored=True)
        builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
        self._schema = builder.build()

    def follow(self, *, wait: bool) -> bool:
        """Catches up with the log. False if it is left behind, because another holds the lock."""
        try:
            while self._is_behind():
                with self._lock.acquire(blocking=wait):
                    self._apply_batch()
        except Timeout:
            return False
        except (OSError, ValueError) as error:
            raise StorageError(
                f"Cannot write the keyword index in {self._folder}: {error}. Check the free space and permissions."
            ) from error
        return True

    def search(self, query: str, allowed: Allowed | None, limit: int) -> dict[int, float]:
        """Scores by chunk key, best first. The query is only ever terms, never syntax."""
        if self._index is None:
            return {}
        searcher = self._index.searcher()
        counts = Counter(content_terms(query) or terms(query))
        words = Query.boolean_query([(Occur.Should, self._term(*each)) for each in counts.items()])
        if allowed is None:
            return _top(searcher, words, limit)
        # A wide scope is cheaper to test on the best hits than to spell out, and gives the same result.
        best = _top(searcher, words, limit * _LOOK_AHEAD)
        kept = [hit for hit in best.items() if hit[0] in allowed]
        if len(kept) >= limit or len(best) < limit * _LOOK_AHEAD:
            return dict(kept[:limit])
        # A plain clause would add to the scores.
        scope = Query.const_score_query(Query.term_set_query(self._schema, "key", allowed.keys.tolist()), 0)
        return _top(searcher, Query.boolean_query([(Occur.Must, words), (Occur.Must, scope)]), limit)

    def _term(self, term: str, count: int) -> Query:
        query = Query.term_query(self._schema, "terms", term, index_option="freq")
        return query if count == 1 else Query.boost_query(query, count)

    def _is_behind(self) -> bool:
        position = self._position()
        with self._database.read() as connection:
            return (
                position is None
                or position > log_end(connection, self._collection)
                or bool(changes_after(connection, self._collection, position, "added", 1))
            )

    def _position(self) -> int | None:
        """Opens the newest commit. None if the index is missing or damaged."""
        try:
            index = self._index or tantivy.Index.open(str(self._folder))
            if self._index is None:
                index.config_reader("manual")
            index.reload()
            searcher = index.searcher()
            marker = searcher.search(Query.term_query(self._schema, "key", _MARKER), 1).hits
            position = int(searcher.doc(marker[0][1])["position"][0]) if marker else 0
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # Damage can make tantivy panic, which is no Exception and has no name to catch.
            self._index = None
            return None
        self._index = index
        return position

    def _apply_batch(self) -> None:
        position = self._position()
        with self._database.read() as connection:
            if self._index is None or position is None or position > log_end(connection, self._collection):
                shutil.rmtree(self._folder, ignore_errors=True)
                self._folder.mkdir(parents=True)
                self._index, position = tantivy.Index(self._schema, str(self._folder)), 0
                self._index.config_reader("manual")
            if changes := changes_after(connection, self._collection, position, "added", _BATCH):
                _write(self._index, connection, changes)


def _write(index: tantivy.Index, connection: Connection, changes: Changes) -> None:
    writer = index.writer(heap_size=64_000_000, num_threads=1)
    try:
        writer.delete_documents_by_query(Query.term_set_query(index.schema, "key", [_MARKER, *changes.removed]))
        for key, text in read_indexable(connection, changes.arrived):
            entry = tantivy.Document()
            entry.add_unsigned("key", key)
            entry.add_text("terms", " ".join(terms(text)))
            writer.add_document(entry)
        marker = tantivy.Document()
        marker.add_unsigned("key", _MARKER)
        marker.add_unsigned("position", changes.position)
        writer.add_document(marker)
        writer.commit()
    finally:
        writer.wait_merging_threads()


def _top(searcher: tantivy.Searcher, query: Query, limit: int) -> dict[int, float]:
    hits = searcher.search(query, limit, count=False).hits
    keys = searcher.fast_field_values("key", [address for _, address in hits])
    return {int(key): score for key, (score, _) in zip(keys, hits, strict=True) if key}
