"""Real passages with their vectors, and collections of any size made from them without embedding again."""

import hashlib
import itertools
import random
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from app.cli.shared import open_service
from app.indexing import IndexRequest, Progress
from app.service import Service
from corpora import store
from corpora.chunking import Chunk, Chunker
from corpora.collections import find_collection
from corpora.document import Document
from corpora.embedding import read_vectors, store_vectors
from corpora.passages import Passage, read_passages
from corpora.scope import Scope
from groundwell import Principal
from groundwell.errors import InvalidInputError
from groundwell.storage.database import batched
from groundwell.storage.tables import chunks, documents
from inference.manifest import fingerprint_of

LOTS = 10_000
"""Each document has two numbers below this in its metadata: a random `lot`, and a `shelf` that follows its folder."""
_WORDS_SWAPPED = 0.15
_VECTOR_SHIFT = 0.4
_DOCUMENTS_AT_ONCE = 1000


@dataclass(frozen=True, slots=True)
class Stock:
    passages: list[Passage]
    vectors: NDArray[np.float16]
    encoder: str

    @classmethod
    def read(cls, service: Service, name: str, size: int) -> "Stock":
        """The first `size` passages of a collection."""
        passages, vectors, scope = [], [], Scope(Principal(operator=True))
        with service.database.read() as connection:
            collection = find_collection(connection, scope.principal.tenant, name)
            first = select(chunks.c.key).where(chunks.c.collection == collection.key).order_by(chunks.c.key)
            for keys in batched(connection.scalars(first.limit(size)).all()):
                if rows := read_vectors(connection, collection, keys):
                    passages += read_passages(connection, scope, rows.keys.tolist())
                    vectors.append(rows.vectors)
        if len(passages) < size or not collection.encoder:
            raise InvalidInputError(f"The folder has {len(passages):,} passages, not {size:,}. Lower --passages.")
        return cls(passages, np.vstack(vectors), collection.encoder)

    @classmethod
    def of_folder(cls, folder: Path, work: Path, size: int, progress: Progress) -> tuple["Stock", Path]:
        """With the folder in `work` that keeps what is built from them, for as long as they stay the same."""
        with open_service(work / f"source-{fingerprint_of(str(folder.resolve()))}") as service:
            service.indexer.run(IndexRequest([folder]), Principal(operator=True), progress)
            stock = cls.read(service, "default", size)
        return stock, work / f"speed-{fingerprint_of(stock.encoder, [each.text for each in stock.passages])}"

    def home(self, work: Path, size: int, progress: Progress) -> Path:
        """One with so many passages, which is built once and must not be changed."""
        if not (home := work / str(size)).exists():
            self.build(work / "unfinished", size, progress).rename(home)
        return home

    def build(self, home: Path, size: int, progress: Progress) -> Path:
        shutil.rmtree(home, ignore_errors=True)
        with open_service(home) as service:
            self.fill(service, size, 0, progress)
            finish(service)
        return home

    def queries(self, count: int) -> list[str]:
        """The documents' descriptions, or the titles of those that have none."""
        said = sorted({str(each.metadata.get("description") or each.title).strip() for each in self.passages} - {""})
        return random.Random(0).sample(said, min(count, len(said)))

    def fill(self, service: Service, size: int, first_copy: int, progress: Progress) -> None:
        """Adds documents that have `size` passages in all. Copy 0 is the real text; later ones are perturbed.

        No snapshot of the vectors is written.
        """
        writer = service.indexer.writer(Principal().tenant, "default")
        writer.use_encoder(self.encoder, chosen=True)
        collection, signature = writer.begin_embedding(), Chunker(writer.encoder).signature
        made, done = self._documents(size, first_copy), 0
        while batch := list(itertools.islice(made, _DOCUMENTS_AT_ONCE)):
            vectors = {chunk.digest: row for _, cut, rows in batch for chunk, row in zip(cut, rows, strict=True)}
            ids = documents.c.id.in_([entry.id for entry, _, _ in batch])
            with service.database.write() as connection:
                store.put(connection, collection.key, signature, [(entry, cut) for entry, cut, _ in batch])
                keys = [each.key for each in store.held(connection, collection.key, ids)]
                store_vectors(connection, collection, vectors, chunks.c.document.in_(keys))
            writer.after_write()
            done += len(vectors)
            progress(f"Storing {size:,} passages", done, size)

    def _documents(self, size: int, first_copy: int) -> Iterator[tuple[store.Entry, list[Chunk], NDArray[np.float32]]]:
        generator, real = np.random.default_rng(first_copy), len(self.passages)
        places = (divmod(at, real) for at in range(first_copy * real, first_copy * real + size))
        by_document = itertools.groupby(places, lambda place: (place[0], self.passages[place[1]].document_key))
        for number, ((copy, _), group) in enumerate(by_document):
            rows = [row for _, row in group]
            texts, vectors = [self.passages[row].text for row in rows], self.vectors[rows].astype(np.float32)
            if copy:
                texts = [self._perturbed(text, generator) for text in texts]
                towards, away = self.vectors[generator.integers(real, size=(2, len(rows)))].astype(np.float32)
                vectors += _VECTOR_SHIFT * (towards - away)
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            cut, start = [], 0
            for row, text in zip(rows, texts, strict=True):
                was, digest = self.passages[row], hashlib.blake2b(f"{copy} {row}".encode(), digest_size=16).digest()
                cut.append(Chunk(start, start + len(text), text, was.headings, None, was.rows, was.language, digest))
                start += len(text) + 2
            metadata = was.metadata | {"lot": number * 7919 % LOTS, "shelf": rows[0] * LOTS // real}
            document = Document(title=was.title, text="\n\n".join(texts), metadata=metadata)
            yield store.Entry(f"{copy}/{rows[0]}/{was.document_id}", None, document), cut, vectors

    def _perturbed(self, text: str, generator: np.random.Generator) -> str:
        """Some of its words give way to those of another passage."""
        words, other = text.split(), self.passages[generator.integers(len(self.passages))].text.split()
        for at in np.flatnonzero(generator.random(len(words)) < _WORDS_SWAPPED).tolist():
            words[at] = other[at % len(other)]
        return " ".join(words)


def finish(service: Service) -> None:
    service.indexer.finish(service.indexer.writer(Principal().tenant, "default"))
