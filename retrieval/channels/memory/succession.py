"""Whether a new fact takes an older one's place. In doubt both stay, since losing an allergy is the worse mistake."""

import re
from collections.abc import Sequence

from groundwell.text.terms import content_terms, is_negated
from inference.encoders import CrossEncoder

_OF_SEVERAL = re.compile(
    r"\b(?:also|too|like|love|enjoy|hate|dislike|allergic|allergy|speak|know|own|have|has|play|use|take|need|eat|drink"
    r"|want|visited|can|cannot|can't|attend|support|follow|interested|daughter|son|child|kid|brother"
    r"|sister|friend|colleague|dog|cat|pet)s?\b|女儿|儿子|朋友|同事|也|还|喜欢|讨厌|过敏|会|有|吃|喝|需要",
    re.IGNORECASE,
)
_CHANGED = re.compile(r"\b(?:no longer|any ?more|stopped|instead)\b|不再", re.IGNORECASE)
_PROPERTY = re.compile(r"(?:my |我的)(.{1,60}?)(?: (?:is|are)\b|是|叫)", re.IGNORECASE)
_DENIALS = frozenset(content_terms("not no don't do never now new current 不 没 现在"))
_NOW = re.compile(r"\b(?:now|currently),? |现在|目前", re.IGNORECASE)
_PREDICATE = re.compile(
    r"i(?:'m| am)? (?:\w+ (?:in|at|for|on|from|as|to)|prefer|drive|(?=\d+ years))|我(?:住在|在|来自|叫|今年)",
    re.IGNORECASE,
)
_SAYS_MORE = re.compile(r"[.;] +\w|[。；，]\w| and ", re.IGNORECASE)
_MOVED = re.compile(r"(?:have |just |recently )*(?:moved|relocated) to(?= [A-Z])")
_CONTRADICTS = 0.8


def superseded(new: str, older: Sequence[str], verifier: CrossEncoder) -> list[bool]:
    new = as_a_state(new)
    rivals = [each for each in older if _may_be_replaced(as_a_state(each), new)]
    readings = verifier.inference([(new, as_a_state(each)) for each in rivals])
    gone = {each for each, (_, against) in zip(rivals, readings, strict=True) if against >= _CONTRADICTS}
    return [each in gone for each in older]


def as_a_state(fact: str) -> str:
    """One who has moved to Paris lives there."""
    return re.sub("搬到了?", "住在", _MOVED.sub("live in", fact))


def _may_be_replaced(old: str, new: str) -> bool:
    """A model finds a contradiction in any two sentences that are alike, so their subjects are compared first."""
    if _SAYS_MORE.search(old):
        return False
    mine, theirs = set(content_terms(new)), set(content_terms(old))
    if is_negated(new) != is_negated(old) or _CHANGED.search(new):
        return theirs - _DENIALS <= mine
    if (one := _PROPERTY.match(new)) and (other := _PROPERTY.match(old)):
        return (
            not _OF_SEVERAL.search(one[1])
            and set(content_terms(one[1])) - _DENIALS == set(content_terms(other[1])) - _DENIALS
        )
    if _OF_SEVERAL.search(new) or _OF_SEVERAL.search(old) or is_negated(new):
        return False
    return _opening(old) == _opening(new) != ""


def _opening(fact: str) -> str:
    """What is said of the speaker, up to its value: "live in", "住在"."""
    found = _PREDICATE.match(_NOW.sub("", fact))
    return found[0].casefold().replace("'m", " am") if found else ""
