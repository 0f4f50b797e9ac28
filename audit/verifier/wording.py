"""How a claim's words stand to the evidence's: the signals that need no model."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations, groupby, pairwise

from audit.claims import Claim
from audit.dossier import Dossier
from audit.short_answers import is_polar
from audit.statements import Statement, Word, words_in
from groundwell.text.terms import content_terms, has_cjk, is_negated
from groundwell.text.terms import terms as terms_of

_NAME = re.compile(r"(?<=[^\s.?!:\"“] )[A-Z][\w-]+")
_PASSIVE = re.compile(r"\b(?:\w+ed|\w+en|made|paid|sent|won|led|run|told|bought)\b(?: \S+){0,4}? by\b|[被由]")
_ABOUT_THE_EVIDENCE = re.compile(
    r"\b(?:passages?|(?:the|provided|given|no|enough) (?:information|context|text|data|article|documents?))\b"
    r"|unable to answer|[资材]料|文[中档]|证据",
    re.IGNORECASE,
)
_HEDGE = re.compile(r"\b(?:may|might|could|likely|possibly|perhaps|seems?|appears?|suggests?)\b|可能", re.IGNORECASE)
TURNING = frozenset(terms_of("all some any may must can should will or if from to"))
"""Function words on which a meaning may turn."""
_NEAR_NEGATION = 4


@dataclass(frozen=True, slots=True)
class Wording:
    """`novel` are the claim's words that the evidence has nowhere."""

    signals: dict[str, float]
    novel: list[str]


def compare_wording(text: str, claim: Claim, closest: Sequence[Statement], evidence: Dossier, question: str) -> Wording:
    """`text` is the claim as it is to be checked, and `closest` the statements for it, the best first."""
    said, terms = words_in(text), set(content_terms(text))
    # Repeating what a question asks about adds nothing, unless it asks whether that is so.
    weights, asked = evidence.weights(terms), set() if is_polar(question) else set(content_terms(question))
    content = [word for word in said if word.content]
    near = [each.terms | each.surroundings for each in closest]
    near_three = frozenset[str]().union(*near[:3])
    novel = [word.stem for word in content if word.stem not in evidence.holders]
    unasked = [stem for stem in novel if stem not in asked]
    borrowed = [word.stem for word in content if word.stem in evidence.holders and word.stem not in near_three]
    names = set(content_terms(" ".join(_NAME.findall(text)))) if len(_NAME.findall(text)) * 2 < len(said) else set()
    runs = [len(list(run)) for new, run in groupby(content, lambda word: word.stem in unasked) if new]
    pairs = list(pairwise(word.stem for word in said))
    content_pairs = list(pairwise(word.stem for word in content))

    def covered(known: frozenset[str] | set[str]) -> float:
        # An exact sum, since the order of a set, and with it the rounding, differs between processes.
        return math.fsum(weights[term] for term in terms & known) / (math.fsum(weights.values()) or 1)

    signals = {
        "words": len(content),
        "covered": len(terms & evidence.holders.keys()) / (len(terms) or 1),
        "covered_by_one": covered(closest[0].terms if closest else set()),
        "covered_by_one_in_context": covered(near[0] if near else set()),
        "covered_by_three": covered(near_three),
        "covered_with_question": covered(asked | (terms & evidence.holders.keys())),
        "pairs_covered": sum(pair in evidence.pairs for pair in pairs) / (len(pairs) or 1),
        "content_pairs_covered": sum(pair in evidence.pairs for pair in content_pairs) / (len(content_pairs) or 1),
        "novel_words": len(unasked),
        "only_asked_words": len(novel) - len(unasked),
        "only_asked_names": len((names - evidence.holders.keys()) & asked),
        "novel_share": len(unasked) / (len(content) or 1),
        "longest_novel_run": max(runs, default=0),
        "novel_names": len(names - evidence.holders.keys() - asked),
        "borrowed_names": len((names & evidence.holders.keys()) - (near[0] if near else set())),
        "borrowed_words": len(borrowed),
        "negated": is_negated(text),
        "hedged": bool(_HEDGE.search(text)),
        "about_the_evidence": bool(_ABOUT_THE_EVIDENCE.search(claim.statement)),
        "introduces": claim.introduces,
        "short_answer": bool(claim.short),
        "unspaced": has_cjk(text),
        "other_script": has_cjk(text) != any(has_cjk(each.text) for each in closest or evidence.all[:3]),
        "from_a_row": bool(closest) and closest[0].is_row,
        "share_of_rows": evidence.share_of_rows,
        "evidence_size": math.log(1 + len(evidence.holders)),
    }
    edits = _edits(text, said, closest[0] if closest else None)
    return Wording({name: float(value) for name, value in (signals | edits).items()}, unasked)


def _edits(text: str, said: list[Word], statement: Statement | None) -> dict[str, float]:
    """The claim as an edit of its closest statement: what was swapped, put in, moved or negated."""
    source, stated = (statement.words, statement.text) if statement else ([], text)
    mine, theirs = ([word.stem for word in each if word.content] for each in (said, source))
    steps = SequenceMatcher(None, theirs, mine, autojunk=False).get_opcodes()
    swaps = [(end - start, stop - begin) for step, start, end, begin, stop in steps if step == "replace"]
    shared = [stem for stem in dict.fromkeys(mine) if stem in theirs][:30]
    moved = [theirs.index(first) > theirs.index(second) for first, second in combinations(shared, 2)]
    return {
        "kept_of_statement": len(shared) / (len(set(theirs)) or 1),
        "kept_in_order": sum(end - start for step, start, end, _, _ in steps if step == "equal") / (len(mine) or 1),
        "words_swapped": sum(size == (1, 1) for size in swaps),
        "phrases_swapped": len(swaps),
        "words_put_in": sum(stop - begin for step, _, _, begin, stop in steps if step == "insert"),
        "moved": sum(moved) / (len(moved) or 1),
        "voice_changed": bool(_PASSIVE.search(text)) != bool(_PASSIVE.search(stated)),
        "negation_changed": is_negated(text) != (is_negated(stated) or bool(statement and statement.denies_its_list)),
        "function_words_changed": len(_turning(said) ^ _turning(source)),
        "negated_words_changed": len((_negated(said) ^ _negated(source)).intersection(shared)),
    }


def _turning(words: Sequence[Word]) -> set[str]:
    return {word.stem for word in words if word.stem in TURNING}


def _negated(words: Sequence[Word]) -> set[str]:
    """The words that stand just after a negation."""
    return {each.stem for at, word in enumerate(words) if word.negates for each in words[at + 1 : at + _NEAR_NEGATION]}
