"""Weighs whether the evidence says what a claim says, by shared words and by an inference model."""

from dataclasses import dataclass

from audit.statements import Statement, Statements
from groundwell.text.language import language_of
from groundwell.text.terms import content_terms, is_negated
from inference.models import Models

_STATEMENTS = 3


@dataclass(frozen=True, slots=True)
class Support:
    """`coverage` is the share of the claim's terms that stand in or around `statements`, the closest first."""

    statements: list[Statement]
    coverage: float = 0.0
    entailment: float = 0.0
    contradiction: float = 0.0
    flipped: bool = False
    """One of the claim and its closest statement is negated, and the other is not."""

    @property
    def score(self) -> float:
        """Entailment counts where some words are shared; shared words count unless something speaks against."""
        by_words = 0.0 if self.flipped else self.coverage**3 * (1 - self.contradiction)
        return max(self.entailment * min(1.0, 0.4 + self.coverage), by_words)

    @property
    def opposition(self) -> float:
        """How surely the evidence says otherwise. Models call unrelated texts contradictory, hence the words."""
        return (1 - self.entailment) * self.contradiction * min(1.0, 1.3 * self.coverage) ** 2


def weigh(claim: str, evidence: Statements, models: Models) -> Support:
    closest = evidence.closest(claim, _STATEMENTS)
    if not closest:
        return Support([])
    terms = set(content_terms(claim))
    known = {term for statement in closest for term in statement.terms | statement.surroundings}
    alone = _premise(closest[:1])
    together = _premise([statement for statement in evidence.all if any(statement is each for each in closest)], True)
    verifier = models.verifier({language_of(claim), language_of(together)})
    entailment, contradiction = verifier.inference([(alone, claim)])[0]
    if entailment >= 0.9 or together == alone:
        closest = closest[:1]
    else:
        wider, against = verifier.inference([(together, claim)])[0]
        entailment, contradiction = max(entailment, wider), max(contradiction, against)
    flipped = is_negated(claim) != is_negated(closest[0].text)
    return Support(closest, len(terms & known) / max(len(terms), 1), entailment, contradiction, flipped)


def _premise(statements: list[Statement], with_context: bool = False) -> str:
    lines = [
        line
        for each in statements
        for line in ((f"{each.place}:" if each.place else "", each.previous) if with_context else ()) + (each.text,)
    ]
    return " ".join(dict.fromkeys(" ".join(line.split()) for line in lines if line))
