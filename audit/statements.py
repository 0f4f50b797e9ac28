"""Evidence, cut into the sentences and table rows that claims are held against."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from audit.records import records_in
from audit.report import Citation
from audit.values import Value, values_in
from groundwell import Evidence
from groundwell.evidence import place_of
from groundwell.text.segments import Span, heading_of, row_as_text, segments, trimmed
from groundwell.text.terms import content_terms, words

_CLAUSE_END = re.compile(r"[;；，]|,(?!\d{3}| \d{4})|\b(?:and|but|while|whereas)\b|而", re.IGNORECASE)


def clause_around(text: str, span: Span) -> str:
    """The clause that holds the span, without the span itself."""
    before, after = (
        _CLAUSE_END.split(text[max(0, span.start - 400) : span.start]),
        text[span.end : span.end + 400],
    )
    return f"{before[-1]} {_CLAUSE_END.split(after)[0]}"


def first_clause(text: str) -> str:
    return _CLAUSE_END.split(text, maxsplit=1)[0]


@dataclass(frozen=True)
class Statement:
    """`text` reads alone: a row has its column names. `place` is its title and heading."""

    evidence: Evidence
    span: Span
    text: str
    place: str
    previous: str
    is_row: bool = False

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(content_terms(self.text))

    @cached_property
    def surroundings(self) -> frozenset[str]:
        return frozenset(content_terms(f"{self.place}\n{self.previous}"))

    @cached_property
    def values(self) -> list[Value]:
        return values_in(self.text)

    @cached_property
    def wording(self) -> str:
        return wording(self.text)

    def citation(self) -> Citation:
        start, end = self.span
        return Citation(evidence_id=self.evidence.id, quote=self.span.of(self.evidence.text), start=start, end=end)


def wording(text: str) -> str:
    """Equal for texts that differ only in case, spacing and the punctuation of prose."""
    return "".join(words(text)) + "".join(re.findall(r"[$€£¥%<>=≤≥+]|(?<![\w-])[-−](?=\d)|(?<=\d) (?=\d)", text))


def statements_of(evidence: Evidence) -> Iterator[Statement]:
    place, previous = evidence.place, ""
    if records := records_in(evidence.text):
        whole = trimmed(evidence.text, 0, len(evidence.text))
        yield from (Statement(evidence, whole, record, place, "", is_row=True) for record in records)
        return
    for segment in segments(evidence.text):
        text = segment.span.of(evidence.text)
        if segment.kind == "heading":
            text = heading_of(text)[1]
            place, previous = place_of(evidence.title, (*evidence.headings, text)), ""
        elif segment.header:
            text = row_as_text(segment.header.of(evidence.text), text)
        yield Statement(evidence, segment.span, " ".join(text.split()), place, previous, segment.kind == "row")
        if segment.kind == "sentence":
            previous = text


class Statements:
    """The statements of some evidence, in order."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.all = statements
        self._frequency = Counter(term for statement in statements for term in statement.terms)

    def closest(self, text: str, limit: int) -> list[Statement]:
        """The statement that shares most with the text, then those that best cover what is left of it."""
        weights = {term: math.log(1 + len(self.all) / (self._frequency[term] or 1)) for term in content_terms(text)}
        left = list(self.all)
        chosen: list[Statement] = []

        def overlap(statement: Statement) -> float:
            own = sum(weights[term] for term in weights.keys() & statement.terms)
            return own + 0.4 * sum(weights[term] for term in weights.keys() & statement.surroundings - statement.terms)

        while left and len(chosen) < limit:
            best = max(range(len(left)), key=lambda at: overlap(left[at]))
            if chosen and not overlap(left[best]):
                break
            chosen.append(left.pop(best))
            weights |= {term: weights[term] * 0.2 for term in weights.keys() & chosen[-1].terms}
        return chosen
