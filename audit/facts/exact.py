"""Checks that each value in a claim is in the evidence or follows from it, and is there said of the same thing."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from audit.claims import Claim
from audit.dossier import Dossier
from audit.facts.arithmetic import follows
from audit.facts.mentions import CLAUSE, Mention, mentions_of
from audit.facts.outcome import Facts, mismatch
from audit.facts.value import PERIOD, Limit, Value
from audit.facts.values import ROUGHLY, values_in
from audit.remarks import admits_a_conflict
from audit.report import Issue
from audit.statements import clause_around
from groundwell.text.segments import Span
from groundwell.text.terms import has_cjk, is_negated

_NAMING = ("identifier", "date", "version")
_SAME_SUBJECT = 0.75
"""The least `fit` at which a statement surely speaks of what the claim does."""
_INSTANCE = re.compile(r"\b(?:can|could|may|able|allowed|if|when|works?|operates?)\b|^an? |[可能]|如果", re.IGNORECASE)
_LOOSE_BOUND = re.compile(r"over|above|under|below|(?:more|less|fewer) than|at least|超过|不到|.*(?:\+|以上)$", re.I)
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

    def run(self) -> None:
        for value in self._claimed:
            asked = self.claim.short and not self.claim.polarity and value.text not in self.claim.short
            if not self.facts.has_settled(value.span) and not (asked and value.kind not in _NAMING):
                self._check(value)
        self._check_multiple()

    @cached_property
    def _claimed(self) -> list[Value]:
        return [value for value in self.claim.values if not value.weak]

    def _check(self, value: Value) -> None:
        mentions = mentions_of(value, self.claim, self.evidence)
        agreeing = [each for each in mentions if each.agrees]
        rivals = [each for each in mentions if not each.agrees and any(each.nearness[:-1]) and not each.value.weak]
        better = self._better_placed(value, rivals, agreeing) if agreeing else rivals
        if agreeing and not better:
            self._accept(value, agreeing[0])
        elif not agreeing and self._is_given(value, rivals):
            return
        elif self._is_within_limits(value, better) or self._is_derived(value):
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
        if value.limit and stated.limit and {value.limit.side, stated.limit.side} == {"upper", "lower"}:
            self.facts.hints["bounds_turned"] += is_negated(self.claim.statement) == is_negated(mention.statement.text)
        if value.limit and not stated.limit and value.rough and not value.limit.admits(stated.amount or 0):
            self.facts.hints["bounds_turned"] += 1
        if (stated.dimension or not value.dimension) and not stated.weak:
            about = ROUGHLY.search(self.claim.statement, 0, value.span.start) if value.amount != stated.amount else None
            self.facts.spellings[Span(about.start() if about else value.span.start, value.span.end)] = stated.text

    def _better_placed(self, value: Value, rivals: list[Mention], agreeing: list[Mention]) -> list[Mention]:
        """A value that the claim names in the same breath, as in "from 200 to 230", is no rival."""
        if value.kind == "identifier" or admits_a_conflict(self.claim.statement):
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

    def _is_within_limits(self, value: Value, rivals: list[Mention]) -> bool:
        """ "Over 100" of 131; one case that a range admits; or one that it does not, said not to hold."""
        text = self.claim.statement
        for rival in rivals[:3]:
            stated, amount = rival.value, _in_the_unit_of(rival.value, value)
            if amount is None or stated.amount is None:
                continue
            if value.limit and value.limit.side != "both" and not stated.limit:
                if _is_round_for(stated.amount, amount, value, text) and (stated.amount >= amount) == (
                    value.limit.side == "lower"
                ):
                    self.facts.spellings[value.limit.span] = stated.text
                    return True
            elif stated.limit and not value.limit and rival.rank == rivals[0].rank:
                inside, turned = stated.limit.admits(amount), is_negated(text) != is_negated(rival.statement.text)
                instance = self.claim.polarity or _INSTANCE.search(text) or is_negated(text)
                if instance and (inside != turned or (inside and not is_negated(text))):
                    limit = stated.limit.span.of(rival.statement.text)
                    self.facts.spellings[value.span] = limit if inside else _beyond(stated.limit, stated, amount)
                    return True
        return False

    def _is_derived(self, value: Value) -> bool:
        if value.amount is None or value.kind == "time":
            return False
        text = self.claim.statement
        known = [
            *(each for each in self._claimed if each is not value and self._is_stated(each)),
            *(each for each in values_in(self.question) if each.amount != value.amount),
        ]
        if not follows(value, text, self.evidence.closest(text, 3), known, self.now):
            return False
        self.facts.spellings[value.span] = "一些" if has_cjk(text) else "some amount"
        return True

    def _is_stated(self, value: Value) -> bool:
        return any(each.agrees for each in mentions_of(value, self.claim, self.evidence))

    def _is_surely_wrong(self, value: Value, rivals: list[Mention], agreeing: list[Mention]) -> bool:
        """Counts, frequencies and the asker's own figures may be right though the evidence has them nowhere."""
        alike = bool(rivals) and (rivals[0].value.kind == value.kind or rivals[0].statement.is_row)
        contested = alike and rivals[0].fit >= _SAME_SUBJECT
        if agreeing:
            rival, own = rivals[0], agreeing[0]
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
            return self.facts.mismatch(value.kind, value.text)
        stated, amount = rival.value, _in_the_unit_of(rival.value, value)
        if stated.limit and amount is not None and not stated.limit.admits(amount):
            limit = stated.limit.span.of(rival.statement.text)
            # "Within 14 days" and a bound set against a bound each name one value, which the claim has wrong.
            names_one = re.match("(?i)within|.*[^以]内$", limit) or (value.limit and stated.limit.side != "both")
            if not names_one:
                message = f"{value.text} is outside what the evidence allows: {limit}."
                issue = Issue(
                    code="numericOutOfRange", fact_kind=value.kind, found=value.text, expected=limit, message=message
                )
                return self.facts.refuse(issue, [rival.statement])
        return self.facts.mismatch(value.kind, value.text, stated.text, rival.statement)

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


def _is_round_for(stated: float, amount: float, value: Value, text: str) -> bool:
    """ "Over 100" may stand for 131. "At most 100" names a limit, which 80 is not."""
    digits = f"{abs(value.figure or 0):.0f}"
    place = max(value.step / value.size, 10.0 ** (len(digits) - len(digits.rstrip("0")))) * amount / (value.figure or 1)
    loose = value.limit and _LOOSE_BOUND.match(value.limit.span.of(text))
    return bool(loose) and abs(stated - amount) < min(abs(place), abs(amount) / 2)


def _are_parallel(rival: Mention, own: Mention) -> bool:
    """Clauses of one sentence, of which the later does not merely lean on the earlier for its subject."""
    if rival.statement is not own.statement:
        return False
    first, second = (each.statement.clause_of(each.value) for each in (rival, own))
    return rival.value.span > own.value.span or not first.isdisjoint(second)


def _in_the_unit_of(stated: Value, value: Value) -> float | None:
    """A bare figure takes the stated unit."""
    if value.dimension == stated.dimension:
        return value.amount
    return (
        value.figure * stated.size if value.figure is not None and not (value.dimension and stated.dimension) else None
    )


def _beyond(limit: Limit, stated: Value, amount: float) -> str:
    return f"{'less' if amount < limit.low else 'more'} than {stated.text}"
