"""Collections and their documents, changed one request at a time."""

import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import delete

from app.indexing import Indexer, quietly
from corpora import catalogue
from corpora.catalogue import DocumentInfo, WholeDocument
from corpora.changes import release
from corpora.collections import Collection, all_collections, find_collection
from corpora.document import Document
from corpora.edits import Outcome, delete_document, put_documents
from corpora.embedding import count_unembedded, drop_unused_vectors
from corpora.readers.pool import ReaderPool
from corpora.scope import Scope
from corpora.store import keep_restricted
from groundwell import Principal
from groundwell.errors import ConflictError, InvalidInputError
from groundwell.storage.database import TakenError
from groundwell.storage.tables import chunks, collections, documents

_DROP_WAITS_SECONDS = 2


class CollectionInfo(BaseModel, frozen=True):
    """`documents` counts those that the caller may read. `unembedded` chunks are found by keyword only."""

    name: str
    embedder: str | None
    documents: int
    unembedded: int


class Library:
    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._database = indexer.database

    def collections(self, principal: Principal) -> list[CollectionInfo]:
        with self._database.read() as connection:
            names = [each.name for each in all_collections(connection, principal.tenant)]
        return [self.collection(principal, name) for name in names]

    def collection(self, principal: Principal, name: str) -> CollectionInfo:
        with self._database.read() as connection:
            found = find_collection(connection, principal.tenant, name)
            held = catalogue.count_documents(connection, Scope(principal), found.key)
            return CollectionInfo(
                name=name, embedder=found.encoder, documents=held, unembedded=count_unembedded(connection, found)
            )

    def create(self, principal: Principal, name: str) -> CollectionInfo:
        with self._database.read() as connection:
            if any(each.name == name for each in all_collections(connection, principal.tenant)):
                raise ConflictError(f"There is already a collection named {name!r}. Choose another name, or use it.")
        self._indexer.writer(principal.tenant, name)
        return self.collection(principal, name)

    def drop(self, principal: Principal, name: str) -> None:
        """It waits a little for the upkeep after an edit, but not for a folder's sync. An upload's job goes with it."""
        collection, deadline = self._find(principal, name), time.monotonic() + _DROP_WAITS_SECONDS
        while True:
            with suppress(TakenError), self._indexer.turn_at(collection, wait=False):
                # First, so that an index which cannot be reached is not left behind with nothing to name it.
                self._indexer.searcher.drop(collection)
                with self._database.write() as connection:
                    keep_restricted(connection, documents.c.collection == collection.key)
                    release(connection, chunks.c.collection == collection.key)
                    connection.execute(delete(collections).where(collections.c.key == collection.key))
                    drop_unused_vectors(connection, principal.tenant)
                break
            if time.monotonic() > deadline:
                raise ConflictError(f"The collection {name!r} is being indexed. Delete it once that has ended.")
            time.sleep(0.05)
        self._indexer.searcher.drop(collection)

    def documents(self, principal: Principal, name: str, after: str, limit: int) -> list[DocumentInfo]:
        key = self._find(principal, name).key
        with self._database.read() as connection:
            return catalogue.list_documents(connection, Scope(principal), key, after, limit)

    def document(self, principal: Principal, name: str, document_id: str) -> WholeDocument:
        key = self._find(principal, name).key
        with self._database.read() as connection:
            return catalogue.whole_document(connection, Scope(principal), key, document_id)

    def read_upload(self, file_name: str, path: Path) -> tuple[Document, list[str]]:
        """The one document of a file, and what of it was left unread."""
        with ReaderPool(self._indexer.limits) as readers:
            (reading,) = readers.read_all([(file_name, path)])
        if not reading.documents:
            raise InvalidInputError(f"{file_name}: {'; '.join(reading.problems) or 'holds no document'}.")
        if reading.documents[0].name:
            raise InvalidInputError(f"{file_name}: its rows are documents with their own ids. Upload it as a job.")
        return reading.documents[0], reading.problems

    def put(self, principal: Principal, name: str, document_id: str, document: Document, *, public: bool) -> Outcome:
        """Returns once the document can be searched in every mode, even while a job runs. Makes the collection."""
        writer = self._indexer.writer(principal.tenant, name)
        outcomes = put_documents(writer, Scope(principal), {document_id: document}, public=public)
        writer.after_write()
        self._indexer.embed(writer, quietly, documents.c.id == document_id)
        return outcomes[document_id]

    def delete(self, principal: Principal, name: str, document_id: str) -> None:
        key = self._find(principal, name).key
        with self._database.write() as connection:
            delete_document(connection, key, document_id)
            drop_unused_vectors(connection, principal.tenant)

    def _find(self, principal: Principal, name: str) -> Collection:
        with self._database.read() as connection:
            return find_collection(connection, principal.tenant, name)
