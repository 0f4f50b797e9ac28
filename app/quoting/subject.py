"""What a question is about. The X200's price is no answer about the X300, however alike the two read."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise, product

from app.quoting.candidates import Candidate
from app.quoting.names import mentions, names_by_capitals, names_known_to, tokens_of
from audit.facts.value import Value
from audit.facts.values import values_in
from groundwell import Evidence
from groundwell.text.terms import content_terms, has_cjk

_ASKS_FOR_A_DATE = re.compile(
    r"\b(?:when|(?:what|which) (?:year|date)|before|after|since|until|prior)\b"
    r"|何时|什么时候|哪一?年|之[前后]|以[前后来]|年[前后]",
    re.IGNORECASE,
)
_ASKS_FOR_A_NAME = re.compile(r"\b(?:who|whom|whose|where|which)\b|谁|哪", re.IGNORECASE)
_UNIVERSAL = re.compile(r"^(?:All|Every|Any) |所有|全部|任何")
_BRIEF = 4
_OPENING = 300
_AMOUNTS = ("number", "money", "percentage", "quantity", "duration")
_ASKS_FOR = [
    (r"\b(?:prices?|costs?|fees?)\b|多少钱|价格|售价|费用", ("money", "number", "percentage")),
    (r"\bhow (?:many|much|long|old|far|big|large|high|heavy)\b|多少|多久|多长|几[个天年次]", _AMOUNTS),
    (
        r"^when\b|\b(?:what|which) (?:year|date|time)\b|何时|什么时候|哪一?年|几点",
        ("date", "time", "duration", "number"),
    ),
]
_LIMITS = frozenset(content_terms("within over under above below after before least most around"))
_LEGAL_FORMS = frozenset(content_terms("inc ltd llc plc corp co gmbh ag"))
_values = lru_cache(maxsize=4096)(values_in)


class Subject:
    """The identifiers, dates and names in one question, and the kind of value that it asks for."""

    def __init__(self, question: str, evidence: Sequence[Evidence]) -> None:
        question = re.sub(r"(?<=[?？])[^?？]*$", "", question)  # "...? Thanks, Bob" is not about Bob.
        self._question, self._evidence = question, evidence
        self._tokens = tokens_of(question)
        self._values = [part for value in values_in(question) for part in _parts(value)]
        self._names = names_by_capitals(question)
        self._likely_names = self._names + names_known_to(question, [item.text for item in evidence])
        self._wanted = next((kinds for asks, kinds in _ASKS_FOR if re.search(asks, question, re.IGNORECASE)), ())
        named = " ".join([*(value.text for value in self._values), *(" ".join(name) for name in self._names)])
        self._predicate = set(content_terms(question)) - set(content_terms(named))
        known = {term for item in evidence for term in content_terms(f"{item.place}\n{item.text}")}
        self._unknown = self._predicate - known

    def fits(self, candidate: Candidate) -> bool:
        """Whether the candidate is about what the question names."""
        own = [candidate.reading, candidate.evidence.place]
        layers = [*own, *candidate.preceding(), candidate.evidence.source, *candidate.following()]
        layers.append(self._opening(candidate))
        general = _UNIVERSAL.search(candidate.text)
        document = [item.text for item in self._evidence if general and item.source == candidate.evidence.source]
        return (
            all(self._value_fits(value, [*own, "\n".join(document)] if general else layers) for value in self._values)
            and self._names_fit("\n".join(own), "\n".join(layers))
            and not self._is_displaced("\n".join(own))
            and not self._only_names_it(candidate)
        )

    def doubts(self, candidate: Candidate, misfits: Sequence[Candidate]) -> int:
        """How strong the signs are that a candidate which fits still does not answer."""
        shared = self._shared_with(candidate)
        # A cross-encoder rates a matching name highly even when nothing else matches.
        only_names = bool(self._predicate) and not shared
        no_value = bool(self._wanted) and not any(value.kind in self._wanted for value in _values(candidate.reading))
        missing_row = candidate.is_row and bool(self._unknown) and not candidate.is_picked_out(self._question)
        # What is asked is there, in the question's own words, but it is said of something else.
        more = max((len(theirs - shared) for theirs in map(self._shared_with, misfits) if theirs > shared), default=0)
        of_another = min(1 + more, 3) if more else 0
        return only_names + no_value + missing_row + max(of_another, 3 * self._is_another_kind(candidate))

    def _only_names_it(self, candidate: Candidate) -> bool:
        """A title or a running header has nothing but the question's names and the document's own."""
        said = {token.term for token in tokens_of(candidate.text) if len(token.word) > 1} - _LEGAL_FORMS
        names = {token.term for token in (*tokens_of(candidate.evidence.title), *self._tokens)}
        is_listed = candidate.is_row or candidate.outline.parts[candidate.at].item
        return bool(said and self._predicate) and said <= names - self._predicate and not is_listed

    def _opening(self, candidate: Candidate) -> str:
        """A document's first lines say what all of it is about, unless they list what its sections are about."""
        own = candidate.evidence
        for item in self._evidence:
            if (
                item.source == own.source
                and item.start == 0 != own.start
                and own.headings[: len(item.headings)] == item.headings
            ):
                opening, sections = item.text[:_OPENING], own.headings[len(item.headings) :]
                return "" if any(heading in opening for heading in sections if heading != own.title) else opening
        return ""

    def _is_another_kind(self, candidate: Candidate) -> bool:
        """The "staff wifi" is asked for, no evidence says "staff", and the candidate has the "guest wifi"."""
        asked = {token.term for token in self._tokens if token.content}
        if len(asked) > _BRIEF:  # In a long question one word is more often a synonym than the point.
            return False
        heads = {
            right.term
            for left, right in pairwise(self._tokens)
            if left.content and right.content and len(left.word) > 1 and self._unknown & set(content_terms(left.word))
        }
        pairs = pairwise(tokens_of(candidate.reading))
        return any(head.term in heads and other.content and other.term not in asked for other, head in pairs)

    def _shared_with(self, candidate: Candidate) -> set[str]:
        return self._predicate.intersection(content_terms(f"{candidate.evidence.place}\n{candidate.reading}"))

    def _value_fits(self, value: Value, layers: list[str]) -> bool:
        """The nearest text that has a value of this sort decides. Of several that are asked about, one will do."""
        if value.kind == "date" and _ASKS_FOR_A_DATE.search(self._question):
            layers = ["\n".join(layers)]  # The answer is then another date.
        asked = [each for each in self._values if _same_sort(each, value)]
        for layer in layers:
            stated = [part for each in _values(layer) for part in _parts(each) if _same_sort(part, value)]
            if any(mine.agrees_with(theirs) for mine in asked for theirs in stated):
                return True
            # Inside a longer word, as in "FY2026" or "Lucene-BM25".
            if re.search(
                rf"(?<!\d){re.escape(value.text)}(?![\w-])" if value.figure else rf"-{re.escape(value.text)}\b", layer
            ):
                return True
            if stated:
                return False
        return False

    def _names_fit(self, own: str, context: str) -> bool:
        """The Chinese tagger takes some nouns for names, so of its names one is enough."""
        tagged = [mentions(context, name) for name in self._names if has_cjk(name[0])]
        written = [mentions(context, name) for name in self._names if not has_cjk(name[0])]
        if not all(written) or (tagged and not any(tagged + written)):
            return False
        # A name that stands only in another sentence does not count for one that names something else.
        nearby = [name for name in self._likely_names if mentions(context, name)]
        if not nearby or any(mentions(own, name) for name in nearby) or _ASKS_FOR_A_NAME.search(self._question):
            return True
        return not _opens_with_a_name(own, context)

    def _is_displaced(self, own: str) -> bool:
        """Whether another name or number stands in the place of the question's: "Toronto office", "Room 12"."""
        theirs = tokens_of(own)
        said, asked = {token.term for token in theirs}, {token.term for token in self._tokens}
        pairs = [pair for pair in pairwise(self._tokens) if pair[0].content and pair[1].content]
        for (left, right), (other_left, other_right) in product(pairs, pairwise(theirs)):
            renamed = right.term == other_right.term and other_left.name and other_left.term not in asked
            # One that is typed in small letters has no capital after it: "beat" in "beat BM25" is no name.
            is_name = left.name or (not self._names and left.term in self._unknown and not right.word[0].isupper())
            if renamed and is_name and not mentions(own, (left.word,)):
                return True
            renumbered = left.term == other_left.term and right.term.isdecimal() and other_right.term.isdecimal()
            if renumbered and right.term not in said and other_right.term not in asked and left.term not in _LIMITS:
                return True
        return False


def _opens_with_a_name(own: str, context: str) -> bool:
    """A sentence's first word counts as a name unless the passage also has it in lower case."""
    first = next((token for token in tokens_of(own) if token.content), None)
    lower = {token.term for token in tokens_of(context) if token.word.islower()}
    return first is not None and (first.name or (first.word.istitle() and first.term not in lower))


def _parts(value: Value) -> list[Value]:
    """A date's year and its day are matched apart, since a text often gives the year only once."""
    if not isinstance(value.meaning, tuple):
        return [value] if value.kind == "identifier" else []
    year, month, day = value.meaning
    parts = [replace(value, meaning=(year, None, None), figure=year, text=f"{year:.0f}")] if year else []
    return [*parts, replace(value, meaning=(None, month, day), figure=None)] if month else parts


def _same_sort(one: Value, other: Value) -> bool:
    return one.agrees_with(other) or (one.is_rival_of(other) and (one.figure is None) == (other.figure is None))
