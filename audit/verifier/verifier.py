"""Weighs claims by their words, and asks the models only about those that the words leave open."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from audit.claims import Claim
from audit.dossier import Dossier
from audit.facts.outcome import Facts, Hint
from audit.statements import Statement
from audit.verifier.calibration import Calibration, Signals, risk_signals
from audit.verifier.meaning import Meaning, Question, Reader, premise_of
from audit.verifier.wording import Wording, compare_wording
from groundwell.text.terms import is_negated

_CLOSEST = 4
_CANDIDATES = 6
_MOST_CLAIMS = 12
"""An answer with more claims counts as having so many."""
_FEW_CLAIMS = 3
_BRIEF, _CLOSE = 9, 0.33
_CHANGES = ("negation_changed", "negated_words_changed", "voice_changed", "bounds_turned", "function_words_changed")
_WORTH_READING = (0.1, 0.88)


@dataclass(frozen=True, slots=True)
class Probe:
    """One claim, aligned to its evidence."""

    question: Question
    wording: Wording
    signals: Signals
    transplanted: bool

    @classmethod
    def of(
        cls, claim: Claim, facts: Facts, evidence: Dossier, question: str, claims: int, *, transplanted: bool
    ) -> "Probe":
        """`claims` counts those of the whole answer: the more there are, the less often any one is false.

        A `transplanted` claim repeats a statement after another lead-in or sentence, and is read with that.
        """
        text = facts.respelt(claim.statement)
        if claim.short:
            evidence = evidence.answering(question)
        closest = [each for each in evidence.closest(text, _CLOSEST) if not facts.is_beside_the_point(each)]
        if transplanted or (
            claim.lead_in and (is_negated(claim.lead_in) or any(each.denies_its_list for each in closest[:1]))
        ):
            text = f"{claim.antecedent} {text}".strip()
            closest = list(dict.fromkeys([*closest[:1], *evidence.closest(text, _CLOSEST)]))
        wording = compare_wording(text, claim, closest, evidence, question)
        hints = {name: float(facts.hints[name]) for name in get_args(Hint)}
        signals = wording.signals | hints | {"claims": math.log(min(claims, _MOST_CLAIMS))}
        # Where words cannot find the place, as across languages, the encoder has to read it all.
        lost = not closest or signals["other_script"]
        others = [each for each in evidence.all if each.text] if lost else evidence.likeliest(text)[:_CANDIDATES]
        others = [each for each in others if not facts.is_beside_the_point(each)]
        return cls(Question(text, closest, others), wording, signals, transplanted)

    def needs_models(self, support: float) -> bool:
        """Words cannot judge a translation, or a small change to one statement. A few claims are cheap to read."""
        signals = self.signals
        changed = signals["kept_in_order"] < 1 or any(signals[name] for name in _CHANGES)
        looks_edited = changed and signals["words"] <= _BRIEF and signals["kept_of_statement"] >= _CLOSE
        always = (
            signals["claims"] <= math.log(_FEW_CLAIMS) or signals["other_script"] or looks_edited or self.transplanted
        )
        return bool(always) or _WORTH_READING[0] <= support <= _WORTH_READING[1]


@dataclass(frozen=True, slots=True)
class Weight:
    """`support` is the probability that the evidence says the claim. `statements` bear on it, the best first."""

    support: float
    statements: Sequence[Statement]
    opposed: bool = False


def weigh(probes: Sequence[Probe], reader: Reader, calibration: Calibration) -> list[Weight]:
    signals = [{**each.signals, **risk_signals(each.wording.novel, calibration.risks)} for each in probes]
    supports = calibration.by_words.support(signals)
    weights = [Weight(support, each.question.closest) for each, support in zip(probes, supports, strict=True)]
    unsure = [at for at, each in enumerate(probes) if each.needs_models(supports[at])]
    meanings = reader.read([probes[at].question for at in unsure])
    closer = calibration.by_meaning.support(
        [signals[at] | model_signals(probes[at], each) for at, each in zip(unsure, meanings, strict=True)]
    )
    for at, meaning, support in zip(unsure, meanings, closer, strict=True):
        # Words show little of a fault in a short answer, and none in a transplanted claim.
        support *= 1 - meaning.contradiction * probes[at].signals["short_answer"]
        support = min(support, meaning.entailment) if probes[at].transplanted else support
        weights[at] = Weight(support, meaning.statements, opposition(probes[at], meaning) >= 0.5)
    return weights


def model_signals(probe: Probe, meaning: Meaning) -> dict[str, float]:
    return {
        "entailment": meaning.entailment,
        "contradiction": meaning.contradiction,
        "similarity": meaning.similarity,
        "opposition": opposition(probe, meaning),
        "premise_size": math.log(1 + len(premise_of(meaning.statements).encode())),
    }


def opposition(probe: Probe, meaning: Meaning) -> float:
    """How surely the evidence says otherwise. Models call unrelated texts contradictory, hence the other signals."""
    related = meaning.similarity if probe.signals["other_script"] else probe.signals["covered_by_three"]
    return meaning.contradiction * min(1.0, 1.3 * related) ** 2
