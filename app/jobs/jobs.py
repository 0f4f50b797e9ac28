"""Takes uploads, and leads each job through its stages."""

import logging
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import BinaryIO

from sqlalchemy import Connection, delete, insert, select
from sqlalchemy.exc import IntegrityError, NoResultFound

from app.document_options import DocumentOptions
from app.indexing import Indexer
from app.jobs import record
from app.jobs.files import FileReading, keep, ranges_of
from app.jobs.record import RECEIVING, Job, Upload
from app.jobs.steps import Step, StoppingError, send_all
from corpora.collections import find_collection
from corpora.embedding import count_unembedded
from corpora.report import IndexReport
from groundwell import GroundwellError, Principal
from groundwell.errors import ConflictError, NotFoundError, OutageError, StorageError
from groundwell.storage.database import TakenError
from groundwell.storage.tables import collections, jobs, steps

_ABANDONED_AFTER = 86_400
_ONE_STEP = [(0, 0)]
_log = logging.getLogger("groundwell.jobs")


class Jobs:
    """A job is stored before it is acknowledged, and so survives a crash. A collection's jobs run in their order."""

    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._database = indexer.database
        self._steps = indexer.steps
        self._steps.queue.serve(self._run)

    def submit(
        self, principal: Principal, name: str, files: Sequence[tuple[str, BinaryIO]], options: DocumentOptions
    ) -> Job:
        """Each file's name is its document's id. Makes the collection."""
        collection = self._indexer.writer(principal.tenant, name).collection.key
        job = Job(id=uuid.uuid4().hex, collection=name, total=len(files))
        row = {"id": job.id, "collection": collection, "state": RECEIVING, "made_at": time.time()}
        row["status"] = job.model_dump(mode="json")
        row["request"] = Upload(options=options, editor=principal).model_dump(mode="json")
        with self._database.write() as connection:
            key = connection.execute(insert(jobs).returning(jobs.c.key), row).scalar_one()
        try:
            keep(self._database, key, files)
            self.resume()
            with self._database.write() as connection:
                record.revise(connection, key, state="queued")
                self._start_next(connection, collection)
        except (IntegrityError, NoResultFound) as error:
            raise ConflictError(f"The collection {name!r} was deleted meanwhile. Send the files again.") from error
        except StorageError:
            with suppress(StorageError), self._database.write() as connection:
                connection.execute(delete(jobs).where(jobs.c.key == key, jobs.c.state == RECEIVING))
            raise
        return job

    def get(self, principal: Principal, job_id: str) -> Job:
        wanted = (
            select(jobs.c.status).join(collections).where(jobs.c.id == job_id, collections.c.tenant == principal.tenant)
        )
        with self._database.read() as connection:
            if (status := connection.scalar(wanted)) is None:
                raise NotFoundError(f"There is no job {job_id!r}. It goes when its collection is deleted.")
            if ((job := Job(**status)).state, job.stage) == ("running", "embedding"):
                waiting = count_unembedded(connection, find_collection(connection, principal.tenant, job.collection))
                job.done = max(0, job.total - waiting)
        return job

    def resume(self) -> None:
        """Takes up what another server on the home has left. A shared queue loses nothing."""
        if not self._steps.queue.is_shared:
            with suppress(StorageError), self._database.read() as connection:
                send_all(self._steps.queue, connection)

    def drop_abandoned(self) -> None:
        """Uploads whose server ended while they were coming in."""
        abandoned = (jobs.c.state == RECEIVING) & (jobs.c.made_at < time.time() - _ABANDONED_AFTER)
        with self._database.write() as connection:
            connection.execute(delete(jobs).where(abandoned))

    def _run(self, key: int) -> None:
        with self._steps.taken(key) as step:
            if step is None:
                return
            failure = None
            try:
                self._do(step)
            except (TakenError, OutageError, StoppingError):
                raise
            except Exception as error:
                expected = isinstance(error, GroundwellError)
                _log.error("Indexing %s failed: %s", step.collection, error, exc_info=not expected)
                failure = str(error) if expected else "The log has the cause."
            with self._database.write() as connection:
                if self._steps.remove(connection, step) and step.job:
                    self._go_on(connection, step, step.job, failure)

    def _do(self, step: Step) -> None:
        indexer = self._indexer
        writer = indexer.writer(step.tenant, step.collection, create=False)
        if step.kind == "read" and step.job:
            FileReading(indexer, writer, step.job).run(step.first, step.last)
        elif step.kind == "embed":
            indexer.embed(writer, lambda *_: self._steps.check(), step.chunks)
        else:
            with indexer.turn_at(writer.collection, wait=False):
                if step.kind == "settle":
                    writer.settle()
                    indexer.begin_embedding(writer)
                else:
                    indexer.finish(writer, lambda *_: self._steps.check())

    def _go_on(self, connection: Connection, step: Step, job: int, failure: str | None) -> None:
        """Whoever ends a stage's last step plans the next stage."""
        collection = find_collection(connection, step.tenant, step.collection)
        if step.kind == "read":
            record.tally(connection, job)
        if failure or step.kind == "finish":
            record.end(connection, job, failure)
            self._start_next(connection, collection.key)
        elif connection.scalar(select(1).where(steps.c.job == job).limit(1)):
            return
        elif step.kind == "read":
            self._steps.add(connection, collection.key, job, "settle", _ONE_STEP)
        elif step.kind == "settle" and self._steps.add_embedding(connection, collection, job):
            record.revise(connection, job, stage="embedding", done=0, total=count_unembedded(connection, collection))
        else:
            self._steps.add(connection, collection.key, job, "finish", _ONE_STEP)

    def _start_next(self, connection: Connection, collection: int) -> None:
        theirs = select(jobs.c.key).where(jobs.c.collection == collection).order_by(jobs.c.key).limit(1)
        if connection.scalar(theirs.where(jobs.c.state == "running")):
            return
        if job := connection.scalar(theirs.where(jobs.c.state == "queued")):
            record.revise(connection, job, state="running", stage="reading", report=IndexReport())
            self._steps.add(connection, collection, job, "read", ranges_of(connection, job))
