"""The indexing job: store what changed, then bring keywords and vectors up to date."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from corpora.collections import find_collection
from corpora.embedding import count_unembedded, drop_unused_vectors, embed_some
from corpora.folders import FolderOptions, Folders
from corpora.report import IndexReport
from corpora.sync import FolderSync
from corpora.writer import CollectionWriter
from groundwell import Principal
from groundwell.errors import NotFoundError
from groundwell.storage.database import Database
from inference.models import Models
from retrieval.search import Searcher

_EMBEDDING_BATCH = 128
_log = logging.getLogger("groundwell.indexing")

Progress = Callable[[str, int, int], None]
"""Takes a stage's name, the work done and the work in all."""


@dataclass(frozen=True, slots=True)
class IndexRequest:
    paths: Sequence[Path]
    collection: str = "default"
    embedder: str | None = None
    options: FolderOptions = field(default_factory=FolderOptions)
    prune: bool = False


class Indexer:
    def __init__(self, database: Database, models: Models, searcher: Searcher, home: Path) -> None:
        self._database = database
        self._models = models
        self._searcher = searcher
        self._home = home

    def run(self, request: IndexRequest, principal: Principal, progress: Progress) -> IndexReport:
        """Returns when the default mode can search all that was indexed. Jobs on one collection take turns."""
        roots = list(dict.fromkeys(path.expanduser().resolve() for path in request.paths))
        self._check_roots(roots, request, principal)
        if request.embedder:
            self._models.encoder(request.embedder).model.prepare()
        writer = CollectionWriter(self._database, self._models, principal.tenant, request.collection)
        report = IndexReport()
        with self._turn_at(writer):
            writer.refresh()
            if request.embedder:
                writer.use_encoder(request.embedder, chosen=True)
            keywords = self._searcher.indexes(writer.collection).keywords
            writer.after_write = lambda: keywords.follow(wait=True)
            for root in roots:
                sync = FolderSync(writer, root, request.options, report, prune=request.prune)
                for done, total in sync.run():
                    progress("Reading", done, total)
            writer.settle()
            keywords.follow(wait=True)
            self._embed(writer, progress)
            with self._database.write() as connection:
                drop_unused_vectors(connection, principal.tenant)
        return report

    def _check_roots(self, roots: list[Path], request: IndexRequest, principal: Principal) -> None:
        """With `prune`, a path that was indexed and is gone has its documents removed."""
        for root in roots:
            if not root.exists() and not (request.prune and self._was_indexed(root, request, principal)):
                raise NotFoundError(f"There is no file or folder {root}. Check the path.")

    def _was_indexed(self, root: Path, request: IndexRequest, principal: Principal) -> bool:
        with self._database.read() as connection:
            collection = find_collection(connection, principal.tenant, request.collection)
            return bool(Folders.read(connection, collection.key).above(root))

    @contextmanager
    def _turn_at(self, writer: CollectionWriter) -> Iterator[None]:
        lock = FileLock(self._home / "indexes" / writer.collection.uuid / "job.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            _log.info("Waiting for another job on the collection %s.", writer.collection.name)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _embed(self, writer: CollectionWriter, progress: Progress) -> None:
        if writer.collection.encoder is None:
            return
        collection = writer.begin_embedding()
        with self._database.read() as connection:
            total = count_unembedded(connection, collection)
        done = 0
        while embedded := embed_some(self._database, collection, writer.encoder, _EMBEDDING_BATCH):
            done += embedded
            progress("Embedding", done, max(done, total))
        self._searcher.indexes(collection).vectors.compact()
