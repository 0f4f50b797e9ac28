"""Keeps one document, or one text that stands in many, from filling the list."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from corpora.passages import Passage
from groundwell.text.terms import CJK, content_terms, fold, has_cjk, is_negated

_SHARED = 0.8
"""Passages that share less of their words are not compared further."""
_MOST_INSERTED = 0.1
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
    surplus: list[int] = []
    for passage in passages:
        over = taken[passage.document_key] >= per_source
        if over and len(surplus) >= limit:
            continue
        # The same words under other metadata, such as another year or region, are another fact.
        words = set(passage.text) if has_cjk(passage.text) else set(passage.text.lower().split())
        alike = (kept for kept, theirs in seen if kept.passage.metadata == passage.metadata and _overlap(words, theirs))
        if original := next((kept for kept in alike if _repeats(passage, kept.passage, query)), None):
            if passage.document_id not in (original.passage.document_id, *original.also_in):
                original.also_in.append(passage.document_id)
            continue
        surplus += [len(seen)] if over else []
        seen.append((Kept(passage), words))
        taken[passage.document_key] += 1
        if len(seen) - len(surplus) == limit:
            break
    missing = limit - (len(seen) - len(surplus))
    left_out = set(surplus[missing:])
    return [kept for at, (kept, _) in enumerate(seen) if at not in left_out], not missing


def _overlap(first: set[str], second: set[str]) -> bool:
    least = _SHARED * max(len(first), len(second)) - 2
    return min(len(first), len(second)) >= least and len(first & second) >= least


def _repeats(passage: Passage, earlier: Passage, query: str) -> bool:
    """Whether the two are the same words in the same order, but for a few that only one of them has.

    A changed word, an added number or negation, or a word that was asked for may be the very point, so both are kept.
    """
    shorter, longer = sorted((_words(earlier.text), _words(passage.text)), key=len)
    if len(longer) - len(shorter) > _MOST_INSERTED * len(longer):
        return False
    matched, extra = 0, []
    for word in longer:
        if matched < len(shorter) and word == shorter[matched]:
            matched += 1
        else:
            extra.append(word)
    if matched < len(shorter):
        return False
    inserted = " ".join(extra)
    if re.search(r"[^\w ]|\d", inserted) or is_negated(inserted):
        return False
    first, second = (set(content_terms(f"{each.place}\n{each.text}")) for each in (earlier, passage))
    return (first ^ second).isdisjoint(content_terms(query))


@lru_cache(maxsize=64)
def _words(text: str) -> list[str]:
    return _WORD.findall(fold(text))
