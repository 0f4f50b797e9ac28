"""Tells greetings, headings and lead-ins, which assert nothing, from claims."""

import re

from audit.claims import Claim
from audit.dossier import Dossier
from audit.remarks import left_out
from audit.statements import wording
from groundwell.text.terms import content_terms, is_negated, words

_GREETING = re.compile(
    r"(?:(?>hi|hello|hey|sure|certainly|of course|ok(?:ay)?|(?:good|great) question"
    r"|thank(?:s| you)(?: for (?:asking|your question))?|i can help(?: you)?(?: with that)?|that's it|good luck"
    r"|(?:i )?hope (?:this|that) helps|(?:i'm |i am )?happy to help"
    r"|(?:please )?let me know if you (?:have|need) (?:anything else|(?:any )?(?:(?:other|more|further) )?"
    r"(?:questions|help|assistance))|您好|你好|好的|谢谢|希望(?:这|以上信息)?对[您你]有所?帮助)[\s,.!，。！]*+)++",
    re.IGNORECASE,
)
_FRAMING = frozenset(
    content_terms(
        "here below following follows follow answer question summary summarize summarise overview brief steps "
        "step list include key main points details information evidence passages sources references provided "
        "given based according says states found several few ways things need know passage article general "
        "如下 以下 包括 总结 回答 答案 步骤 要点 来源"
    )
)
_POINTS_AHEAD = re.compile(
    r"\b(?:here|below|follow\w*|these)\b|\b(?:is|are|includes?|needs?|must|should|can|to|by)\W*$|如下|以下|包括|[是有为要]\W*$",
    re.IGNORECASE,
)
_ASSERTS = re.compile(r"\b(?:is|are|was|were|has|have|can|may|must|will|\w+s \w+)\b|[是会]|可以", re.IGNORECASE)


def asserts_nothing(claim: Claim, evidence: Dossier, question: str) -> bool:
    """A heading or lead-in must be the evidence's own, or only point ahead, in words that are not new."""
    if claim.polarity is None and (_GREETING.fullmatch(claim.statement) or not words(claim.statement)):
        return True
    if (topic := left_out(claim.statement)) is not None:
        # It is a claim after all if the evidence does speak of that.
        terms = set(content_terms(topic)) - _FRAMING
        return not terms or not any(terms <= each.terms for each in evidence.likeliest(topic))
    if not claim.introduces:
        return "passage" in claim.statement.lower() and set(content_terms(claim.statement)) <= _FRAMING
    if wording(claim.written) in (statement.wording for statement in evidence.all):
        return True
    new = set(content_terms(claim.statement)) - _FRAMING
    labels = len(new) <= 4 and not _ASSERTS.search(claim.statement) and not is_negated(claim.statement)
    if new and not labels and not _POINTS_AHEAD.search(claim.statement):
        return False
    if any(not value.weak and value.kind != "identifier" for value in claim.values):
        return False
    new = {term for term in new - set(content_terms(question)) if term.isascii() or len(term) == 1}
    return not new or any(new <= each.terms | each.surroundings for each in evidence.all)
