"""Haystack, with its in-memory store, which keeps BM25 statistics as it is written to."""

from pathlib import Path

import numpy as np
from haystack import Document
from haystack.components.joiners import DocumentJoiner
from haystack.components.retrievers.in_memory import InMemoryBM25Retriever, InMemoryEmbeddingRetriever
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack_integrations.components.embedders.sentence_transformers import (
    SentenceTransformersDocumentEmbedder,
    SentenceTransformersTextEmbedder,
)

from evals.peers import Search, Vectors


def index(passages: dict[str, str], encoder: str, folder: Path, vectors: Vectors, *, exact: bool) -> None:
    documents = [
        Document(id=key, content=text, embedding=None if vectors is None else vectors[at].tolist())
        for at, (key, text) in enumerate(passages.items())
    ]
    # The vectors have length one, and asked for the cosine it would scale them all again for each query.
    store = InMemoryDocumentStore(embedding_similarity_function="dot_product")
    store.write_documents(_embedded(documents, encoder) if vectors is None else documents)
    store.save_to_disk(str(folder / "store.json"))


def searchers(encoder: str, folder: Path, limit: int) -> dict[str, Search]:
    store = InMemoryDocumentStore.load_from_disk(str(folder / "store.json"))
    embedder = SentenceTransformersTextEmbedder(model=encoder, progress_bar=False, normalize_embeddings=True)
    embedder.warm_up()
    keywords, meaning = InMemoryBM25Retriever(store, top_k=limit), InMemoryEmbeddingRetriever(store, top_k=limit)
    joiner = DocumentJoiner("reciprocal_rank_fusion", top_k=limit)

    def search(query: str) -> list[str]:
        found = [keywords.run(query)["documents"], meaning.run(embedder.run(query)["embedding"])["documents"]]
        return [each.id for each in joiner.run(found)["documents"]]

    return {"reciprocal rank": search}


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
