"""Evidence, cut into the sentences and table rows that claims are held against."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from audit.report import Citation
from audit.short_answers import answered
from audit.values import Value, values_in
from groundwell import Evidence
from groundwell.evidence import place_of
from groundwell.text.outline import Outline
from groundwell.text.records import records_in
from groundwell.text.segments import LONGEST_SENTENCE, Span, trimmed
from groundwell.text.terms import content_terms, fold, is_negated

_CLAUSE_END = re.compile(r"[;；，]|,(?!\d{3}| \d{4})|\b(?:and|but|while|whereas)\b|而", re.IGNORECASE)


def clause_around(text: str, span: Span) -> str:
    """The clause that holds the span, without the span itself."""
    before, after = text[max(0, span.start - 400) : span.start], text[span.end : span.end + 400]
    return f"{_CLAUSE_END.split(before)[-1]} {first_clause(after)}"


def first_clause(text: str) -> str:
    return _CLAUSE_END.split(text, maxsplit=1)[0]


def wording(text: str) -> str:
    """Equal for texts that differ only in case, emphasis, a last full stop, and spaces that part no digits."""
    return re.sub(r"(?<!\d) | (?!\d)|\\(?=\[)", "", " ".join(fold(text).split())).rstrip(".。")


@dataclass(frozen=True, eq=False)
class Statement:
    """`said` is the evidence's own wording. `text` is what that asserts, which for a question is nothing.

    `place` is its title and headings, `antecedent` the lead-in or sentence that it depends on, and `exceptions`
    the sentences that limit it.
    """

    evidence: Evidence
    span: Span
    said: str
    text: str
    place: str
    previous: str = ""
    antecedent: str = ""
    lead_in: str = ""
    exceptions: str = ""
    is_row: bool = False

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(content_terms(f"{self.antecedent}\n{self.text}"))

    @cached_property
    def surroundings(self) -> frozenset[str]:
        return frozenset(content_terms(f"{self.place}\n{self.previous}"))

    @cached_property
    def values(self) -> list[Value]:
        return values_in(self.text)

    @cached_property
    def clauses(self) -> dict[Span, frozenset[str]]:
        """The terms of each value's clause."""
        return {value.span: frozenset(content_terms(clause_around(self.text, value.span))) for value in self.values}

    @cached_property
    def wording(self) -> str:
        return wording(self.said)

    @property
    def denies_its_list(self) -> bool:
        """Whether it stands under a lead-in such as "These are not refunded:"."""
        return not _asks(self.lead_in) and is_negated(self.lead_in)

    @property
    def replies(self) -> bool:
        """Whether `text` restates a question, to which `said` is a yes or a no."""
        return _asks(self.lead_in) and not self.antecedent

    @property
    def opens_with_a_reply(self) -> bool:
        return _asks(self.lead_in) and self.antecedent != self.lead_in

    def citation(self) -> Citation:
        start, end = self.span
        return Citation(evidence_id=self.evidence.id, quote=self.span.of(self.evidence.text), start=start, end=end)


def statements_of(evidence: Evidence) -> Iterator[Statement]:
    place, previous = evidence.place, ""
    if records := records_in(evidence.text):
        whole = trimmed(evidence.text, 0, len(evidence.text))
        pieces = (piece for record in records for piece in _pieces(record))
        yield from (Statement(evidence, whole, piece, piece, place, is_row=True) for piece in pieces)
        return
    outline = Outline(evidence.text)
    for at, (part, said) in enumerate(zip(outline.parts, outline.said, strict=True)):
        if part.kind == "heading":
            place, previous = place_of(evidence.title, (*evidence.headings, said[:300])), ""
        before = outline.antecedent(at)
        antecedent, text = "" if before is None else outline.said[before], "" if _asks(said) else said
        lead_in = "" if outline.lead_in(at) is None else antecedent
        exceptions = " ".join(outline.said[each] for each in outline.exceptions(at))
        statement = Statement(
            evidence, part.span, said, text, place, previous, antecedent, lead_in, exceptions, part.kind == "row"
        )
        if _asks(lead_in) and (reply := answered(lead_in, said)):
            text, rest = reply
            yield replace(statement, text=text, antecedent="")
            yield replace(statement, text=rest, antecedent=text)
        else:
            yield from (replace(statement, text=piece) for piece in _pieces(text))
        if part.kind == "sentence" and not part.item:
            previous = text


def _asks(sentence: str) -> bool:
    return sentence.endswith(("?", "？"))


def _pieces(text: str) -> list[str]:
    """A huge row or block of code in parts, so that a model need read only the closest."""
    return [text[at : at + LONGEST_SENTENCE] for at in range(0, len(text) or 1, LONGEST_SENTENCE)]


class Statements:
    """The statements of some evidence, in order."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.all = statements
        self._frequency = Counter(term for statement in statements for term in statement.terms)

    def closest(self, text: str, limit: int) -> list[Statement]:
        """The statement that shares most with the text, then those that best cover what is left of it."""
        weights = self._weights(text)
        left = [statement for statement in self.all if statement.text]
        chosen: list[Statement] = []
        while left and len(chosen) < limit:
            best = max(left, key=lambda statement: _overlap(statement, weights))
            if chosen and not _overlap(best, weights):
                break
            chosen.append(best)
            left.remove(best)
            weights |= {term: weights[term] * 0.2 for term in weights.keys() & best.terms}
        return chosen

    def answering(self, question: str) -> "Statements":
        """Those that share most with the question, or nearly."""
        weights = self._weights(question)
        overlaps = [_overlap(statement, weights) if statement.text else 0.0 for statement in self.all]
        least = 0.85 * max(overlaps, default=0.0)
        return Statements([each for each, overlap in zip(self.all, overlaps, strict=True) if overlap >= least])

    def _weights(self, text: str) -> dict[str, float]:
        return {term: math.log(1 + len(self.all) / (self._frequency[term] or 1)) for term in content_terms(text)}


def _overlap(statement: Statement, weights: dict[str, float]) -> float:
    own = sum(weights[term] for term in weights.keys() & statement.terms)
    return own + 0.4 * sum(weights[term] for term in (weights.keys() & statement.surroundings) - statement.terms)
