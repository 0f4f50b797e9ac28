"""LlamaIndex, with faiss and its BM25 retriever."""

from pathlib import Path

import faiss
from huggingface_hub.constants import HF_HUB_CACHE
from llama_index.core import StorageContext, VectorStoreIndex, load_index_from_storage
from llama_index.core.schema import TextNode
from llama_index.embeddings.huggingface import HuggingFaceEmbedding
from llama_index.retrievers.bm25 import BM25Retriever
from llama_index.vector_stores.faiss import FaissVectorStore


def index(passages: dict[str, str], encoder: str, folder: Path) -> None:
    # In order of length, which spares it the padding that its small batches would otherwise have.
    nodes = [TextNode(id_=key, text=text) for key, text in sorted(passages.items(), key=lambda each: len(each[1]))]
    model = _model(encoder)
    vectors = FaissVectorStore(faiss.IndexFlatIP(len(model.get_query_embedding("size"))))
    storage = StorageContext.from_defaults(vector_store=vectors)
    VectorStoreIndex(nodes, storage_context=storage, embed_model=model)
    storage.persist(folder / "vectors")
    BM25Retriever.from_defaults(nodes=nodes).persist(str(folder / "keywords"))


def nearest(queries: list[str], encoder: str, folder: Path, limit: int) -> list[list[str]]:
    saved = str(folder / "vectors")
    storage = StorageContext.from_defaults(vector_store=FaissVectorStore.from_persist_dir(saved), persist_dir=saved)
    retriever = load_index_from_storage(storage, embed_model=_model(encoder)).as_retriever(similarity_top_k=limit)
    return [[hit.node_id for hit in retriever.retrieve(query)] for query in queries]


def _model(encoder: str) -> HuggingFaceEmbedding:
    return HuggingFaceEmbedding(encoder, device="cpu", cache_folder=HF_HUB_CACHE)
