"""Combines rankings whose scores are on different scales."""

from collections import defaultdict
from collections.abc import Iterable

Ranking = dict[int, float]
"""Scores by chunk key."""


def normalised(ranking: Ranking, floor: float | None = None) -> Ranking:
    """From 0 at `floor`, by default the lowest score, to 1 at the highest. Where those are equal, all score 1."""
    high = max(ranking.values(), default=0.0)
    low = min(ranking.values(), default=0.0) if floor is None else floor
    return {key: (score - low) / (high - low) if high > low else 1.0 for key, score in ranking.items()}


def fused(weighted: Iterable[tuple[Ranking, float]]) -> Ranking:
    """The weighted mean, best first. A chunk that a ranking lacks scores 0 there; an empty ranking has no say."""
    rankings = [(ranking, weight) for ranking, weight in weighted if ranking and weight]
    total = sum(weight for _, weight in rankings)
    scores: Ranking = defaultdict(float)
    for ranking, weight in rankings:
        for key, score in ranking.items():
            scores[key] += score * weight / total
    return dict(sorted(scores.items(), key=lambda hit: (-hit[1], hit[0])))
