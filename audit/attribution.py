"""Claims that say what the user said. They are all that the user's own word can support."""

import re
from collections.abc import Sequence
from dataclasses import replace

from audit.claims import Claim
from audit.dossier import Dossier
from audit.report import Issue
from groundwell.text.terms import content_terms

_SAID = r"you(?: have|'ve)?(?: previously| earlier| once| also)? (?:told me|said|mentioned|wrote|asked me to remember)"
_GIVEN = r"(?:data|attachment|image|picture|file|screenshot|details|information)"
_SENT = rf"(?:(?:your|the attached) {_GIVEN}|the {_GIVEN}(?: that)? you (?:sent|gave|provided|shared|attached)(?: me)?)"
_ACCORDING = rf"(?:according to|based on|from) (?:what {_SAID}|{_SENT}|you\b)"
_OPENS = re.compile(
    rf"(?:(?:however|but|also|and),? )?(?:(?:as )?{_SAID}(?: earlier| before)?|{_ACCORDING}"
    rf"|{_SENT} (?:says?|shows?|states?))\b(?: that\b)?"
    r"|(?:但是?，?)?(?:[您你](?:之前|曾经?)?(?:告诉过?我|说过?|提到过?)|根据[您你](?:提供|上传|发送)的\w{2,4}"
    r"|[您你](?:提供|上传|发送)?的(?:数据|附件|图片|文件)(?:显示|写着|中写道))",
    re.IGNORECASE,
)
_CLOSES = re.compile(rf",? \(?(?:as {_SAID}(?: earlier| before)?|{_ACCORDING})\)?(?=\W*$)", re.IGNORECASE)
_IN_THEIR_WORDS = {
    "you are": "I am",
    "you're": "I am",
    "you were": "I was",
    "you": "I",
    "your": "my",
    "yours": "mine",
    "您": "我",
    "你": "我",
}
_YOU = re.compile(r"\byou(?: are|'re| were|rs?)?\b|[您你]", re.IGNORECASE)
_ITS_OWN_WORDS = 0.7


def with_attribution(claims: Sequence[Claim], told: Dossier) -> list[Claim]:
    """Each attributed claim as the user would have put it. "You told me:" reaches to the next citation."""
    ids, marked, reaching = {each.evidence.id for each in told.all}, [], False
    for claim in claims:
        text = claim.written
        opening, closing = _OPENS.match(text.replace("’", "'")), _CLOSES.search(text)
        own = opening or closing
        if not claim.polarity and (own or (reaching and ids.issuperset(claim.cited))):
            said = text[opening.end() :].lstrip(" ,:，：") if opening else _CLOSES.sub("", text)
            lead_in, antecedent = ("" if _OPENS.match(each) else each for each in (claim.lead_in, claim.antecedent))
            written = said if told.saying(said) else _YOU.sub(lambda word: _IN_THEIR_WORDS[word[0].lower()], said)
            claim = replace(claim, written=written.strip("“”"), lead_in=lead_in, antecedent=antecedent, attributed=True)
        reaching = (reaching or bool(opening and text[opening.end() :].startswith((":", "：")))) and not claim.cited
        marked.append(claim)
    return marked


def unattributed(claim: Claim, told: Dossier) -> Issue | None:
    """For a claim that has failed, and whose words are the user's."""
    terms = set(content_terms(claim.statement))
    for statement in () if claim.attributed else told.closest(claim.statement, 1):
        if len(terms & statement.terms) >= _ITS_OWN_WORDS * len(terms):
            message = f'Only the user says this, in [{statement.evidence.id}]. Begin with "You told me that".'
            return Issue(code="claimGroundingFailed", expected=f"You told me: {statement.text}", message=message)
    return None
