"""Why a chunk stands where it does."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from retrieval.fusion import Ranking, ranks
from retrieval.modes import Mode, Ranked
from retrieval.options import Variant


@dataclass(frozen=True, slots=True)
class Signal:
    """A chunk's score and rank in one list: that of one mode, or of the reranker, for one variant of the query."""

    variant: Variant
    query: str
    mode: Mode | Literal["rerank"]
    score: float
    rank: int


def explained(rankings: Mapping[Variant, Ranked], relevance: Ranking) -> dict[int, list[Signal]]:
    """By chunk key. A list that lacks the chunk gives it no signal."""
    signals: dict[int, list[Signal]] = defaultdict(list)
    for variant, each in rankings.items():
        for mode, ranking in each.rankings.items():
            for key, rank in ranks(ranking).items():
                signals[key].append(Signal(variant, each.text, mode, ranking[key], rank))
    for key, rank in ranks(relevance).items():
        signals[key].append(Signal("original", rankings["original"].text, "rerank", relevance[key], rank))
    return signals
