"""Documents put and deleted one by one, by id, rather than by a folder's sync."""

from dataclasses import replace

from sqlalchemy import Connection

from corpora import store
from corpora.catalogue import no_such_document
from corpora.document import Document
from corpora.report import IndexReport
from corpora.scope import Scope
from corpora.store import Entry, batched
from corpora.writer import CollectionWriter
from groundwell.storage.tables import documents, files


def put_documents(
    writer: CollectionWriter, editor: Scope, given: dict[str, Document], report: IndexReport, *, public: bool
) -> None:
    """A document keeps its readers unless it names others, or `public` lifts its own.

    One that came from a folder stays that folder's: it has the folder's readers, and the next sync restores its file.
    One that the editor may not read always counts as updated, or they could test a guess at its text.
    """
    for ids in batched(list(given)):
        with writer.database.read() as connection:
            named, collection = documents.c.id.in_(ids), writer.collection.key
            before = {each.id: each for each in store.held(connection, collection, named)}
            hidden = {each.id for each in store.held(connection, collection, named & ~editor.admits())}
        entries = []
        for document_id in ids:
            old, entry = before.get(document_id), Entry(document_id, None, replace(given[document_id], name=""), public)
            if old and old.is_unchanged_by(entry):
                report.updated += document_id in hidden
                report.unchanged += document_id not in hidden
            else:
                report.count("updated" if old else "added", document_id)
                entries.append(entry)
        if entries:
            writer.put(entries)


def delete_document(connection: Connection, collection: int, document_id: str) -> None:
    held = store.held(connection, collection, documents.c.id == document_id)
    if not held:
        raise no_such_document(document_id)
    store.forget_files(connection, collection, files.c.path == held[0].origin)
    store.remove(connection, collection, [held[0].key])
