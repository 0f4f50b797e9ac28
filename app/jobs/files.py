"""A job's files: kept in the database, where any process finds them, and read into documents exactly once."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import Connection, Table, bindparam, delete, insert, select, update

from app.indexing import Indexer
from app.jobs import record
from corpora.document import Document
from corpora.edits import Outcome, put_documents
from corpora.readers.pool import ReaderPool
from corpora.scope import Scope
from corpora.writer import CollectionWriter
from groundwell.errors import StorageError
from groundwell.storage.database import Database, TakenError, batched
from groundwell.storage.tables import job_bytes, job_documents, job_files, jobs

FILES_IN_A_STEP = 100
_BYTES_IN_A_STEP = 16_000_000
_BYTES_AT_ONCE = 4_000_000


def keep(database: Database, job: int, files: Sequence[tuple[str, BinaryIO]]) -> None:
    """In short transactions, so that other writers get their turn."""

    def store(table: Table, rows: list[dict[str, object]]) -> None:
        if rows:
            with database.write(f"job {job}") as connection:
                connection.execute(insert(table).values(job=job), rows)

    listed: list[dict[str, object]] = []
    pieces: list[dict[str, object]] = []
    waiting = 0
    for number, (name, content) in enumerate(files):
        size = 0
        while piece := content.read(_BYTES_AT_ONCE):
            pieces.append({"file": number, "start": size, "bytes": piece})
            size, waiting = size + len(piece), waiting + len(piece)
            if waiting >= _BYTES_AT_ONCE:
                store(job_bytes, pieces)
                pieces, waiting = [], 0
        listed.append({"number": number, "name": name, "size": size})
    store(job_bytes, pieces)
    store(job_files, listed)


def ranges_of(connection: Connection, job: int) -> Iterator[tuple[int, int]]:
    """The first and last file of each step."""
    sizes = connection.scalars(
        select(job_files.c.size).where(job_files.c.job == job).order_by(job_files.c.number)
    ).all()
    first = held = 0
    for number, size in enumerate(sizes):
        held += size
        if held >= _BYTES_IN_A_STEP or number - first + 1 == FILES_IN_A_STEP or number == len(sizes) - 1:
            yield first, number
            first, held = number + 1, 0


class FileReading:
    """One step's files. What an earlier attempt stored is passed by, so no edit made since is undone."""

    def __init__(self, indexer: Indexer, writer: CollectionWriter, job: int) -> None:
        self._indexer = indexer
        self._database = indexer.database
        self._writer = writer
        self._job = job

    def run(self, first: int, last: int) -> None:
        ours = (job_files.c.job == self._job) & job_files.c.number.between(first, last)
        with self._database.read() as connection:
            upload = record.Upload(**connection.execute(select(jobs.c.request).filter_by(key=self._job)).scalar_one())
            named = (
                select(*job_files.c["number", "name"])
                .where(ours, job_files.c.problems.is_(None))
                .order_by(job_files.c.number)
            )
            names: dict[int, str] = dict(connection.execute(named).all())
        problems: dict[int, list[str]] = {}
        found: list[tuple[str, int, Document]] = []
        with tempfile.TemporaryDirectory() as folder, ReaderPool(self._indexer.limits) as readers:
            files = ((name, self._copy(number, Path(folder))) for number, name in names.items())
            for (number, name), reading in zip(names.items(), readers.read_all(files), strict=True):
                self._indexer.steps.check()
                problems[number] = list(reading.problems)
                found += [(each.name or name, number, upload.options.applied_to(each)) for each in reading.documents]
        repeated: dict[int, str] = {}
        for batch in batched(found):
            self._indexer.steps.check()
            repeated = self._store(batch, upload) | repeated
        for number, document_id in repeated.items():
            problems[number].append(f"the id {document_id!r} is also another file's in this upload")
        if problems:
            self._mark(problems)

    def _copy(self, number: int, folder: Path) -> Path:
        ours = (job_bytes.c.job == self._job) & (job_bytes.c.file == number)
        try:
            with (path := folder / str(number)).open("wb") as copy, self._database.read() as connection:
                while piece := connection.scalar(
                    select(job_bytes.c.bytes).where(ours, job_bytes.c.start == copy.tell())
                ):
                    copy.write(piece)
        except OSError as error:
            raise StorageError(f"Cannot write in {folder}: {error.strerror}. Check the free space.") from error
        return path

    def _store(self, found: Sequence[tuple[str, int, Document]], upload: record.Upload) -> dict[int, str]:
        """Returns, for each file that has one, an id that another file has taken."""
        with self._database.read() as connection:
            holders = self._holders(connection, [document_id for document_id, _, _ in found])
        new: dict[str, Document] = {}
        repeated: dict[int, str] = {}
        for document_id, number, document in found:
            if document_id not in holders:
                holders[document_id], new[document_id] = number, document
            elif holders[document_id] != number:
                repeated.setdefault(number, document_id)
        if new:
            note = partial(self._note, holders)
            put_documents(self._writer, Scope(upload.editor), new, public=upload.options.public, note=note)
        return repeated

    def _holders(self, connection: Connection, ids: list[str]) -> dict[str, int]:
        held = select(*job_documents.c["id", "file"]).where(job_documents.c.job == self._job)
        return dict(connection.execute(held.where(job_documents.c.id.in_(ids))).all())

    def _note(self, files: dict[str, int], outcomes: dict[str, Outcome], connection: Connection) -> None:
        is_running = connection.scalar(select(jobs.c.state).filter_by(key=self._job)) == "running"
        if not is_running or self._holders(connection, list(outcomes)):
            raise TakenError
        rows = [{"job": self._job, "id": each, "file": files[each], "change": outcomes[each]} for each in outcomes]
        connection.execute(insert(job_documents), rows)

    def _mark(self, problems: dict[int, list[str]]) -> None:
        rows = [{"at": number, "problems": each} for number, each in problems.items()]
        each_file = update(job_files).where(job_files.c.job == self._job, job_files.c.number == bindparam("at"))
        with self._database.write() as connection:
            connection.execute(each_file, rows)
            connection.execute(delete(job_bytes).where(job_bytes.c.job == self._job, job_bytes.c.file.in_(problems)))
