"""Reads a user's wish to have something remembered, forgotten or recalled."""

import re
from dataclasses import dataclass
from itertools import takewhile

from groundwell.text.parts import in_the_first_person
from groundwell.text.segments import segments
from groundwell.text.terms import content_terms

_POLITELY = re.compile(
    r"(?:(?:please|(?P<asked>(?:can|could|will) you)|hi|hello|ok(?:ay)?|also|and|actually)[,!]? |请你?|帮我|麻烦你?)*",
    re.IGNORECASE,
)
_REMEMBER = re.compile(
    r"(?:remember|keep in mind|don['’]?t forget|do not forget)(?: this| please)?"
    r"(?: that |[:,] ?| (?!(?:when|what|who|where|how|why|which|if|whether|to)\b))(.+)"
    r"|(?:记住|记一下|别忘了)[：:，, ]*(.+)",
    re.IGNORECASE | re.DOTALL,
)
# "Forget about X" is mostly a turn of phrase, so the wish has to speak of the user or of the memory.
_FORGET = re.compile(
    r"forget (?:that |about )?((?:(?:where|what|who|when|which|how) )?(?:i|my|you)\b.+|(?:everything|all)\b.*)"
    r"|(?:delete|erase|remove|clear) (.+) from (?:your |my )?memory\W*"
    r"|(?:delete|erase|clear) ((?:all (?:of )?)?(?:my|your) memor(?:y|ies)\W*|(?:what|everything) (?:i|you) .+)"
    r"|(?:忘掉|忘记)[：:，, ]*((?:关于)?我.+|一切\W*)|把(我.+)(?:忘掉|忘了)吧?\W*|(?:删除|清空)(.*记忆\W*)",
    re.IGNORECASE | re.DOTALL,
)
_ALL_THAT = re.compile(
    r"(?:everything|all|what)(?: that)?(?: (?:do )?you (?:know|remember)| (?:have )?i(?: have|'ve)? (?:said|told you))?"
    r"(?: about (?P<topic>.+?))?\W*|(?:all (?:of )?)?(?:my|your) memor(?:y|ies)\W*"
    r"|你?(?:还?记得|知道)?(?:关于)?我?的?(?:一切|所有(?:记忆|信息)|记忆|什么|哪些(?:事|信息))\W*",
    re.IGNORECASE,
)
_OF_THE_USER = re.compile(r"\b(?:me|remember|told you)\b|[我记]", re.IGNORECASE)
_OF_THE_SPEAKER = frozenset(content_terms("user user's 用户"))
_ITS_WORDS = 0.6


@dataclass(frozen=True, slots=True)
class Wish:
    """`rest` is what else the message says."""

    to_forget: bool
    words: str
    rest: str


def wish_in(message: str) -> Wish | None:
    """One that opens the message. A fact goes on for as long as the user speaks of themselves."""
    first, *others = _sentences(message) or [""]
    manners = _POLITELY.match(first)
    assert manners
    if _asks(first) and not manners["asked"]:
        return None
    first = re.sub(r"\?$", ".", first[manners.end() :])
    if found := _REMEMBER.fullmatch(first):
        more = list(takewhile(lambda each: re.match(r"(?:I|My)\b|我", each) and not _asks(each), others))
        return Wish(False, " ".join([found[found.lastindex or 0], *more]), " ".join(others[len(more) :]))
    found = _FORGET.fullmatch(first)
    return Wish(True, found[found.lastindex or 0], " ".join(others)) if found else None


def all_that_is_about(words: str) -> str | None:
    """ "My son" in "everything about my son", and nothing in "everything". None unless all of something is meant."""
    found = _ALL_THAT.fullmatch(words)
    if found is None:
        return None
    return "" if (found["topic"] or "me").lower() == "me" else found["topic"]


def asks_for_everything(message: str) -> bool:
    return all_that_is_about(message) == "" and _OF_THE_USER.search(message) is not None


def statements_of_oneself(message: str) -> list[str]:
    """The user's own words for each fact that could be remembered. Whole sentences: a part can say the opposite."""
    if wish := wish_in(message):
        return [] if wish.to_forget else [wish.words]
    return [each for each in _sentences(message) if in_the_first_person(each) and not _asks(each)]


def as_the_user_said(fact: str, message: str) -> str | None:
    terms = set(content_terms(fact)) - _OF_THE_SPEAKER
    best = max(statements_of_oneself(message), key=lambda each: len(terms & set(content_terms(each))), default="")
    return best if terms and len(terms.intersection(content_terms(best))) >= _ITS_WORDS * len(terms) else None


def _sentences(message: str) -> list[str]:
    return [each.span.of(message) for each in segments(message)]


def _asks(sentence: str) -> bool:
    return sentence.endswith(("?", "？", "吗")) or "怎么" in sentence
