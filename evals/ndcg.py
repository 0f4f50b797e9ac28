"""nDCG@10, as trec_eval computes it."""

import math
import statistics
from collections.abc import Iterable, Mapping

from evals.datasets import Judged


def ndcg_at_10(ranked: list[str], relevance: dict[str, int]) -> float:
    def gain(grades: Iterable[int]) -> float:
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(grades) if rank < 10)

    return gain(relevance.get(each, 0) for each in ranked) / gain(sorted(relevance.values(), reverse=True))


def mean_ndcg(found: Mapping[str, Iterable[str]], judged: Judged) -> float:
    """`found` has the document of each hit, by query. A document ranks where its best hit does."""
    scores = (ndcg_at_10(list(dict.fromkeys(found[key])), judged.relevance[key]) for key in judged.queries)
    return round(statistics.fmean(scores), 4)
