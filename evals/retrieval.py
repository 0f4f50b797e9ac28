"""How well each mode ranks a judged data set, beside other frameworks with the same encoder."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from rich.console import Console
from rich.table import Table

from app.indexing import IndexRequest, Progress
from app.requests import SearchRequest
from app.service import Service
from evals import loop
from evals.datasets import Judged
from evals.latency import median_and_p95
from evals.ndcg import mean_ndcg
from evals.peers import installed_peers, run_step, write_texts
from groundwell import Principal
from inference.local_model import LocalModel
from inference.manifest import fingerprint_of
from retrieval.modes import DEFAULT_MODE, Mode

_HITS = 30
"""Enough for ten documents, since each may give three."""


@dataclass(frozen=True, slots=True)
class Score:
    """`median_ms` is None for a peer: `eval speed` times those."""

    dataset: str
    system: str
    queries: int
    ndcg: float
    median_ms: float | None = None


@dataclass(frozen=True, slots=True)
class Trial:
    """One data set. `work` holds the service's home and the peers' vectors, so that a second run embeds nothing."""

    service: Service
    judged: Judged
    work: Path
    embedder: str | None
    progress: Progress

    @property
    def collection(self) -> str:
        return fingerprint_of(self.judged.corpus, self.embedder)

    def index(self) -> None:
        file = self.work / f"{self.collection}.jsonl"
        file.write_text("\n".join(row.model_dump_json(by_alias=True) for row in self.judged.corpus), encoding="utf-8")
        self.service.indexer.run(IndexRequest([file], self.collection, self.embedder), Principal(), self.progress)

    def ours(self, *, rerank: bool) -> Iterator[Score]:
        """Every mode as typed; then the default one reranked if so asked, and rewritten if an LLM is set."""
        self.index()
        ways: dict[str, dict[str, Any]] = {mode: {"mode": mode} for mode in get_args(Mode)}
        if rerank:
            ways[f"{DEFAULT_MODE}, reranked"] = {"rerank": True}
        if self.service.llm:
            ways[f"{DEFAULT_MODE}, rewritten"] = {"rewrite": True}
        for name, options in ways.items():
            yield loop.run(self._score(name, {"collection": self.collection, "rewrite": False} | options))

    def peers(self) -> Iterator[Score]:
        """They take each document whole, as their default chunk sizes would, and share one set of vectors.

        They are run only with a sentence-transformers model.
        """
        encoder = self.service.library.collection(Principal(), self.collection).embedder or ""
        if not isinstance(self.service.models.encoder(encoder).model, LocalModel):
            return
        work = self.work / f"peers-{fingerprint_of(self.collection, encoder)}"
        work.mkdir(exist_ok=True)
        whole = ((row.id, f"{row.title}\n{row.text}".strip()) for row in self.judged.corpus)
        passages = write_texts(work / "passages.jsonl", (each for each in whole if each[1]))
        queries = write_texts(work / "queries.jsonl", self.judged.queries.items())
        peers = installed_peers()
        for done, (name, module) in enumerate(peers.items()):
            self.progress(f"{self.judged.name}: peers", done, len(peers))
            run_step(module, "index-exact", passages, encoder, work / module)
            run_step(module, "search", queries, encoder, work / module)
            for way, found in json.loads((work / module / "search.json").read_bytes()).items():
                yield Score(self.judged.name, f"{name}, {way}", len(found), mean_ndcg(found, self.judged))

    async def _score(self, name: str, options: dict[str, Any]) -> Score:
        found, times = {}, []
        for key, text in self.judged.queries.items():
            started = time.perf_counter()
            result = await self.service.search(SearchRequest.of(query=text, limit=_HITS, **options), Principal())
            times.append((time.perf_counter() - started) * 1000)
            found[key] = [hit.document_id for hit in result.hits]
            self.progress(f"{self.judged.name}: {name}", len(found), len(self.judged.queries))
        return Score(self.judged.name, name, len(found), mean_ndcg(found, self.judged), median_and_p95(times)[0])


def print_scores(scores: list[Score]) -> None:
    table = Table("Data set", "System", "Queries", "nDCG@10", "Median ms", box=None)
    for each in scores:
        table.add_row(each.dataset, each.system, str(each.queries), f"{each.ndcg:.4f}", str(each.median_ms or ""))
    Console(markup=False).print(table)
