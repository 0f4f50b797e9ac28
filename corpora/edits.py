"""Documents put and deleted one by one, by id, rather than by a folder's sync."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Literal

from sqlalchemy import Connection

from corpora import store
from corpora.catalogue import no_such_document
from corpora.document import Document
from corpora.scope import Scope
from corpora.store import Entry
from corpora.writer import CollectionWriter
from groundwell.storage.tables import documents, files

Outcome = Literal["added", "updated", "unchanged"]


def put_documents(
    writer: CollectionWriter,
    editor: Scope,
    given: Mapping[str, Document],
    *,
    public: bool,
    note: Callable[[dict[str, Outcome], Connection], object] = lambda *_: None,
) -> dict[str, Outcome]:
    """In one transaction, which `note` is part of. A document keeps its readers unless it names others, or `public`.

    One that came from a folder stays that folder's: it has the folder's readers, and the next sync restores its file.
    One that the editor may not read always counts as updated, or they could test a guess at its text.
    """
    with writer.database.read() as connection:
        named, collection = documents.c.id.in_(given), writer.collection.key
        before = {each.id: each for each in store.held(connection, collection, named)}
        hidden = {each.id for each in store.held(connection, collection, named & ~editor.admits())}
    outcomes: dict[str, Outcome] = {}
    entries = []
    for document_id, document in given.items():
        old, entry = before.get(document_id), Entry(document_id, None, replace(document, name=""), public)
        if old and old.is_unchanged_by(entry):
            outcomes[document_id] = "updated" if document_id in hidden else "unchanged"
        else:
            outcomes[document_id] = "updated" if old else "added"
            entries.append(entry)
    if entries:
        writer.put(entries, partial(note, outcomes))
    else:
        with writer.database.write() as connection:
            note(outcomes, connection)
    return outcomes


def delete_document(connection: Connection, collection: int, document_id: str) -> None:
    held = store.held(connection, collection, documents.c.id == document_id)
    if not held:
        raise no_such_document(document_id)
    store.forget_files(connection, collection, files.c.path == held[0].origin)
    store.remove(connection, collection, [held[0].key])
