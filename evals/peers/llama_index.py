"""LlamaIndex, with faiss and its BM25 retriever."""

from functools import partial
from pathlib import Path
from typing import Any

import faiss
from huggingface_hub.constants import HF_HUB_CACHE
from llama_index.core import StorageContext, VectorStoreIndex, load_index_from_storage
from llama_index.core.llms import MockLLM
from llama_index.core.retrievers import QueryFusionRetriever
from llama_index.core.schema import TextNode
from llama_index.embeddings.huggingface import HuggingFaceEmbedding
from llama_index.retrievers.bm25 import BM25Retriever
from llama_index.vector_stores.faiss import FaissVectorStore

from evals.peers import Search, Vectors


def index(passages: dict[str, str], encoder: str, folder: Path, vectors: Vectors, *, exact: bool) -> None:
    nodes = [
        TextNode(id_=key, text=text, embedding=None if vectors is None else vectors[at].tolist())
        for at, (key, text) in enumerate(passages.items())
    ]
    # In order of length, which spares it the padding that its small batches would otherwise have.
    nodes.sort(key=lambda node: len(node.text))
    model = _model(encoder)
    store = FaissVectorStore(faiss.IndexFlatIP(len(model.get_query_embedding("size"))))
    storage = StorageContext.from_defaults(vector_store=store)
    VectorStoreIndex(nodes, storage_context=storage, embed_model=model)
    storage.persist(folder / "vectors")
    for node in nodes:
        node.embedding = None  # It would otherwise save them a second time, as text.
    BM25Retriever.from_defaults(nodes=nodes).persist(str(folder / "keywords"))


def nearest(queries: list[str], encoder: str, folder: Path, limit: int) -> list[list[str]]:
    retriever = _by_meaning(encoder, folder, limit)
    return [_found(retriever, query) for query in queries]


def searchers(encoder: str, folder: Path, limit: int) -> dict[str, Search]:
    keywords = BM25Retriever.from_persist_dir(str(folder / "keywords"))
    keywords.similarity_top_k = min(limit, len(keywords.corpus))
    both = [_by_meaning(encoder, folder, limit), keywords]
    # With one query it never calls the LLM, but wants one.
    fusion = partial(QueryFusionRetriever, both, MockLLM(), similarity_top_k=limit, num_queries=1, use_async=False)
    modes = {"reciprocal rank": "reciprocal_rerank", "relative score": "relative_score"}
    return {name: partial(_found, fusion(mode=mode)) for name, mode in modes.items()}


def _by_meaning(encoder: str, folder: Path, limit: int) -> Any:
    saved = str(folder / "vectors")
    storage = StorageContext.from_defaults(vector_store=FaissVectorStore.from_persist_dir(saved), persist_dir=saved)
    return load_index_from_storage(storage, embed_model=_model(encoder)).as_retriever(similarity_top_k=limit)


def _found(retriever: Any, query: str) -> list[str]:
    return [hit.node_id for hit in retriever.retrieve(query)]


def _model(encoder: str) -> HuggingFaceEmbedding:
    return HuggingFaceEmbedding(encoder, device="cpu", cache_folder=HF_HUB_CACHE)
