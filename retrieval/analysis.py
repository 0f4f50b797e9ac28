"""What a keyword engine is given for a chunk and for a query, so that both tiers' engines rank alike."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from corpora.passages import Indexable
from groundwell.text.terms import STOP_WORDS, Spellings, index_terms, terms

_FUNCTION_TERMS = frozenset(terms(" ".join(STOP_WORDS)))


def fields_of(chunk: Indexable) -> dict[str, list[str]]:
    place = index_terms(chunk.place, chunk.language)
    return {"place": place, "terms": place + index_terms(chunk.text, chunk.language)}


def clauses(
    asked: Sequence[Spellings], weights: Callable[[Spellings], dict[str, float]], place_weight: float
) -> list[tuple[str, str, float]]:
    """Each is a field, a term, and what its score is multiplied by."""
    fields = {"terms": 1.0, "place": place_weight} if place_weight else {"terms": 1.0}
    return [
        (field, term, count * share * weight)
        for spellings, count in Counter(asked).items()
        for term, weight in weights(spellings).items()
        for field, share in fields.items()
    ]


def spelling_weights(spellings: Spellings, frequency_of: Callable[[str], int], chunks: int) -> dict[str, float]:
    """Makes a word weigh by how rare it is in all languages together, or a few stray chunks would be far ahead."""
    if len(spellings) == 1:
        return dict.fromkeys(spellings, 1.0)
    held = {term: frequency for term in sorted(spellings) if (frequency := frequency_of(term))}
    shared = _idf(sum(held.values()), chunks)
    return {term: shared / _idf(frequency, chunks) for term, frequency in held.items()}


def telling(found: list[str]) -> list[str]:
    """The terms to hash. Counts have no weight for rarity, so function words would be most of a vector's length."""
    return [term for term in found if term not in _FUNCTION_TERMS] or found


def _idf(frequency: int, chunks: int) -> float:
    return math.log(1 + (max(0, chunks - frequency) + 0.5) / (frequency + 0.5))
