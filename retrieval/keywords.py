"""BM25 (k1 1.2, b 0.75) over one collection, in a tantivy index that follows the change log."""

import shutil
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import compress, islice
from pathlib import Path

import tantivy
from filelock import FileLock, Timeout
from sqlalchemy import Connection
from tantivy import FieldType, Occur, Query

from corpora.changes import Changes, changes_after, stamp_at
from corpora.passages import read_indexable
from groundwell.errors import StorageError
from groundwell.storage.database import Database
from groundwell.text.terms import ANALYSER, Spellings
from retrieval.allowed import KeySet
from retrieval.analysis import clauses, fields_of, spelling_weights
from retrieval.fusion import Ranking, ranked

_MARKER = 0
"""The key of the one entry that is no chunk: it holds the log position, which so commits with the index."""
_LOOK_FURTHER = 8
_TERMS_KEPT = 10_000


class KeywordIndex:
    """Any number of processes may hold one; whichever has the file lock applies a batch and lets go."""

    def __init__(self, database: Database, collection: int, folder: Path) -> None:
        self._database = database
        self._collection = collection
        self._folder = folder / f"keywords-{ANALYSER}"
        self._lock = FileLock(f"{self._folder}.lock")
        self._index: tantivy.Index | None = None
        self._commit: tuple[tantivy.Searcher, Callable[[Spellings], dict[str, float]]] | None = None
        builder = tantivy.SchemaBuilder()
        builder.add_unsigned_field("key", indexed=True, fast=True)
        builder.add_unsigned_field("position", stored=True)
        builder.add_unsigned_field("stamp", stored=True)
        for name in ("terms", "place"):
            builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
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

    def discard(self) -> None:
        """With the terms of deleted chunks, which stay in its files until they are merged."""
        with self._lock:
            for folder in self._folder.parent.glob("keywords-*"):
                shutil.rmtree(folder, ignore_errors=True)
            self._index = None

    def search(self, terms: Sequence[Spellings], place_weight: float, allowed: KeySet | None, limit: int) -> Ranking:
        """`place_weight` adds so much of BM25 over titles and headings."""
        if self._commit is None or (allowed is not None and not allowed):
            return {}
        searcher, weights = self._commit
        words = Query.boolean_query(
            [
                (Occur.Should, Query.boost_query(self._term(field, term), weight))
                for field, term, weight in clauses(terms, weights, place_weight)
            ]
        )
        if allowed is None:
            return _top(searcher, words, limit)
        among = sum(last - first + 1 for first, last in allowed.stretches)
        if 2 * among >= searcher.num_docs:
            among = searcher.num_docs
        else:
            runs = (Query.range_query(self._schema, "key", FieldType.Unsigned, *each) for each in allowed.stretches)
            words = _within(Query.boolean_query([(Occur.Should, each) for each in runs]), words)
        # A wide scope is cheaper to test on the best hits than to spell out, and gives the same result.
        ahead = 2 * limit * max(among, len(allowed)) // len(allowed)
        while ahead < len(allowed):
            best = _top(searcher, words, ahead)
            kept = dict(islice(compress(best.items(), allowed.holds(list(best))), limit))
            if len(kept) == limit or len(best) < ahead:
                return kept
            ahead *= _LOOK_FURTHER
        return _top(searcher, _within(Query.term_set_query(self._schema, "key", allowed.keys.tolist()), words), limit)

    def _term(self, field: str, term: str) -> Query:
        return Query.term_query(self._schema, field, term, index_option="freq")

    def _is_behind(self) -> bool:
        position = self._position()
        with self._database.read() as connection:
            return position is None or bool(changes_after(connection, self._collection, position, ("added",), 1))

    def _position(self) -> int | None:
        """Opens the newest commit. None if the index is missing, damaged, or of another copy of the database."""
        try:
            index = self._index or tantivy.Index.open(str(self._folder))
            if self._index is None:
                index.config_reader("manual")
            index.reload()
            searcher = index.searcher()
            marker = searcher.search(Query.term_query(self._schema, "key", _MARKER), 1).hits
            position, stamp = (searcher.doc(marker[0][1])[name][0] if marker else 0 for name in ("position", "stamp"))
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # Damage can make tantivy panic, which is no Exception and has no name to catch.
            self._index = self._commit = None
            return None
        with self._database.read() as connection:
            if stamp != stamp_at(connection, position):
                self._index = self._commit = None
                return None
        self._index, self._commit = index, (searcher, lru_cache(_TERMS_KEPT)(partial(_weights, searcher)))
        return int(position)

    def _apply_batch(self) -> None:
        position = self._position()
        with self._database.read() as connection:
            if self._index is None or position is None:
                shutil.rmtree(self._folder, ignore_errors=True)
                self._folder.mkdir(parents=True)
                self._index, position = tantivy.Index(self._schema, str(self._folder)), 0
                self._index.config_reader("manual")
            if changes := changes_after(connection, self._collection, position, ("added",)):
                _write(self._index, connection, changes)


def _write(index: tantivy.Index, connection: Connection, changes: Changes) -> None:
    writer = index.writer(heap_size=64_000_000, num_threads=1)
    try:
        writer.delete_documents_by_query(Query.term_set_query(index.schema, "key", [_MARKER, *changes.removed]))
        for chunk in read_indexable(connection, changes.arrived):
            entry = tantivy.Document()
            entry.add_unsigned("key", chunk.key)
            for name, terms in fields_of(chunk).items():
                entry.add_text(name, " ".join(terms))
            writer.add_document(entry)
        marker = tantivy.Document()
        marker.add_unsigned("key", _MARKER)
        marker.add_unsigned("position", changes.position)
        marker.add_unsigned("stamp", stamp_at(connection, changes.position))
        writer.add_document(marker)
        writer.commit()
    finally:
        writer.wait_merging_threads()


def _within(scope: Query, words: Query) -> Query:
    """A plain clause would add to the scores."""
    return Query.boolean_query([(Occur.Must, words), (Occur.Must, Query.const_score_query(scope, 0))])


def _top(searcher: tantivy.Searcher, query: Query, limit: int) -> Ranking:
    hits = searcher.search(query, limit, count=False).hits
    keys = searcher.fast_field_values("key", [address for _, address in hits])
    return ranked((int(key), score) for key, (score, _) in zip(keys, hits, strict=True) if key)


def _weights(searcher: tantivy.Searcher, spellings: Spellings) -> dict[str, float]:
    return spelling_weights(spellings, partial(searcher.doc_freq, "terms"), searcher.num_docs)
