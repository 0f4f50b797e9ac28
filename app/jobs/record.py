"""A job as it is stored, and as its sender sees it."""

from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, func, select, update

from app.document_options import DocumentOptions
from corpora.report import FileNote, IndexReport
from groundwell import Principal
from groundwell.storage.tables import job_bytes, job_documents, job_files, jobs, steps

RECEIVING = "receiving"
"""The state of a row whose files are still coming. Nobody has been told of it."""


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


class Upload(BaseModel):
    options: DocumentOptions
    editor: Principal


def load(connection: Connection, key: int) -> Job:
    return Job(**connection.execute(select(jobs.c.status).where(jobs.c.key == key)).scalar_one())


def revise(connection: Connection, key: int, **news: Any) -> None:
    job = load(connection, key).model_copy(update=news)
    connection.execute(
        update(jobs).where(jobs.c.key == key).values(state=job.state, status=job.model_dump(mode="json"))
    )


def tally(connection: Connection, key: int) -> None:
    """Of the files that have been read."""
    outcomes = select(job_documents.c.change, func.count()).where(job_documents.c.job == key)
    counts: dict[str, Any] = dict(connection.execute(outcomes.group_by(job_documents.c.change)).all())
    report = IndexReport(**counts)
    read = select(*job_files.c["name", "problems"]).where(job_files.c.job == key, job_files.c.problems.is_not(None))
    files = connection.execute(read.order_by(job_files.c.number)).all()
    report.failed = [FileNote(name, "; ".join(problems)) for name, problems in files if problems]
    revise(connection, key, done=len(files), report=report)


def end(connection: Connection, key: int, error: str | None) -> None:
    finished = {} if error else {"done": load(connection, key).total}
    revise(connection, key, state="failed" if error else "done", error=error, **finished)
    for table in (steps, job_files, job_bytes, job_documents):
        connection.execute(delete(table).where(table.c.job == key))
