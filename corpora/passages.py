"""Reads chunks back from the database, which has the last word on what exists and who may see it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, select

from corpora.document import Metadata
from corpora.scope import Scope
from groundwell.evidence import Rows, place_of
from groundwell.storage.tables import chunks, documents


@dataclass(frozen=True, slots=True)
class Passage:
    """A chunk, with what its document says of it."""

    key: int
    text: str
    headings: tuple[str, ...]
    rows: Rows | None
    start: int
    end: int
    page: int | None
    language: str
    document_key: int
    document_id: str
    title: str
    version: int
    url: str | None
    updated_at: float
    metadata: Metadata

    @property
    def place(self) -> str:
        return place_of(self.title, self.headings)


def read_passages(connection: Connection, scope: Scope, keys: Sequence[int]) -> list[Passage]:
    """In the order of `keys`, without those that are gone or out of scope."""
    rows = connection.execute(_query(scope), {"keys": list(keys)}).all()
    found = {
        key: Passage(key, text, tuple(headings), part and Rows(*part), *rest)
        for key, text, headings, part, *rest in rows
    }
    return [found[key] for key in keys if key in found]


@lru_cache(maxsize=256)
def _query(scope: Scope) -> Select[*tuple[Any, ...]]:
    chunk = chunks.c["key", "text", "headings", "rows", "start", "end", "page", "language"]
    document = documents.c["key", "id", "title", "version", "url", "updated_at", "metadata"]
    wanted = chunks.c.key.in_(bindparam("keys", expanding=True))
    return select(*chunk, *document).join_from(chunks, documents).where(wanted, scope.admits())


class Indexable(NamedTuple):
    key: int
    language: str
    place: str
    text: str


def read_indexable(connection: Connection, keys: Sequence[int]) -> Iterator[Indexable]:
    """Each chunk that still exists. For indexes only: no access is checked."""
    columns = select(chunks.c.key, chunks.c.language, documents.c.title, chunks.c.headings, chunks.c.text)
    rows = connection.execute(columns.join_from(chunks, documents).where(chunks.c.key.in_(keys)))
    return (
        Indexable(key, language, place_of(title, tuple(headings)), text)
        for key, language, title, headings, text in rows
    )
