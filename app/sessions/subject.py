"""Gives a follow-up the subject of the question before it, in the user's own words and with no model."""

import re

from app.quoting.names import names_by_capitals
from audit.facts.values import values_in
from groundwell.text.terms import content_terms, has_cjk, words

_GOES_ON = re.compile(
    r"\W*(?:and|so|but|what about|how about|i mean|ok(?:ay)?,? and)\b|那么?|还有|.*呢\W*$", re.IGNORECASE
)
_REFERS = re.compile(
    r"\b(?:its|they|them|their|these|those|he|she|his|her|him|the same|(?:that|this|which|other) ones?)\b"
    r"|(?<!time is )(?<!day is )\bit\b(?! (?:is |'s )?(?:possible|allowed|ok|okay|true|take to))"
    r"|\b(?:this|that|there)\b(?=\W*$| (?:is|was|cost|take|mean|work|apply|include))"
    r"|[它他她该]|[这那](?:个|款|种|些|里)",
    re.IGNORECASE,
)
_FILLER = frozenset(content_terms("mean one ones same ok okay then 那 那么 还有"))
_STANDS_FOR = {"it": "", "its": "'s", "它": ""}
BRIEF = 3
_BEFORE_A_PRONOUN = 2
_LONGEST = 300


def size_of(text: str) -> float:
    """In content words. Chinese has a term for each character and each pair."""
    return len(set(content_terms(text)) - _FILLER) / (3 if has_cjk(text) else 1)


def leans_on_history(question: str) -> bool:
    return bool(_GOES_ON.match(question) or _REFERS.search(question) or not content_terms(question))


def carried_over(question: str, earlier: str) -> str:
    """After "How heavy is the X200?": "And the X400?" is "How heavy is the X400?", and "And its price?" has "X200"."""
    if not earlier or not leans_on_history(question):
        return question
    earlier, own = earlier[:_LONGEST], _subjects(question)
    theirs, asked = _subjects(earlier), set(content_terms(question)) - _FILLER
    refers = _REFERS.search(question)
    if own:
        only_names = asked <= set(content_terms(" ".join(own))) or (
            has_cjk(question) and len(question) <= len(own[0]) + 4
        )
        rivals = [each for each in theirs if _is_a_code(each) == _is_a_code(own[0])]
        if only_names and rivals:
            return earlier.replace(rivals[0], own[0])
        if not only_names and not refers:
            return question
    # In a longer question, "it" or "they" mostly stands for something in that question itself.
    before = question[: refers.start()] if refers else ""
    if size_of(before) > _BEFORE_A_PRONOUN or size_of(question) > BRIEF + bool(refers):
        return question
    carried = [each for each in theirs or _topic(earlier, bool(refers or own)) if each not in question]
    if carried and theirs and refers and (ending := _STANDS_FOR.get(refers[0].lower())) is not None:
        return f"{before}{' '.join(carried)}{ending}{question[refers.end() :]}"
    stem = question.rstrip(" ?？.。")
    return f"{stem} ({' '.join(carried)}){question[len(stem) :]}" if carried else question


def _subjects(text: str) -> list[str]:
    codes = [value.text for value in values_in(text) if value.kind == "identifier"]
    names = (("" if has_cjk(name[0]) else " ").join(name) for name in names_by_capitals(text))
    return [*codes, *(each for each in names if each in text and not any(each in code for code in codes))]


def _topic(text: str, is_referred_to: bool) -> list[str]:
    """ "And the gym?" has a topic of its own, and "Does it cost anything?" has not."""
    return [word for word in words(text) if content_terms(word) and word not in _FILLER][:6] if is_referred_to else []


def _is_a_code(subject: str) -> bool:
    return any(map(str.isdigit, subject))
