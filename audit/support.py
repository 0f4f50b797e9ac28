"""Weighs whether the evidence says what a claim says, by an inference model and by shared words."""

from dataclasses import dataclass

from audit.statements import Statement, Statements
from groundwell.text.language import language_of
from groundwell.text.segments import is_qualifier
from groundwell.text.terms import content_terms, is_negated
from inference.models import Models

_STATEMENTS = 3
_NEARLY_ALL = 0.9
_SURE = 0.9
_NEGATIONS = frozenset(content_terms("not no never cannot can't don't doesn't isn't aren't won't"))


@dataclass(frozen=True, slots=True)
class Support:
    """`coverage` is the share of the claim's terms that stand in or around `statements`, the closest first."""

    statements: list[Statement]
    coverage: float = 0.0
    entailment: float = 0.0
    contradiction: float = 0.0
    flipped: bool = False
    """One of the claim and what the evidence says of its subject is negated, and the other is not."""

    @property
    def score(self) -> float:
        """Entailment counts where some words are shared. Words alone count only where nearly all are."""
        by_words = 0.8 * self.coverage if self.coverage >= _NEARLY_ALL and not self.flipped else 0.0
        return max(self.entailment * min(1.0, 0.4 + self.coverage), by_words) * (1 - self.contradiction)

    @property
    def opposition(self) -> float:
        """How surely the evidence says otherwise. Models call unrelated texts contradictory, hence the words."""
        return self.contradiction * min(1.0, 1.3 * self.coverage) ** 2


def weigh(claim: str, evidence: Statements, models: Models) -> Support:
    closest = evidence.closest(claim, _STATEMENTS)
    if not closest:
        return Support([])
    first, terms = closest[0], set(content_terms(claim))
    if (denial := _denial(terms - _NEGATIONS, first)) is not None:
        # Models take a rule for a guide to what its exception denies, and read past "It is not true that".
        agrees = is_negated(claim)
        if denial == 1 or (denial >= 0.75 and not agrees):
            return Support([first], denial, float(agrees), float(not agrees))
    together = _premise([statement for statement in evidence.all if statement in closest], wide=True)
    verifier = models.verifier({language_of(claim), language_of(together)})
    flipped = is_negated(claim) != (is_negated(first.text) or first.denies_its_list)
    entailment, contradiction = verifier.inference([(_premise([first]), claim)])[0]
    # Words that the claim has from other statements may be another subject's, so those get a say.
    lenders = [each for each in closest[1:] if (terms & each.terms) - first.terms - first.surroundings]
    if entailment >= _SURE and not lenders:
        return Support([first], _coverage(terms, [first]), entailment, contradiction, flipped)
    (wider, against), *others = verifier.inference(
        [(together, claim), *((_premise([each]), claim) for each in lenders)]
    )
    alone = max([entailment, *(entailed for entailed, _ in others)])
    if alone < _SURE:
        against = max(against, contradiction, *(opposed for _, opposed in others))
    return Support(closest, _coverage(terms, closest), max(alone, wider), against, flipped)


def _denial(terms: set[str], statement: Statement) -> float | None:
    """If the claim is about what a "No." or an exception denies, the share of its terms that this covers."""
    if statement.replies and is_negated(statement.text) and not is_negated(statement.lead_in):
        return _coverage(terms, [statement])
    rule, exception = statement.text, statement.exceptions
    if statement.antecedent and is_qualifier(statement.text):
        rule, exception = statement.antecedent, statement.text
    own = set(content_terms(exception)) - set(content_terms(rule)) - _NEGATIONS
    if is_negated(exception) and not is_negated(rule) and 2 * len(own & terms) >= len(own) > 0:
        return _coverage(terms, [statement], exception)
    return None


def _coverage(terms: set[str], statements: list[Statement], more: str = "") -> float:
    known = set(content_terms(more)).union(*(each.terms | each.surroundings for each in statements))
    return len(terms & known) / max(len(terms), 1)


def _premise(statements: list[Statement], *, wide: bool = False) -> str:
    lines = []
    for each in statements:
        lines += [f"{each.place}:" if wide and each.place else "", each.previous * wide, each.antecedent, each.text]
    return " ".join(dict.fromkeys(line for line in lines if line))
