"""The sentences and table rows that could be quoted, and what must be quoted along with each."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from audit.claims import escape_markers
from audit.short_answers import leading_polarity
from groundwell import Evidence
from groundwell.text.segments import Segment, Span, is_qualifier, leads_in, row_as_text, segments
from groundwell.text.terms import content_terms, is_negated

_REFERS_BACK = re.compile(r"(?:It|Its|They|Their|This|These|He|His|She|Her|A:)\s|[它他她这该其此答]")
_WHOLE_LIST = 15
"""The most items or rows that are quoted when the question picks out none of them."""


@dataclass(frozen=True)
class Candidate:
    """The segment `at` among the `parts` of one evidence."""

    evidence: Evidence
    parts: tuple[Segment, ...]
    at: int

    @cached_property
    def text(self) -> str:
        return self._text(self.at)

    @cached_property
    def antecedent(self) -> int | None:
        """The segment without which this one makes no sense: its list's lead-in, or what its "It" means."""
        part = self.parts[self.at]
        listed = part.item or part.kind in ("row", "code")
        before = (self._group(self.at).start if listed else self.at) - 1
        if before < 0:
            return None
        continues = not listed and (_REFERS_BACK.match(self.text) or is_qualifier(self.text))
        return before if self._leads_in(before) or (continues and self.parts[before].kind == "sentence") else None

    @cached_property
    def reading(self) -> str:
        """The candidate with what it needs to be understood, except for its place."""
        return self.text if self.antecedent is None else f"{self._text(self.antecedent)} {self.text}"

    @property
    def can_answer(self) -> bool:
        """A lead-in is quoted only with what it leads to, and a "Yes." only with its question."""
        if self._leads_in(self.at):
            return False
        opening = leading_polarity(self.reading)
        return bool(content_terms(self.reading[opening[1] :] if opening else self.reading))

    def preceding(self) -> list[str]:
        """What the evidence says before the candidate, nearest first."""
        return self._context(reversed(range(self.at)))

    def following(self) -> list[str]:
        return self._context(range(self.at + 1, len(self.parts)))

    def _context(self, places: Iterable[int]) -> list[str]:
        """The other rows of a table and items of a list are about other things."""
        part, group = self.parts[self.at], self._group(self.at)
        return [
            self._text(at) for at in places if at not in group or (part.item and self.parts[at].block == part.block)
        ]

    def quoted(self, question: str) -> set[int]:
        """The segments to quote: with table header, lead-in and the exceptions that follow."""
        part, group = self.parts[self.at], self._group(self.at)
        chosen = {self.at} if self.antecedent is None else {self.antecedent, self.at}
        if part.kind == "row":
            chosen.add(group.start)
        if len(group) <= _WHOLE_LIST and not self.is_picked_out(question):
            chosen.update(group)
        for last in (self.at, group[-1]):
            chosen.update(takewhile(self._limits, range(last + 1, len(self.parts))))
        return chosen

    def sentences_in(self, chosen: set[int]) -> int:
        return sum(self.parts[at].kind == "sentence" for at in chosen)

    def is_picked_out(self, question: str) -> bool:
        """Whether the question has a term that sets this item or row apart from others."""
        asked = set(content_terms(question)) & set(content_terms(self.text))
        group = self._group(self.at)
        others = [set(content_terms(self._text(at))) for at in group if self.parts[at].kind != "header"]
        return len(others) < 2 or any(term not in terms for term in asked for terms in others)

    def _limits(self, at: int) -> bool:
        """Whether the segment makes an exception: in so many words, or by denying something of the same subject."""
        if self.parts[at].kind != "sentence":
            return False
        text = self._text(at)
        shared = {term for term in content_terms(text) if len(term) > 1} & set(content_terms(self.text))
        denies = at == self.at + 1 and is_negated(text) and bool(shared or _REFERS_BACK.match(text))
        return is_qualifier(text) or (denies and self.parts[at].block == self.parts[self.at].block)

    def _leads_in(self, at: int) -> bool:
        return self.parts[at].kind in ("sentence", "heading") and leads_in(self._text(at))

    def _group(self, at: int) -> range:
        """The list or table that the segment is in; otherwise the segment alone."""
        part = self.parts[at]

        def belongs(other: int) -> bool:
            in_table = part.kind in ("header", "row") and self.parts[other].block == part.block
            return in_table or (part.item and self.parts[other].item)

        before = list(takewhile(belongs, reversed(range(at))))
        after = list(takewhile(belongs, range(at + 1, len(self.parts))))
        return range(at - len(before), at + len(after) + 1)

    def _text(self, at: int) -> str:
        part, text = self.parts[at], self.evidence.text
        said = row_as_text(part.header.of(text), part.span.of(text)) if part.header else part.span.of(text)
        return " ".join(said.split())


def candidates_in(evidence: Evidence) -> list[Candidate]:
    parts = tuple(segments(evidence.text))
    found = (Candidate(evidence, parts, at) for at, part in enumerate(parts) if part.kind not in ("heading", "header"))
    return [candidate for candidate in found if candidate.can_answer]


def as_quotation(evidence: Evidence, parts: tuple[Segment, ...], chosen: set[int]) -> str:
    """The segments word for word and in order, then the citation. Only the wrapping of lines is undone."""
    text, quotation, previous = evidence.text, "", None
    for at in sorted(chosen):
        part = parts[at]
        opens_item = part.item and (at == 0 or parts[at - 1].block != part.block)
        said = Span(part.block if opens_item else part.span.start, part.span.end).of(text)
        if previous is None:
            gap = ""
        elif part.kind == "row" or (opens_item and parts[previous].item):
            gap = "\n"
        elif previous == at - 1 and parts[previous].block == part.block:
            gap = " " * (parts[previous].span.end < part.span.start)
        else:
            gap = "\n\n"
        quotation += gap + (re.sub(r"\s*\n\s*", " ", said) if part.kind == "sentence" else said)
        previous = at
    gap = " " if parts[max(chosen)].kind == "sentence" else "\n\n"
    return f"{escape_markers(quotation)}{gap}[{evidence.id}]"
