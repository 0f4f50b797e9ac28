"""Checks that each value in a claim is in the evidence or follows from it, and is there said of the same thing."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from audit.claims import Claim
from audit.dossier import Dossier
from audit.facts.arithmetic import follows
from audit.facts.bounds import check_direction, out_of_range, settle_by_limits
from audit.facts.mentions import CLAUSE, Mention, mentions_of
from audit.facts.outcome import Facts, mismatch
from audit.facts.value import PERIOD, Value
from audit.facts.values import ROUGHLY, values_in
from audit.remarks import admits_a_conflict
from audit.statements import Statement, clause_around
from groundwell.text.segments import Span
from groundwell.text.terms import has_cjk

_NAMING = ("identifier", "date", "version")
_SAME_SUBJECT = 0.75
"""The least `fit` at which a statement surely speaks of what the claim does."""
_SOME = (("some amount", "一些"), ("a later date", "某日"))
"""What stands for a computed amount or date, in English and Chinese, when a model reads the claim."""
_PRESENT = re.compile(r"\b(?:today|now|current(?:ly)?|this (?:year|month)|as of)\b|今[天年]|目前|现在", re.IGNORECASE)
_NUMBERING = re.compile(r"(?:\b(?:option|method|part|tip|point|review|out of(?: a possible)?) #?|/)$", re.IGNORECASE)
_MULTIPLE = re.compile(r"\b(?:(doubl)|(tripl)|(halv))ed\b|(翻倍|翻了一番)", re.IGNORECASE)


@dataclass(frozen=True)
class ValueCheck:
    claim: Claim
    evidence: Dossier
    question: str
    now: datetime
    facts: Facts
    _found: dict[Value, list[Mention]] = field(default_factory=dict)

    def run(self) -> None:
        for value in self._claimed:
            asked = self.claim.short and not self.claim.polarity and value.text not in self.claim.short
            if not self.facts.has_settled(value.span) and not (asked and value.kind not in _NAMING):
                self._check(value)
        self._check_multiple()

    @cached_property
    def _claimed(self) -> list[Value]:
        return [value for value in self.claim.values if not value.weak]

    @cached_property
    def _closest(self) -> list[Statement]:
        return self.evidence.closest(self.claim.statement, 3)

    @cached_property
    def _admits_a_conflict(self) -> bool:
        return admits_a_conflict(self.claim.statement)

    def _check(self, value: Value) -> None:
        mentions = self._mentions(value)
        agreeing = [each for each in mentions if each.agrees]
        rivals = [each for each in mentions if not each.agrees and any(each.nearness[:-1]) and not each.value.weak]
        better = self._better_placed(value, rivals, agreeing) if agreeing else rivals
        if agreeing and not better:
            self._accept(value, agreeing[0])
        elif not agreeing and self._is_given(value, rivals):
            return
        elif settle_by_limits(value, self.claim, better, self.facts) or self._is_derived(value):
            self.facts.hints["values_derived"] += 1
        elif self._is_surely_wrong(value, better, agreeing):
            self._refuse(value, better[0] if better else None)
        else:
            self.facts.hints["values_misplaced" if agreeing else "values_contested" if better else "values_absent"] += 1
            if better:
                self.facts.doubts.append(mismatch(value.kind, value.text, better[0].value.text))

    def _accept(self, value: Value, mention: Mention) -> None:
        stated = mention.value
        self.facts.hints["values_agreed"] += 1
        self.facts.agreed.append((value, stated, mention.statement))
        check_direction(value, self.claim, mention, self.facts)
        # A unit that only the claim has stays in it, to be weighed. Records often leave out a currency or a scale.
        implied = mention.statement.is_row and (value.kind == "money" or stated.figure != value.figure)
        if (stated.dimension or not value.dimension or implied) and not stated.weak:
            about = ROUGHLY.search(self.claim.statement, 0, value.span.start) if value.amount != stated.amount else None
            self.facts.spellings[Span(about.start() if about else value.span.start, value.span.end)] = stated.text

    def _better_placed(self, value: Value, rivals: list[Mention], agreeing: list[Mention]) -> list[Mention]:
        """A value that the claim names in the same breath, as in "from 200 to 230", is no rival."""
        if value.kind == "identifier" or self._admits_a_conflict:
            return []
        best = list({each.nearness: each for each in agreeing}.values())
        better = [rival for rival in rivals if all(rival.outranks(each) for each in best)]
        beside = values_in(clause_around(self.claim.statement, value.span)) if better else []
        return [rival for rival in better if not any(other.agrees_with(rival.value) for other in beside)]

    def _is_given(self, value: Value, rivals: list[Mention]) -> bool:
        """By a heading, today's date, the claim in another unit, or the asker: "20 days is past the 14-day limit"."""
        given = [each for place in {each.place for each in self.evidence.all} for each in values_in(place)]
        given += [
            each
            for each in self._claimed
            if each.kind == "quantity" and each.span < value.span and each.figure != value.figure
        ]
        if _PRESENT.search(self.claim.statement):
            given += values_in(self.now.date().isoformat())
        if any(other.agrees_with(rival.value) for other in self._claimed for rival in rivals):
            given += values_in(self.question)
        return any(map(value.agrees_with, given))

    def _is_derived(self, value: Value) -> bool:
        if value.kind == "time" or (
            value.amount is None and not (isinstance(value.meaning, tuple) and value.meaning[2])
        ):
            return False
        text = self.claim.statement
        known = [
            *(each for each in self._stated if each is not value),
            *(each for each in values_in(self.question) if each.amount != value.amount),
        ]
        if not follows(value, text, self._closest, known, self.now):
            return False
        self.facts.spellings[value.span] = _SOME[value.kind == "date"][has_cjk(text)]
        return True

    @cached_property
    def _stated(self) -> list[Value]:
        return [value for value in self._claimed if any(each.agrees for each in self._mentions(value))]

    def _mentions(self, value: Value) -> list[Mention]:
        if value not in self._found:
            self._found[value] = mentions_of(value, self.claim, self.evidence)
        return self._found[value]

    def _is_surely_wrong(self, value: Value, rivals: list[Mention], agreeing: list[Mention]) -> bool:
        """Counts, frequencies and the asker's own figures may be right though the evidence has them nowhere."""
        alike = bool(rivals) and (rivals[0].value.kind == value.kind or rivals[0].statement.is_row)
        contested = alike and rivals[0].fit >= _SAME_SUBJECT
        if agreeing:
            rival, own = rivals[0], agreeing[0]
            if own.statement.previous == rival.statement.text and re.search(r"\b(?:it|they)\b", own.statement.text):
                return False
            clearly = (
                rival.fit - own.fit >= 0.25
                or (own.statement.is_row and own.statement.table == rival.statement.table)
                or _are_parallel(rival, own)
            )
            return clearly and (contested or (alike and rival.fits_best and rival.fit >= 0.4))
        if value.dimension == PERIOD:
            return alike and (contested or rivals[0].fits_best) and CLAUSE in rivals[0].nearness
        if value.kind == "number" and _NUMBERING.search(self.claim.statement, 0, value.span.start):
            return False
        in_words = value.kind in ("number", "date") and not any(map(str.isdecimal, value.text))
        in_words &= (value.amount or 0) <= 12
        return contested or not (in_words or any(map(value.agrees_with, values_in(self.question))))

    def _refuse(self, value: Value, rival: Mention | None) -> None:
        if rival is None or (rival.value.kind != value.kind and rival.fit < 0.5):
            self.facts.mismatch(value.kind, value.text)
        else:
            issue = out_of_range(value, rival) or mismatch(value.kind, value.text, rival.value.text)
            self.facts.refuse(issue, [rival.statement])

    def _check_multiple(self) -> None:
        """ "Doubled", where the closest statement gives the two figures."""
        if word := _MULTIPLE.search(self.claim.statement):
            for statement in self.evidence.closest(self.claim.statement, 1):
                amounts = [each.amount for each in statement.values if each.amount]
                if len(amounts) == 2 and not _MULTIPLE.search(statement.text):
                    wanted, ratio = 3 if word[2] else 2, max(amounts) / min(amounts)
                    if abs(ratio - wanted) <= 0.25:
                        self.facts.hints["values_derived"] += 1
                        self.facts.spellings[Span(*word.span())] = "fell" if word[3] else "增长" if word[4] else "rose"
                    else:
                        self.facts.hints["values_absent"] += 1


def _are_parallel(rival: Mention, own: Mention) -> bool:
    """Clauses of one sentence, of which the later does not merely lean on the earlier for its subject."""
    if rival.statement is not own.statement:
        return False
    first, second = (each.statement.clause_of(each.value) for each in (rival, own))
    return rival.value.span > own.value.span or not first.isdisjoint(second)
