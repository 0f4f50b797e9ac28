"""The statements that a claim is held against, searchable by their words."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise

from audit.statements import Statement, wording
from groundwell.text.terms import content_terms

_SURROUNDINGS = 0.4
"""What a term counts for in a heading or the sentence before, against 1 in the statement itself."""
_ALREADY_COVERED = 0.1
_LIKELIEST = 40


class Dossier:
    """In the evidence's order."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.all = statements

    @cached_property
    def holders(self) -> dict[str, dict[int, float]]:
        """For each term, the places of the statements that have it, and what it counts for there."""
        holders: dict[str, dict[int, float]] = defaultdict(dict)
        for at, statement in enumerate(self.all):
            for term in statement.terms | statement.surroundings if statement.text else ():
                holders[term][at] = 1.0 if term in statement.terms else _SURROUNDINGS
        return dict(holders)

    @cached_property
    def tables(self) -> list[list[Statement]]:
        """The rows of each table, and each list of records."""
        tables: dict[str, dict[object, Statement]] = defaultdict(dict)
        for row in (each for each in self.all if each.is_row):
            tables[row.table].setdefault((row.evidence.id, row.span), row)
        return [list(rows.values()) for rows in tables.values()]

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        """The words that follow one another, with and without the function words between."""
        sequences = (
            [word.stem for word in each.words if word.content or whole] for each in self.all for whole in (True, False)
        )
        return {pair for sequence in sequences for pair in pairwise(sequence)}

    @cached_property
    def share_of_rows(self) -> float:
        return sum(each.is_row for each in self.all) / (len(self.all) or 1)

    def saying(self, text: str) -> list[Statement]:
        """Those that the text repeats word for word."""
        said = wording(text)
        return [each for each in self.all if each.wording == said]

    def likeliest(self, text: str) -> list[Statement]:
        """Those that share most with the text, each counted alone; then others, in order."""
        overlaps = self._overlaps(self.weights(content_terms(text)))
        places = chain(
            heapq.nlargest(_LIKELIEST, overlaps, key=overlaps.__getitem__), range(len(self.all))[:_LIKELIEST]
        )
        return [self.all[at] for at in dict.fromkeys(places) if self.all[at].text]

    def closest(self, text: str, limit: int) -> list[Statement]:
        """The statement that shares most with the text, then those that best cover what is left of it."""
        weights = self.weights(content_terms(text))
        chosen: list[int] = []
        while len(chosen) < limit:
            overlaps = self._overlaps(weights)
            best = max((at for at in overlaps if at not in chosen), key=lambda at: (overlaps[at], -at), default=None)
            if best is None:
                break
            chosen.append(best)
            weights |= {term: weights[term] * _ALREADY_COVERED for term in weights.keys() & self.all[best].terms}
        return [self.all[at] for at in chosen]

    def answering(self, question: str) -> "Dossier":
        """Those that share most with the question, or nearly."""
        overlaps = self._overlaps(self.weights(content_terms(question)))
        least = 0.85 * max(overlaps.values(), default=0.0)
        return Dossier([each for at, each in enumerate(self.all) if overlaps.get(at, 0.0) >= least])

    def weights(self, terms: Iterable[str]) -> dict[str, float]:
        """The rarer a term, the more."""
        return {term: math.log(1 + len(self.all) / (len(self.holders.get(term, ())) or 1)) for term in sorted(terms)}

    def _overlaps(self, weights: dict[str, float]) -> dict[int, float]:
        overlaps: dict[int, float] = defaultdict(float)
        for term, weight in weights.items():
            for at, share in self.holders.get(term, {}).items():
                overlaps[at] += weight * share
        return overlaps
