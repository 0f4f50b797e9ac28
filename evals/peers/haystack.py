"""Haystack, with its in-memory store, which keeps BM25 statistics as it is written to."""

from pathlib import Path

import numpy as np
from haystack import Document
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack_integrations.components.embedders.sentence_transformers import SentenceTransformersDocumentEmbedder


def index(passages: dict[str, str], encoder: str, folder: Path) -> None:
    store = InMemoryDocumentStore(embedding_similarity_function="cosine")
    store.write_documents(_embedded([Document(id=key, content=text) for key, text in passages.items()], encoder))
    store.save_to_disk(str(folder / "store.json"))


def nearest(queries: list[str], encoder: str, folder: Path, limit: int) -> list[list[str]]:
    """Ranked here from its saved vectors, since its own scan takes a tenth of a second a query."""
    stored = InMemoryDocumentStore.load_from_disk(str(folder / "store.json")).filter_documents()
    asked = _embedded([Document(content=query) for query in queries], encoder)
    scores = np.array([each.embedding for each in asked]) @ np.array([each.embedding for each in stored]).T
    return [[stored[at].id for at in np.argsort(-row)[:limit]] for row in scores]


def _embedded(documents: list[Document], encoder: str) -> list[Document]:
    embedder = SentenceTransformersDocumentEmbedder(model=encoder, progress_bar=False, normalize_embeddings=True)
    embedder.warm_up()
    return list(embedder.run(documents)["documents"])
