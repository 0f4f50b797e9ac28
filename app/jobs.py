"""Indexing in the background: uploads of many files, and the upkeep that single edits leave."""

import contextlib
import logging
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import BinaryIO, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field
from sqlalchemy import insert, select, update

from app.indexing import Indexer, Progress
from app.requests import DocumentOptions
from corpora.document import Document
from corpora.edits import put_documents
from corpora.readers.pool import ReaderPool
from corpora.report import FileNote, IndexReport
from corpora.scope import Scope
from corpora.writer import CollectionWriter
from groundwell import GroundwellError, Principal
from groundwell.errors import NotFoundError, StorageError
from groundwell.storage.tables import collections, jobs

_SAVE_EVERY = 0.5
_RETRY_EVERY = 0.2
_TIDY_AFTER = 0.5
_log = logging.getLogger("groundwell.jobs")


class Job(BaseModel, serialize_by_alias=True):
    """`done` and `total` count within the `stage`: files while reading, chunks while embedding."""

    schema_: Literal["groundwell.job.v1"] = Field("groundwell.job.v1", alias="schema")
    id: str
    collection: str
    state: Literal["queued", "running", "done", "failed"] = "queued"
    stage: str | None = None
    done: int = 0
    total: int = 0
    report: IndexReport | None = None
    error: str | None = None


class _Upload(BaseModel):
    names: list[str]
    options: DocumentOptions
    editor: Principal


class _StoppedError(Exception):
    """The server is closing. The job is taken up again when it next starts."""


class Jobs:
    """One job runs at a time. A job is stored before it is acknowledged, and so survives a crash."""

    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._database = indexer.database
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="jobs")
        self._stopping = threading.Event()
        self._untidy: set[tuple[str, str]] = set()

    def submit(
        self, principal: Principal, name: str, files: Sequence[tuple[str, BinaryIO]], options: DocumentOptions
    ) -> Job:
        """Each file's name is its document's id. Makes the collection."""
        collection = self._indexer.writer(principal.tenant, name).collection
        job = Job(id=uuid.uuid4().hex, collection=name, total=len(files))
        upload = _Upload(names=[file_name for file_name, _ in files], options=options, editor=principal)
        try:
            self._folder(job.id).mkdir(parents=True)
            for number, (_, content) in enumerate(files):
                with (self._folder(job.id) / str(number)).open("wb") as copy:
                    shutil.copyfileobj(content, copy)
        except OSError as error:
            shutil.rmtree(self._folder(job.id), ignore_errors=True)
            raise StorageError(f"Cannot keep the upload: {error.strerror}. Check the free space.") from error
        row = {"id": job.id, "collection": collection.key, "state": job.state, "status": job.model_dump(mode="json")}
        with self._database.write() as connection:
            connection.execute(insert(jobs), row | {"request": upload.model_dump(mode="json")})
        self._start(lambda: self._run(job.id))
        return job

    def get(self, principal: Principal, job_id: str) -> Job:
        wanted = (
            select(jobs.c.status).join(collections).where(jobs.c.id == job_id, collections.c.tenant == principal.tenant)
        )
        with self._database.read() as connection:
            status = connection.scalar(wanted)
        if status is None:
            raise NotFoundError(f"There is no job {job_id!r}. It goes when its collection is deleted.")
        return Job(**status)

    def resume(self) -> None:
        with self._database.read() as connection:
            unfinished = connection.scalars(
                select(jobs.c.id).where(jobs.c.state.in_(["queued", "running"])).order_by(jobs.c.key)
            ).all()
        for job_id in unfinished:
            self._start(partial(self._run, job_id))

    def tidy(self, principal: Principal, name: str) -> None:
        """Soon, and once for many edits: the right encoder, a new snapshot, no vectors of removed text."""
        if (which := (principal.tenant, name)) not in self._untidy:
            self._untidy.add(which)
            self._start(lambda: self._tidy(*which))

    def close(self) -> None:
        self._stopping.set()
        self._thread.shutdown(cancel_futures=True)

    def _start(self, work: Callable[[], None]) -> None:
        def logged() -> None:
            try:
                work()
            except _StoppedError:
                pass
            except Exception:
                _log.exception("Background indexing failed")

        self._thread.submit(logged)

    def _tidy(self, tenant: str, name: str) -> None:
        self._stopping.wait(_TIDY_AFTER)
        self._untidy.discard((tenant, name))
        self._check()
        # A job that has the turn ends with the same work, and a deleted collection needs none.
        with contextlib.suppress(Timeout, NotFoundError):
            writer = self._indexer.writer(tenant, name, create=False)
            with self._indexer.turn_at(writer.collection, wait=False):
                self._indexer.finish(writer, lambda *_: self._check())

    def _run(self, job_id: str) -> None:
        # Of two servers on one home, only one takes the job.
        with contextlib.suppress(Timeout), FileLock(self._folder(job_id) / "lock", blocking=False):
            with self._database.read() as connection:
                row = connection.execute(
                    select(*jobs.c["request", "status"], collections.c.tenant)
                    .join(collections)
                    .where(jobs.c.id == job_id)
                ).first()
            if row and (job := Job(**row.status)).state in ("queued", "running"):
                try:
                    writer = self._indexer.writer(row.tenant, job.collection, create=False)
                    job.report, job.state = self._index(job, writer, _Upload(**row.request)), "done"
                except _StoppedError:
                    raise
                except Exception as error:
                    expected = isinstance(error, GroundwellError)
                    _log.error("Job %s failed: %s", job.id, error, exc_info=not expected)
                    job.state, job.error = "failed", str(error) if expected else "The server's log has the cause."
                self._save(job)
            shutil.rmtree(self._folder(job_id))

    def _index(self, job: Job, writer: CollectionWriter, upload: _Upload) -> IndexReport:
        """A job that is taken up again goes on after its last batch, so it undoes no edit made since."""
        job.report, progress = job.report or IndexReport(), self._progress(job)
        files = [(name, self._folder(job.id) / str(number)) for number, name in enumerate(upload.names)]
        start = len(files) if job.stage == "embedding" else job.done
        progress("Reading", start, len(files))
        seen = set(upload.names[:start])
        batch: dict[str, Document] = {}
        with ReaderPool(self._indexer.limits) as readers:
            stored_at = time.monotonic()
            for done, reading in enumerate(readers.read_all(files[start:]), start=start + 1):
                self._check()
                name = upload.names[done - 1]
                given = {each.name or name: upload.options.applied_to(each) for each in reading.documents}
                repeated = [
                    f"the id {each!r} is also another file's in this upload" for each in sorted(seen & given.keys())[:1]
                ]
                batch |= {key: each for key, each in given.items() if key not in seen}
                seen |= given.keys()
                if problems := reading.problems + repeated:
                    job.report.failed.append(FileNote(name, "; ".join(problems)))
                if done == len(files) or time.monotonic() - stored_at > _SAVE_EVERY:
                    put_documents(writer, Scope(upload.editor), batch, job.report, public=upload.options.public)
                    job.done, batch, stored_at = done, {}, time.monotonic()
                    self._save(job)
        while True:
            with contextlib.suppress(Timeout), self._indexer.turn_at(writer.collection, wait=False):
                writer.refresh()
                self._indexer.finish(writer, progress)
                return job.report
            self._stopping.wait(_RETRY_EVERY)
            self._check()

    def _progress(self, job: Job) -> Progress:
        saved = 0.0

        def progress(stage: str, done: int, total: int) -> None:
            nonlocal saved
            self._check()
            job.state, job.stage, job.done, job.total = "running", stage.lower(), done, total
            if time.monotonic() - saved > _SAVE_EVERY:
                self._save(job)
                saved = time.monotonic()

        return progress

    def _save(self, job: Job) -> None:
        with self._database.write() as connection:
            connection.execute(
                update(jobs).where(jobs.c.id == job.id).values(state=job.state, status=job.model_dump(mode="json"))
            )

    def _check(self) -> None:
        if self._stopping.is_set():
            raise _StoppedError

    def _folder(self, job_id: str) -> Path:
        return self._indexer.home / "uploads" / job_id
