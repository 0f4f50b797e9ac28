"""Reads a user's wish to have something remembered, forgotten or recalled."""

import re

from groundwell.text.parts import in_the_first_person
from groundwell.text.segments import segments
from groundwell.text.terms import content_terms

_POLITELY = r"(?:(?:please|can you|could you|will you|hi|hello|ok(?:ay)?|also|and|actually)[,!]? )*"
_REMEMBER = re.compile(
    rf"{_POLITELY}(?P<verb>remember|keep in mind|don'?t forget|do not forget|note(?= that (?:i|my)\b))"
    r"(?: this| please)?(?: that |[:,] ?| (?!(?:when|what|who|where|how|why|which|if|whether)\b))(?P<fact>.+)"
    r"|(?:请你?|帮我|麻烦你?)*(?:记住|记一下|别忘了)[：:，, ]*(?P<chinese>.+)",
    re.IGNORECASE | re.DOTALL,
)
_FORGET = re.compile(
    rf"{_POLITELY}(?:forget |(?:delete|erase|remove) (?=what (?:i|you)\b|everything you (?:know|remember)))"
    r"(?:that |about |what i (?:said|told you) about |what you (?:know|remember) about (?!me\b))?(?P<fact>\w.*)"
    r"|(?:请你?|帮我|麻烦你?)*(?:忘掉|忘记(?!了))[：:，, ]*(?P<chinese>.+)",
    re.IGNORECASE | re.DOTALL,
)
_NOT_A_WISH = re.compile(r"(?:it|this|that)\b\W*(?:$|[,.!])|(?:my )?password\b.*\?|.*(?:怎么|如何)", re.IGNORECASE)
_EVERYTHING = re.compile(
    r"(?:everything|all|what)(?: (?:that )?(?:do )?(?:you (?:know|remember)|i(?: have|'ve)? (?:said|told you)))?"
    r" about me\W*|everything (?:i(?: have|'ve)? told you|you remember)\W*|what (?:do you remember|have i told you)\W*"
    r"|你?(?:还?记得)?关于我的(?:一切|所有\w{0,4}|什么|哪些\w{0,4})\W*",
    re.IGNORECASE,
)
_OF_THE_SPEAKER = frozenset(content_terms("user user's 用户"))
_ITS_WORDS = 0.6


def to_remember(message: str) -> str | None:
    """Without any question that follows. "Remember my name?" only asks."""
    wish = _REMEMBER.fullmatch(message.replace("’", "'"))
    if wish is None:
        return None
    fact = message[wish.start("fact" if wish["fact"] else "chinese") :]
    if wish["verb"] and re.search(r"you,? (?:please )?\w+ that $", message[: wish.start("fact")], re.IGNORECASE):
        fact = re.sub(r"\?", ".", fact, count=1)
    return " ".join(statements_in(fact)) or None


def to_forget(message: str) -> str | None:
    wish = _FORGET.fullmatch(message)
    fact = wish and (wish["fact"] or wish["chinese"])
    if not fact or _NOT_A_WISH.match(fact):
        return None
    return next(segments(fact)).span.of(fact)


def means_everything(text: str) -> bool:
    return _EVERYTHING.fullmatch(text) is not None


def after_any_wish(message: str) -> str:
    """What is asked once a wish that opens the message is met."""
    if not (to_remember(message) or to_forget(message)):
        return message
    return " ".join(said for each in list(segments(message))[1:] if _asks(said := each.span.of(message)))


def speaks_of_themselves(message: str) -> bool:
    return any(in_the_first_person(each) for each in statements_in(message))


def statements_in(message: str) -> list[str]:
    return [said for each in segments(message) if not _asks(said := each.span.of(message))]


def as_the_user_said(fact: str, message: str) -> str | None:
    """The user's own words for a fact. Whole sentences, since part of one can say the opposite."""
    wished = to_remember(message)
    terms = set(content_terms(fact)) - _OF_THE_SPEAKER
    said = [wished] if wished else [each for each in statements_in(message) if in_the_first_person(each)]
    best = max(said, key=lambda each: len(terms.intersection(content_terms(each))), default="")
    return best if terms and len(terms.intersection(content_terms(best))) >= _ITS_WORDS * len(terms) else None


def _asks(sentence: str) -> bool:
    return sentence.endswith(("?", "？", "吗"))
