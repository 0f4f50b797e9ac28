"""Keeps one document, or one text that stands in many, from filling the list."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, chain

from corpora.passages import Passage
from groundwell.text.segments import is_qualifier
from groundwell.text.terms import CJK, content_terms, fold, has_cjk, is_negated

_SHARED = 0.8
"""Passages that share less of their words are not compared further."""
_MOST_INSERTED = 0.1
_NEGATIONS_KNOWN = ("en", "zh")
# A sign or a symbol can be all that parts two prices.
_WORD = re.compile(rf"[{CJK}]|[-−]?\d(?:[.,:]?\d)*|[^\W\d_{CJK}]+|[^\w\s.,;:!?'\"“”‘’*#|()\[\]`\-–—。，、；：！？]")


@dataclass(slots=True)
class Kept:
    """A passage, and the documents whose near-duplicates of it were dropped."""

    passage: Passage
    also_in: list[str] = field(default_factory=list)


def diverse(passages: Iterable[Passage], query: str, limit: int, per_source: int) -> tuple[list[Kept], bool]:
    """Up to `limit` in their order, and whether that took no refill. It reads no further than it must.

    A document gives more than `per_source` only when the others have no more to give.
    """
    seen: list[tuple[Kept, set[str]]] = []
    taken: Counter[int] = Counter()
    surplus: dict[int, None] = {}
    for passage in passages:
        over = taken[passage.document_key] >= per_source
        if over and len(surplus) >= limit:
            continue
        words = set(passage.text) if has_cjk(passage.text) else set(passage.text.lower().split())
        # What may yet be left out stands in for nothing but more of its kind.
        rivals = (each for at, each in enumerate(seen) if over or at not in surplus)
        alike = (kept for kept, theirs in rivals if _overlap(words, theirs))
        if original := next((kept for kept in alike if _repeats(passage, kept.passage, query)), None):
            if passage.document_id not in (original.passage.document_id, *original.also_in):
                original.also_in.append(passage.document_id)
            continue
        if over:
            surplus[len(seen)] = None
        seen.append((Kept(passage), words))
        taken[passage.document_key] += 1
        if len(seen) - len(surplus) == limit:
            break
    missing = limit - (len(seen) - len(surplus))
    left_out = set(list(surplus)[missing:])
    return [kept for at, (kept, _) in enumerate(seen) if at not in left_out], not missing


def _overlap(first: set[str], second: set[str]) -> bool:
    least = _SHARED * max(len(first), len(second)) - 2
    return min(len(first), len(second)) >= least and len(first & second) >= least


def _repeats(passage: Passage, earlier: Passage, query: str) -> bool:
    """Whether the two have the same words in the same order, but for a short sentence before or after them.

    An added number, negation or exception, or a word that was asked for, may be the very point, so then both are kept.
    The same words under other metadata, such as another year or region, are another fact.
    """
    if passage.metadata != earlier.metadata:
        return False
    (shorter, _), (longer, ends) = sorted((_words(earlier.text), _words(passage.text)), key=lambda each: len(each[0]))
    if len(longer) - len(shorter) > _MOST_INSERTED * len(longer) * (passage.language in _NEGATIONS_KNOWN):
        return False
    start = next((at for at in ends if at + len(shorter) in ends and longer[at : at + len(shorter)] == shorter), None)
    if start is None:
        return False
    extra = longer[:start] + longer[start + len(shorter) :]
    inserted = " ".join(extra)
    if re.search(r"[^\w ]|\d", inserted) or is_negated(inserted) or is_qualifier(inserted.capitalize()):
        return False
    first, second = (set(content_terms(f"{each.place}\n{each.text}")) for each in (earlier, passage))
    return (first ^ second).isdisjoint(content_terms(query))


@lru_cache(maxsize=64)
def _words(text: str) -> tuple[list[str], set[int]]:
    """With the places at which a sentence or a line ends."""
    sentences = [_WORD.findall(each) for each in re.split(r"(?<=[.!?])\s|[。\n]", fold(text))]
    return list(chain.from_iterable(sentences)), set(accumulate(map(len, sentences), initial=0))
