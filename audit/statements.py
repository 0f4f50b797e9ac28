"""Evidence, cut into the sentences and table rows that claims are held against."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from audit.facts.value import Value
from audit.facts.values import values_in
from audit.report import Citation
from audit.short_answers import answered
from groundwell import Evidence
from groundwell.evidence import place_of
from groundwell.text.outline import Outline
from groundwell.text.planted import addresses_a_model
from groundwell.text.records import Field, Record, records_in
from groundwell.text.segments import LONGEST_SENTENCE, Span, named_cells
from groundwell.text.terms import STOP_WORDS, content_terms, fold, has_cjk, is_negated, terms, words

_LONGEST_CELL = 120
_CLAUSE_END = re.compile(r"[;；，]|,(?!\d{3}| \d{4})|\b(?:and|but|while|whereas)\b|而", re.IGNORECASE)


def clause_around(text: str, span: Span) -> str:
    """The clause that holds the span, without the span itself."""
    before, after = text[max(0, span.start - 400) : span.start], text[span.end : span.end + 400]
    return f"{_CLAUSE_END.split(before)[-1]} {first_clause(after)}"


def first_clause(text: str) -> str:
    return _CLAUSE_END.split(text, maxsplit=1)[0]


@lru_cache(maxsize=8)  # The pieces of one huge block share it.
def wording(text: str) -> str:
    """Equal for texts that differ only in case, emphasis, a last full stop or fence, and spaces that part no digits."""
    return re.sub(r"(?<!\d) | (?!\d)|\\(?=\[)", "", " ".join(fold(text).split())).rstrip(".。`~")


class Word(NamedTuple):
    """A word, or a character of a script without spaces. `content`: it is no function word."""

    stem: str
    content: bool
    negates: bool


def words_in(text: str) -> list[Word]:
    return [each for word in words(text) for piece in (word if has_cjk(word) else [word]) for each in _parts(piece)]


@lru_cache(maxsize=50_000)
def _parts(word: str) -> list[Word]:
    """ "Co-op" as "co" and "op"."""
    stems, content = terms(word), bool(content_terms(word))
    return [Word(stem, content and stem not in STOP_WORDS, is_negated(word)) for stem in stems[len(stems) > 1 :]]


@dataclass(frozen=True, eq=False)
class Statement:
    """`said` is the evidence's own wording. `text` is what that asserts, which for a question is nothing.

    `place` is its title and headings, `antecedent` the lead-in or sentence that it depends on, and `exceptions`
    the sentences that limit it. A row or record has `fields`, and shares its `table` with the rows beside it.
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
    fields: tuple[Field, ...] = ()
    table: str = ""

    @property
    def is_row(self) -> bool:
        return bool(self.fields)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(content_terms(f"{self.antecedent}\n{self.text}"))

    @cached_property
    def surroundings(self) -> frozenset[str]:
        return frozenset(content_terms(f"{self.place}\n{self.previous}"))

    @cached_property
    def words(self) -> list[Word]:
        return words_in(self.text)

    @cached_property
    def values(self) -> list[Value]:
        return values_in(self.text)

    def clause_of(self, value: Value) -> frozenset[str]:
        """The terms of the clause that holds one of its values."""
        if value.span not in self._clauses:
            clause = clause_around(self.text, value.span)
            # "And 25 cm high" has the subject of "The box is 40 cm wide".
            leans = re.search(r" and (?:[\d:]+[-–])?$", self.text[: value.span.start][-20:])
            shared = self.text[: self.values[0].span.start] if leans else ""
            self._clauses[value.span] = frozenset(content_terms(f"{shared} {clause}"))
        return self._clauses[value.span]

    @cached_property
    def _clauses(self) -> dict[Span, frozenset[str]]:
        return {}

    @cached_property
    def wording(self) -> str:
        return wording(self.said)

    @property
    def denies_its_list(self) -> bool:
        """Whether it stands under a lead-in such as "These are not refunded:"."""
        return not _asks(self.lead_in) and is_negated(self.lead_in)

    @property
    def opens_with_a_reply(self) -> bool:
        return _asks(self.lead_in) and self.antecedent != self.lead_in

    def citation(self, terms: set[str]) -> Citation:
        """A record may have much nested between its fields, and is then quoted by the one with most of the terms."""
        span = self.span
        if self.fields and span.end - span.start > 2 * len(self.said) + _LONGEST_CELL:
            span = max(self.fields, key=lambda field: len(terms.intersection(content_terms(field.text)))).span
        start, end = span
        return Citation(evidence_id=self.evidence.id, quote=span.of(self.evidence.text), start=start, end=end)


def statements_of(evidence: Evidence) -> Iterator[Statement]:
    place, previous = evidence.place, ""
    if records := records_in(evidence.text):
        yield from (statement for record in records for statement in _of_record(evidence, record))
        return
    outline = Outline(evidence.text)
    for at, (part, said) in enumerate(zip(outline.parts, outline.said, strict=True)):
        if at in outline.planted:
            continue
        if part.kind == "heading":
            place, previous = place_of(evidence.title, (*evidence.headings, said[:300])), ""
        before = outline.antecedent(at)
        antecedent, text = "" if before is None else outline.said[before], "" if _asks(said) else said
        lead_in = "" if outline.lead_in(at) is None else antecedent
        exceptions = " ".join(outline.said[each] for each in outline.exceptions(at))
        statement = Statement(evidence, part.span, said, text, place, previous, antecedent, lead_in, exceptions)
        if part.kind == "header":
            statement = replace(statement, table=said)
            text = ""  # Each row carries the names.
        elif part.header:
            header, row = part.header.of(evidence.text), part.span.of(evidence.text)
            fields = tuple(Field("", name, cell, part.span) for name, cell in named_cells(header, row))
            statement = replace(statement, fields=fields, table=f"{evidence.source or evidence.id} {header}")
        if _asks(lead_in) and (reply := answered(lead_in, said)):
            text, rest = reply
            yield replace(statement, text=text, antecedent="")
            yield replace(statement, text=rest, antecedent=text)
        else:
            yield from (replace(statement, text=piece) for piece in _pieces(text))
        if part.kind == "sentence" and not part.item:
            previous = text


def _of_record(evidence: Evidence, record: Record) -> Iterator[Statement]:
    """The short fields as one row, and a field of prose sentence by sentence."""
    short = tuple(
        field for field in record.fields if len(field.value) <= _LONGEST_CELL and not addresses_a_model(field.value)
    )
    if short:
        span, said = replace(record, fields=short).span, replace(record, fields=short).line
        row = Statement(evidence, span, said, said, evidence.place, fields=short, table=f"{evidence.id} {record.path}")
        yield from (replace(row, text=piece) for piece in _pieces(said))
    for field in (each for each in record.fields if len(each.value) > _LONGEST_CELL):
        place, at = f"{evidence.place} {record.owner}{field.name}".strip(), field.span.start
        for sentence in statements_of(Evidence(id=evidence.id, text=field.value)):
            written = sentence.span.of(field.value)
            found = evidence.text.find(written, at, field.span.end)  # Not there if it is written with escapes.
            at, span = (at, field.span) if found < 0 else (found, Span(found, found + len(written)))
            yield replace(sentence, evidence=evidence, span=span, place=place)


def _asks(sentence: str) -> bool:
    return sentence.endswith(("?", "？"))


def _pieces(text: str) -> list[str]:
    """A huge row or block of code in parts, so that a model need read only the closest."""
    return [text[at : at + LONGEST_SENTENCE] for at in range(0, len(text) or 1, LONGEST_SENTENCE)]
