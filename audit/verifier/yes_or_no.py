"""Weighs a yes or a no. A no needs the evidence to say otherwise, and not merely to be silent."""

from audit.claims import Claim
from audit.facts.outcome import Facts
from audit.verifier.meaning import Reader
from audit.verifier.verifier import Probe, Weight, opposition
from groundwell.text.terms import is_negated

_SURE = 0.9


def weigh_reply(claim: Claim, probe: Probe, facts: Facts, reader: Reader) -> Weight:
    """The probe holds what a yes would assert."""
    (meaning,) = reader.read([probe.question])
    covered = probe.signals["covered_by_three"]
    true, false = meaning.entailment, opposition(probe, meaning)
    if claim.reason and max(true, false) < _SURE and not facts.issues:
        # The reason is checked as a claim, so here it may stand in for the evidence.
        ((follows, denied),) = reader.infer([(claim.reason, probe.question.claim)])
        true, false = max(true, follows * (1 - false)), max(false, denied * (1 - true) * is_negated(claim.reason))
    if facts.issues:
        refuted = all(each.expected for each in facts.issues)
        # "After 10 days" may follow from "within 14 days", so a yes that explains itself may be inferred.
        true = 0.0 if claim.short or not refuted else true
        false = max(false, min(1.0, 1.5 * covered)) * (1 - true) if refuted else 0.0
    elif facts.hints["flags_agreed"] or facts.hints["rankings_agreed"]:
        true = max(true, covered * (1 - false))
    score, against = (true, false) if claim.polarity == "yes" else (false, true)
    return Weight(min(score, 1 - against), meaning.statements, against >= 0.5)
