"""Lists and fetches whole documents, as far as the reader may see them."""

from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, func, select

from corpora.document import Metadata
from corpora.scope import Scope
from groundwell.errors import NotFoundError
from groundwell.storage.tables import chunks, documents, readers, texts


class DocumentInfo(BaseModel, frozen=True):
    """`readers` is null where everyone may read."""

    id: str
    title: str
    version: int
    url: str | None
    metadata: Metadata
    readers: list[str] | None
    chunks: int
    updated_at: datetime


class ChunkPlace(BaseModel, frozen=True, from_attributes=True):
    start: int
    end: int
    page: int | None
    headings: list[str]


class WholeDocument(DocumentInfo, frozen=True):
    """The offsets of hits and evidence count in `text`, as do those of its chunks, in `places`."""

    text: str
    places: list[ChunkPlace]


def count_documents(connection: Connection, scope: Scope, collection: int) -> int:
    return connection.scalar(select(func.count()).where(documents.c.collection == collection, scope.admits())) or 0


def list_documents(connection: Connection, scope: Scope, collection: int, after: str, limit: int) -> list[DocumentInfo]:
    """In order of id."""
    return [DocumentInfo(**each) for each in _described(connection, scope, collection, documents.c.id > after, limit)]


def whole_document(connection: Connection, scope: Scope, collection: int, document_id: str) -> WholeDocument:
    """One that may not be read is reported as one that does not exist."""
    for fields in _described(connection, scope, collection, documents.c.id == document_id, 1):
        text = connection.scalar(select(texts.c.text).where(texts.c.document == fields["key"]))
        own = select(*chunks.c["start", "end", "page", "headings"]).where(chunks.c.document == fields["key"])
        return WholeDocument(**fields, text=text, places=connection.execute(own.order_by(chunks.c.start)).all())
    raise no_such_document(document_id)


def no_such_document(document_id: str) -> NotFoundError:
    return NotFoundError(f"There is no document with the id {document_id!r}. List the collection to see its ids.")


def _described(
    connection: Connection, scope: Scope, collection: int, which: ColumnElement[bool], limit: int
) -> list[dict[str, Any]]:
    size = select(func.count()).where(chunks.c.document == documents.c.key).scalar_subquery().label("chunks")
    columns = select(*documents.c["key", "id", "title", "version", "url", "metadata", "restricted", "updated_at"], size)
    wanted = columns.where(documents.c.collection == collection, which, scope.admits())
    rows = connection.execute(wanted.order_by(documents.c.id).limit(limit)).all()
    groups: dict[int, list[str]] = {row.key: [] for row in rows if row.restricted}
    for row in connection.execute(select(readers).where(readers.c.document.in_(groups)).order_by(readers.c.reader)):
        groups[row.document].append(row.reader)
    return [
        {**row._mapping, "readers": groups.get(row.key), "updated_at": datetime.fromtimestamp(int(row.updated_at), UTC)}
        for row in rows
    ]
