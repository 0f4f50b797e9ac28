"""Keeps one document, or one text that stands in many, from filling the list."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import SequenceMatcher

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
        words = set(passage.text) if has_cjk(passage.text) else set(passage.text.lower().split())
        alike = (kept for kept, theirs in seen if _overlap(words, theirs))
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
    first, second = (_WORD.findall(fold(each.text)) for each in (earlier, passage))
    edits = [] if first == second else SequenceMatcher(None, first, second).get_opcodes()
    if any(kind == "replace" for kind, *_ in edits):
        return False
    lost = [word for kind, start, end, _, _ in edits if kind == "delete" for word in first[start:end]]
    gained = [word for kind, _, _, start, end in edits if kind == "insert" for word in second[start:end]]
    if (lost and gained) or len(lost + gained) > _MOST_INSERTED * len(first):
        return False
    told = set(content_terms(f"{passage.place}\n{passage.text}")) - set(
        content_terms(f"{earlier.place}\n{earlier.text}")
    )
    inserted = " ".join(lost + gained)
    return not (re.search(r"[^\w ]|\d", inserted) or is_negated(inserted) or told.intersection(content_terms(query)))
