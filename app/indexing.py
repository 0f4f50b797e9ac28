"""The indexing job: store what changed, make it searchable by keyword, and then embed it."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import ColumnElement

from app.jobs.steps import Steps
from corpora.collections import Collection, every_collection, find_collection
from corpora.embedding import count_unembedded, drop_unused_vectors, embed_some
from corpora.folders import FolderOptions, Folders
from corpora.ledger import Ledger
from corpora.readers.limits import Limits
from corpora.readers.pool import ReaderPool
from corpora.report import DryRunReport, IndexReport
from corpora.roots import roots_of
from corpora.sync import FolderSync
from corpora.writer import CollectionWriter
from groundwell import Principal
from groundwell.errors import NotFoundError
from groundwell.storage.database import Database, TakenError
from inference.models import Models
from retrieval.search import Searcher

_EMBEDDING_BATCH = 128
_FOLLOWED_EVERY_SECONDS = 1
_NO_COLLECTION = -1
_log = logging.getLogger("groundwell.indexing")

Progress = Callable[[str, int, int], None]
"""Takes a stage's name, the work done and the work in all."""


def quietly(stage: str, done: int, total: int) -> None:
    """Progress that nobody watches."""


@dataclass(frozen=True, slots=True)
class IndexRequest:
    paths: Sequence[Path]
    collection: str = "default"
    embedder: str | None = None
    options: FolderOptions = field(default_factory=FolderOptions)
    prune: bool = False
    dry_run: bool = False


@dataclass(frozen=True, slots=True)
class Indexer:
    database: Database
    models: Models
    searcher: Searcher
    steps: Steps
    limits: Limits

    def run(self, request: IndexRequest, principal: Principal, progress: Progress = quietly) -> IndexReport:
        """Returns when the default mode can search all that was indexed. Jobs on one collection take turns."""
        key, known = _NO_COLLECTION, Folders()
        with contextlib.suppress(NotFoundError), self.database.read() as connection:
            key = find_collection(connection, principal.tenant, request.collection).key
            known = Folders.read(connection, key)
        roots = roots_of(request.paths, request.options, known, prune=request.prune)
        if request.dry_run:
            return self._sync(key, None, roots, request, progress)
        if request.embedder:
            self.models.encoder(request.embedder).model.prepare()
        writer = self.writer(principal.tenant, request.collection)
        with self.turn_at(writer.collection):
            writer.refresh()
            if request.embedder:
                writer.use_encoder(request.embedder, chosen=True)
            with _seldom_followed(writer):
                report = self._sync(writer.collection.key, writer, roots, request, progress)
            if self.steps.queue.is_shared:
                self._embed_with_workers(writer, progress)
            self.finish(writer, progress)
        return report

    def build_indexes(self) -> None:
        """Of every collection, from the database alone."""
        with self.database.read() as connection:
            every = every_collection(connection)
        for collection in every:
            self.searcher.indexes(collection).follow()
            self.searcher.indexes(collection).tidy()

    def writer(self, tenant: str, name: str, *, create: bool = True) -> CollectionWriter:
        """One whose every batch is at once searchable by keyword."""
        writer = CollectionWriter(self.database, self.models, tenant, name, create=create)
        writer.after_write = lambda: self.searcher.indexes(writer.collection).follow()
        return writer

    def embed(self, writer: CollectionWriter, progress: Progress, which: ColumnElement[bool] | None = None) -> None:
        """Gives vectors to the chunks that have none, or to those of them that `which` picks."""
        if not self.begin_embedding(writer):
            return
        with self.database.read() as connection:
            done, total = 0, count_unembedded(connection, writer.collection) if which is None else 0
        while embedded := embed_some(self.database, writer.collection, writer.encoder, _EMBEDDING_BATCH, which):
            writer.after_write()
            done += embedded
            progress("Embedding", done, max(done, total))

    def begin_embedding(self, writer: CollectionWriter) -> bool:
        """False if there is nothing to embed and the model is not at hand: it is not fetched just to be compared."""
        if writer.collection.encoder is None:
            return False
        if not writer.encoder.model.is_prepared:
            with self.database.read() as connection:
                if not count_unembedded(connection, writer.collection):
                    return False
        writer.begin_embedding()
        return True

    def finish(self, writer: CollectionWriter, progress: Progress = quietly) -> None:
        """Does all that any earlier write has left undone. The caller has the collection's turn."""
        writer.settle()
        writer.after_write()
        self.embed(writer, progress)
        self.searcher.indexes(writer.collection).tidy()
        with self.database.write() as connection:
            drop_unused_vectors(connection, writer.collection.tenant)

    @contextlib.contextmanager
    def turn_at(self, collection: Collection, *, wait: bool = True) -> Iterator[None]:
        """Raises `TakenError` if another job has the turn and `wait` is false."""
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(self.database.lock(collection.uuid, wait=False))
            except TakenError:
                if not wait:
                    raise
                _log.info("Waiting for another job on the collection %s.", collection.name)
                held.enter_context(self.database.lock(collection.uuid, wait=True))
            yield

    def _embed_with_workers(self, writer: CollectionWriter, progress: Progress) -> None:
        """They take the steps from the first on, and this process from the last."""
        writer.settle()
        if not self.begin_embedding(writer):
            return
        with self.database.write() as connection:
            planned = self.steps.add_embedding(connection, writer.collection, None)
            total = count_unembedded(connection, writer.collection)
        for done, key in enumerate(reversed(planned)):
            with contextlib.suppress(TakenError), self.steps.taken(key) as step:
                if step:
                    self.embed(writer, quietly, step.chunks)
                    with self.database.write() as connection:
                        self.steps.remove(connection, step)
            progress("Embedding", total * (done + 1) // len(planned), total)

    def _sync(
        self,
        key: int,
        writer: CollectionWriter | None,
        roots: dict[Path, FolderOptions],
        request: IndexRequest,
        progress: Progress,
    ) -> IndexReport:
        report = IndexReport() if writer else DryRunReport()
        ledgers = {root: Ledger(self.database, key, root, writer) for root in roots}
        # Every folder's options come first, so that no file is stored before its readers are known.
        for root, options in roots.items():
            ledgers[root].remember(options)
        with ReaderPool(self.limits) as readers:
            for root, options in roots.items():
                if not root.is_symlink() and not any(other in root.parents for other in roots):
                    for done, total in FolderSync(ledgers[root], options, report, prune=request.prune).run(readers):
                        progress("Reading", done, total)
        return report


@contextlib.contextmanager
def _seldom_followed(writer: CollectionWriter) -> Iterator[None]:
    """Each path is a batch of its own, and there may be thousands. An index takes long to commit, however little."""
    follow, due = writer.after_write, time.monotonic() + _FOLLOWED_EVERY_SECONDS

    def follow_if_due() -> None:
        nonlocal due
        if time.monotonic() >= due:
            follow()
            due = time.monotonic() + _FOLLOWED_EVERY_SECONDS

    writer.after_write = follow_if_due
    yield
    writer.after_write = follow
    follow()
