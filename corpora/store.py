"""Writes documents and their chunks. Every function works within the caller's transaction."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, insert, select, update

from corpora.changes import log
from corpora.chunking import Chunk
from corpora.collections import revise
from corpora.document import Document, Metadata
from corpora.folders import Folders, Inherited
from corpora.scope import label_of
from corpora.validity import SUPERSEDES
from groundwell.storage.database import batched
from groundwell.storage.tables import chunks, documents, files, labels, readers, texts, turn_sources


class Held(NamedTuple):
    """A stored document, without its text."""

    key: int
    id: str
    origin: str | None
    name: str
    version: int
    digest: str
    title: str
    own_metadata: Metadata
    own_readers: list[str] | None

    def is_unchanged_by(self, entry: "Entry") -> bool:
        document = entry.document
        readers = self.own_readers if document.readers is None and not entry.opens else document.readers
        mine = (self.origin, self.digest, self.title, self.own_metadata, self.own_readers)
        return mine == (entry.origin or self.origin, document.digest(), document.title, document.metadata, readers)


_HELD = select(*documents.c[Held._fields])


@dataclass(frozen=True, slots=True)
class Entry:
    """A document under the id that it is to have. `origin` is the file that it came from.

    A document that names no readers keeps those that it named before, unless the entry `opens` it.
    """

    id: str
    origin: str | None
    document: Document
    opens: bool = False


def held(connection: Connection, collection: int, which: ColumnElement[bool]) -> list[Held]:
    rows = connection.execute(_HELD.where(documents.c.collection == collection, which))
    return [Held(*row) for row in rows]


def under(column: ColumnElement[str], root: Path) -> ColumnElement[bool]:
    """Paths that are `root` or lie below it. LIKE would ignore case, and read `_` as any character."""
    prefix = str(root).rstrip(os.sep)
    return (column == str(root)) | ((column > prefix + os.sep) & (column < prefix + chr(ord(os.sep) + 1)))


def put(connection: Connection, collection: int, chunker: str, entries: Sequence[tuple[Entry, list[Chunk]]]) -> None:
    """Adds each document, or swaps it for the one that has its id."""
    ids = documents.c.id.in_([entry.id for entry, _ in entries])
    before = {document.id: document for document in held(connection, collection, ids)}
    shared = {"collection": collection, "chunker": chunker, "updated_at": time.time()}
    new, changed, rewritten = [], [], []
    for entry, _ in entries:
        document = entry.document
        row = shared | {
            "origin": entry.origin,
            "name": document.name,
            "digest": document.digest(),
            "title": document.title,
            "title_is_name": document.title_is_name,
            "own_metadata": document.metadata,
            "own_readers": document.readers,
        }
        if old := before.get(entry.id):
            if document.readers is None and not entry.opens:
                row["own_readers"] = old.own_readers
            if entry.origin is None and old.origin:  # It stays its folder's, and the next sync restores it.
                row |= {"origin": old.origin, "name": old.name}
                forget_files(connection, collection, files.c.path == old.origin)
            changed.append(row | {"_key": old.key, "version": old.version + 1})
            rewritten += [old.key] if old.digest != row["digest"] else []
        else:
            new.append(row | {"id": entry.id, "version": 1, "restricted": True, "metadata": {}})
    if rewritten:
        keep_restricted(connection, documents.c.key.in_(rewritten))
    _insert(connection, documents, new)
    _update(connection, changed)
    stored = held(connection, collection, ids)
    keys = {document.id: document.key for document in stored}
    connection.execute(delete(texts).where(texts.c.document.in_([old.key for old in before.values()])))
    _insert(connection, texts, [{"document": keys[entry.id], "text": entry.document.text} for entry, _ in entries])
    _swap_chunks(connection, collection, {keys[entry.id]: cut for entry, cut in entries})
    _apply_folder_options(connection, collection, stored)


def recut(connection: Connection, collection: int, chunker: str, cuts: dict[int, list[Chunk]]) -> None:
    """Gives documents, by key, new chunks for the text that they have."""
    connection.execute(update(documents).where(documents.c.key.in_(cuts)).values(chunker=chunker))
    _swap_chunks(connection, collection, cuts)


def remove(connection: Connection, collection: int, keys: Sequence[int]) -> None:
    for batch in batched(keys):
        log(connection, "removed", chunks.c.document.in_(batch))
        _touch_superseded(connection, collection, batch)
        keep_restricted(connection, documents.c.key.in_(batch))
        connection.execute(delete(documents).where(documents.c.key.in_(batch)))
        revise(connection, collection)


def keep_restricted(connection: Connection, which: ColumnElement[bool]) -> None:
    """For documents whose text is about to go: that must not open it in stored turns."""
    restricted = select(documents.c.key).where(which, documents.c.restricted)
    connection.execute(update(turn_sources).where(turn_sources.c.document.in_(restricted)).values(restricted=True))


def relabel(connection: Connection, collection: int, which: ColumnElement[bool]) -> None:
    """Gives documents the options that their folders have now."""
    _apply_folder_options(connection, collection, held(connection, collection, which))
    theirs = select(documents.c.key).where(documents.c.collection == collection, which)
    log(connection, "relabelled", chunks.c.document.in_(theirs))


def _apply_folder_options(connection: Connection, collection: int, stored: Sequence[Held]) -> None:
    """Settles each document's readers, metadata and URL. What it says of itself wins."""
    folders = Folders.read(connection, collection)
    for batch in batched(stored):
        rows, reader_rows, label_rows = [], [], []
        for document in batch:
            inherited = folders.inherited(document.origin, document.name)
            groups = inherited.readers if document.own_readers is None else document.own_readers
            metadata = inherited.metadata | document.own_metadata
            rows.append(
                {
                    "_key": document.key,
                    "restricted": groups is not None,
                    "metadata": metadata,
                    "url": _url(document, inherited),
                }
            )
            reader_rows += [{"document": document.key, "reader": group} for group in set(groups or ())]
            label_rows += [{"document": document.key} | label for label in _labels(metadata)]
        _update(connection, rows)
        _touch_superseded(connection, collection, [each.key for each in batch])
        for table, values in ((readers, reader_rows), (labels, label_rows)):
            connection.execute(delete(table).where(table.c.document.in_([each.key for each in batch])))
            _insert(connection, table, values)
        _touch_superseded(connection, collection, [each.key for each in batch])
        revise(connection, collection)


def _touch_superseded(connection: Connection, collection: int, successors: Sequence[int]) -> None:
    """The documents that these supersede may come into force, or go out of it."""
    named = select(labels.c.text).where(labels.c.name == SUPERSEDES, labels.c.document.in_(successors))
    if ids := connection.scalars(named).all():
        theirs = select(documents.c.key).where(documents.c.collection == collection, documents.c.id.in_(ids))
        log(connection, "relabelled", chunks.c.document.in_(theirs))


def forget_files(connection: Connection, collection: int, which: ColumnElement[bool]) -> None:
    """The next sync reads them again."""
    connection.execute(delete(files).where(files.c.collection == collection, which))


def _swap_chunks(connection: Connection, collection: int, cuts: dict[int, list[Chunk]]) -> None:
    theirs = chunks.c.document.in_(cuts)
    log(connection, "removed", theirs)
    connection.execute(delete(chunks).where(theirs))
    rows = [
        {"collection": collection, "document": key, "embedded_by": ""}
        | chunk._asdict()
        | {"rows": chunk.rows and astuple(chunk.rows)}
        for key, cut in cuts.items()
        for chunk in cut
    ]
    _insert(connection, chunks, rows)
    log(connection, "added", theirs)
    revise(connection, collection)


def _url(document: Held, inherited: Inherited) -> str | None:
    own = document.own_metadata.get("url")
    return own if isinstance(own, str) and re.fullmatch(r"https?://\S+", own) else inherited.url


def _labels(metadata: Metadata) -> Iterator[dict[str, Any]]:
    for name, values in metadata.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, str | float | int):
                text, number = label_of(value)
                yield {"name": name, "text": text, "number": number}


def _insert(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        connection.execute(insert(table), rows)


def _update(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        connection.execute(update(documents).where(documents.c.key == bindparam("_key")), rows)
