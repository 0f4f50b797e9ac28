"""How the segments of a text depend on each other: what each needs before it, and what limits it."""

import re
from dataclasses import replace
from functools import cached_property
from itertools import groupby, takewhile

from groundwell.text.planted import addresses_a_model
from groundwell.text.segments import Segment, heading_of, is_qualifier, leads_in, outgrows, row_as_text, segments
from groundwell.text.terms import content_terms, is_negated

_REFERS_BACK = re.compile(r"(?:It|Its|They|Their|This|That|These|He|His|She|Her)\s|[它他她这该其此]")


def refers_back(sentence: str) -> bool:
    return _REFERS_BACK.match(sentence) is not None


class Outline:
    """Segments are named by their place in `parts`. `said` has each on one line, a row with its column names."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.parts = tuple(segments(text))
        if outgrows(sum(part.header.end - part.header.start for part in self.parts if part.header), text):
            self.parts = tuple(
                replace(part, kind="code", header=None) if part.kind in ("header", "row") else part
                for part in self.parts
            )
        self.said = [self._said(part) for part in self.parts]
        self._groups: list[range] = []
        for _, run in groupby(self.parts, _list_or_table):
            start, length = len(self._groups), len(list(run))
            self._groups += [range(start, start + length)] * length

    def group(self, at: int) -> range:
        """The list or table that the segment is in; otherwise the segment alone."""
        return self._groups[at]

    @cached_property
    def planted(self) -> frozenset[int]:
        """Each order to a model, the rest of its paragraph, and what it leads in to. They are evidence of nothing."""
        found: set[int] = set()
        for at, part in enumerate(self.parts):
            goes_on = at - 1 in found and part.kind == "sentence" and part.block == self.parts[at - 1].block
            if goes_on or (found and self.lead_in(at) in found) or addresses_a_model(self.said[at]):
                found.add(at)
        return frozenset(found)

    def leads_in(self, at: int) -> bool:
        return self.parts[at].kind in ("sentence", "heading") and leads_in(self.said[at])

    def lead_in(self, at: int) -> int | None:
        """The question that the segment answers, or the words that open its list."""
        before = self.group(at).start - 1
        if before < 0 or outgrows(len(self.said[before]) * len(self.group(at)), self.text):
            return None
        return before if self.leads_in(before) else None

    def antecedent(self, at: int) -> int | None:
        """The segment without which this one makes no sense: its lead-in, or what its "It" or "However" follows."""
        if (lead_in := self.lead_in(at)) is not None:
            return lead_in
        continues = refers_back(self.said[at]) or is_qualifier(self.said[at])
        alone = len(self.group(at)) == 1
        return at - 1 if continues and alone and at and self.parts[at - 1].kind == "sentence" else None

    def exceptions(self, at: int) -> list[int]:
        """The sentences that limit the segment, directly after it or after its list."""
        found = {
            following
            for last in (at, self.group(at)[-1])
            for following in takewhile(lambda each: self._limits(each, at), range(last + 1, len(self.parts))[:3])
        }
        return sorted(found)

    def _limits(self, at: int, limited: int) -> bool:
        """In so many words, or by denying something of the same subject in the same paragraph."""
        said = self.said[at]
        if self.parts[at].kind != "sentence" or self.leads_in(at):
            return False
        if at == limited + 1 and self.parts[at].block == self.parts[limited].block and is_negated(said):
            shared = {term for term in content_terms(said) if len(term) > 1} & set(content_terms(self.said[limited]))
            return bool(shared) or refers_back(said) or is_qualifier(said)
        return is_qualifier(said)

    def _said(self, part: Segment) -> str:
        said = part.span.of(self.text)
        if part.header:
            said = row_as_text(part.header.of(self.text), said)
        elif part.kind == "heading":
            said = heading_of(said)[1]
        return " ".join(said.replace("**", "").split())


def _list_or_table(part: Segment) -> object:
    """Equal for neighbours in one list or table."""
    return "list" if part.item else part.block if part.kind in ("header", "row") else part.span
