"""Keeps a collection's chunks cut for its encoder, and its encoder right for its languages."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

from sqlalchemy import Connection, select

from corpora import store
from corpora.chunking import Chunker
from corpora.collections import Collection, ensure_collection, find_collection, languages_of, main_languages, revise
from corpora.document import Document
from corpora.store import Entry
from groundwell.errors import ConflictError
from groundwell.storage.database import Database
from groundwell.storage.tables import documents, texts
from groundwell.text.language import language_of
from inference.encoders import SentenceEncoder
from inference.models import Models

_RECUT_BATCH = 200
_log = logging.getLogger("groundwell.indexing")


class CollectionWriter:
    """`after_write` is called after each batch of new chunks or vectors."""

    def __init__(self, database: Database, models: Models, tenant: str, name: str, *, create: bool) -> None:
        self.database = database
        self.after_write: Callable[[], object] = lambda: None
        self._models = models
        self._chunker = lru_cache(maxsize=1)(lambda name: Chunker(models.encoder(name)))
        with (database.write if create else database.read)() as connection:
            self.collection = (ensure_collection if create else find_collection)(connection, tenant, name)

    @property
    def encoder(self) -> SentenceEncoder:
        return self._models.encoder(self.collection.encoder or self._models.english.encoder)

    def refresh(self) -> None:
        with self.database.read() as connection:
            self._reread(connection)

    def use_encoder(self, name: str, *, chosen: bool) -> None:
        """A model that cannot be had raises before anything changes."""
        while (name, chosen) != (self.collection.encoder, self.collection.encoder_chosen):
            self._models.encoder(name).model.prepare()
            fingerprint = self.collection.fingerprint if name == self.collection.encoder else None
            self._revise(encoder=name, encoder_chosen=chosen, fingerprint=fingerprint)
            if not chosen:
                return

    def put(self, entries: Sequence[Entry], also: Callable[[Connection], object] = lambda _: None) -> None:
        """One transaction, which `also` is part of: a search sees each document's old version or its new one."""
        if self.collection.encoder is None:
            self._choose_encoder(Counter(language_of(entry.document.text) for entry in entries))
        chunker = self._chunker(self.encoder.model.name)
        cuts = list(zip(entries, chunker([entry.document for entry in entries]), strict=True))
        with self.database.write() as connection:
            self._reread(connection)
            also(connection)
            store.put(connection, self.collection.key, chunker.signature, cuts)
        self.after_write()

    def settle(self) -> None:
        """Chooses the encoder for the text now held, and cuts again what was cut for another."""
        with self.database.read() as connection:
            languages = languages_of(connection, self.collection)
        if languages:
            self._choose_encoder(languages)
        while self._recut_some():
            self.after_write()

    def begin_embedding(self) -> Collection:
        """From here on only this encoder's vectors are searched."""
        while self.collection.fingerprint != self.encoder.fingerprint:
            self._revise(fingerprint=self.encoder.fingerprint)
        return self.collection

    def _choose_encoder(self, languages: Counter[str]) -> None:
        """Once there are vectors, they are given up only for an encoder that reads more."""
        mixed = main_languages(languages) != {"en"}
        current, english = self.collection, self._models.english.encoder
        if current.encoder_chosen:
            return
        if current.fingerprint is None or (mixed and current.encoder == english):
            if mixed and current.encoder != self._models.multilingual.encoder:
                _log.info("Some text is not in English, so %s gets the multilingual encoder.", current.name)
            self.use_encoder(self._models.multilingual.encoder if mixed else english, chosen=False)

    def _recut_some(self) -> bool:
        chunker = self._chunker(self.encoder.model.name)
        stale = (documents.c.collection == self.collection.key) & (documents.c.chunker != chunker.signature)
        with self.database.read() as connection:
            columns = select(*documents.c["key", "version", "title", "title_is_name"], texts.c.text).join_from(
                documents, texts
            )
            rows = connection.execute(columns.where(stale).limit(_RECUT_BATCH)).all()
        if not rows:
            return False
        chunks = chunker([Document(title=row.title, title_is_name=row.title_is_name, text=row.text) for row in rows])
        cuts = {(row.key, row.version): each for row, each in zip(rows, chunks, strict=True)}
        with self.database.write() as connection:
            now = store.held(connection, self.collection.key, documents.c.key.in_([row.key for row in rows]))
            same = {each.key: cuts[each.key, each.version] for each in now if (each.key, each.version) in cuts}
            store.recut(connection, self.collection.key, chunker.signature, same)
        return True

    def _revise(self, **values: object) -> None:
        """Unless another writer has meanwhile changed the encoder, in which case theirs stands."""
        believed = self.collection.encoder
        with self.database.write() as connection:
            self._reread(connection)
            if self.collection.encoder == believed:
                revise(connection, self.collection.key, **values)
                self._reread(connection)

    def _reread(self, connection: Connection) -> None:
        now = find_collection(connection, self.collection.tenant, self.collection.name)
        if now.key != self.collection.key:
            raise ConflictError(f"The collection {now.name!r} was deleted meanwhile. Send the documents again.")
        self.collection = now
