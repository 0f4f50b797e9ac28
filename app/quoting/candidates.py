"""The sentences and table rows that could be quoted, and what must be quoted along with each."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from audit.claims import escape_markers
from audit.short_answers import leading_polarity
from audit.structure import open_fence
from groundwell import Evidence
from groundwell.text.outline import Outline
from groundwell.text.segments import Span
from groundwell.text.terms import content_terms

_WHOLE_LIST = 15
"""The most items or rows that are quoted when the question picks out none of them."""


@dataclass(frozen=True)
class Candidate:
    """The segment `at` in the outline of one evidence."""

    evidence: Evidence
    outline: Outline
    at: int

    @property
    def text(self) -> str:
        return self.outline.said[self.at]

    @property
    def is_row(self) -> bool:
        return self.outline.parts[self.at].kind == "row"

    @cached_property
    def reading(self) -> str:
        """The candidate with what it needs to be understood, except for its place."""
        antecedent = self.outline.antecedent(self.at)
        return self.text if antecedent is None else f"{self.outline.said[antecedent]} {self.text}"

    @property
    def can_answer(self) -> bool:
        """A lead-in is quoted only with what it leads to, and a "Yes." only with its question."""
        if self.outline.parts[self.at].kind in ("heading", "header") or self.outline.leads_in(self.at):
            return False
        if self.at in self.outline.planted:
            return False
        opening = leading_polarity(self.reading)
        return bool(content_terms(self.reading[opening[1] :] if opening else self.reading))

    def preceding(self) -> list[str]:
        """What the evidence says before the candidate, nearest first."""
        return self._context(reversed(range(self.at)))

    def following(self) -> list[str]:
        return self._context(range(self.at + 1, len(self.outline.parts)))

    def quoted(self, question: str) -> set[int]:
        """The segments to quote: with table header, lead-in and the exceptions that follow."""
        group, antecedent = self.outline.group(self.at), self.outline.antecedent(self.at)
        chosen = {self.at, *self.outline.exceptions(self.at)}
        if antecedent is not None:
            chosen.add(antecedent)
        chosen |= {lead_in for at in chosen if (lead_in := self.outline.lead_in(at)) is not None}
        if self.is_row:
            chosen.add(group.start)
        if len(group) <= _WHOLE_LIST and not self.is_picked_out(question):
            chosen.update(group)
        return chosen - self.outline.planted

    def sentences_in(self, chosen: set[int]) -> int:
        return sum(self.outline.parts[at].kind == "sentence" for at in chosen)

    def is_picked_out(self, question: str) -> bool:
        """Whether the question has a term that sets this item or row apart from others."""
        asked = set(content_terms(question)) & set(content_terms(self.text))
        group = self.outline.group(self.at)
        others = [set(content_terms(self.outline.said[at])) for at in group[self.is_row :]]
        return len(others) < 2 or any(term not in terms for term in asked for terms in others)

    def quotation(self, chosen: set[int]) -> str:
        """The segments word for word and in order, then the citation. Only the wrapping of lines is undone."""
        parts, quotation, previous = self.outline.parts, "", None
        for at in sorted(chosen):
            part = parts[at]
            opens_item = part.item and (at == 0 or parts[at - 1].block != part.block)
            said = Span(part.block if opens_item else part.span.start, part.span.end).of(self.evidence.text)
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
        if fence := open_fence(quotation):  # The chunk ends amid the code.
            quotation += f"\n{fence}"
        gap = " " if parts[max(chosen)].kind == "sentence" else "\n\n"
        return f"{escape_markers(quotation)}{gap}[{self.evidence.id}]"

    def _context(self, places: Iterable[int]) -> list[str]:
        """The other rows of a table and items of a list are about other things."""
        parts, group = self.outline.parts, self.outline.group(self.at)
        same_item = (at for at in group if parts[at].item and parts[at].block == parts[self.at].block)
        others = set(group).difference(same_item)
        return [self.outline.said[at] for at in places if at not in others]


def candidates_in(evidence: Evidence) -> list[Candidate]:
    outline = Outline(evidence.text)
    return [each for at in range(len(outline.parts)) if (each := Candidate(evidence, outline, at)).can_answer]
