"""Combines rankings whose scores are on different scales."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from retrieval.options import Fusion

Ranking = dict[int, float]
"""Scores by chunk key, best first."""

_RRF_K = 60


def ranked(scores: Iterable[tuple[int, float]]) -> Ranking:
    """Of two that tie, the older chunk is first."""
    return dict(sorted(scores, key=lambda hit: (-hit[1], hit[0])))


def normalised(ranking: Ranking, floor: float | None = None) -> Ranking:
    """From 0 at `floor`, by default the lowest score, to 1 at the highest. Where those are equal, all score 1."""
    high = max(ranking.values(), default=0.0)
    low = min(ranking.values(), default=0.0) if floor is None else floor
    return {key: (score - low) / (high - low) if high > low else 1.0 for key, score in ranking.items()}


def ranks(ranking: Ranking) -> dict[int, int]:
    """From 1. Chunks that tie share the best of their ranks."""
    first: dict[float, int] = {}
    return {key: first.setdefault(score, rank) for rank, (key, score) in enumerate(ranking.items(), start=1)}


def fused(weighted: Iterable[tuple[Ranking, float]]) -> Ranking:
    """The weighted mean. A chunk that a ranking lacks scores 0 there; an empty ranking has no say."""
    rankings = [(ranking, weight) for ranking, weight in weighted if ranking and weight]
    total = sum(weight for _, weight in rankings)
    scores: Ranking = defaultdict(float)
    for ranking, weight in rankings:
        for key, score in ranking.items():
            scores[key] += score * weight / total
    return ranked(scores.items())


def fused_variants(weighted: Sequence[tuple[Ranking, float]], fusion: Fusion) -> Ranking:
    """The rankings of one query's variants as one. A single ranking keeps its own scores."""
    if len(weighted) == 1:
        return weighted[0][0]
    return fused((_votes(ranking, fusion), weight) for ranking, weight in weighted)


def _votes(ranking: Ranking, fusion: Fusion) -> Ranking:
    scores = normalised(ranking) if fusion == "scoreAndRank" else dict.fromkeys(ranking, 0.0)
    return {key: scores[key] + 1 / (_RRF_K + rank) for key, rank in ranks(ranking).items()}
