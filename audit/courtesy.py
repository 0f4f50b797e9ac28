"""Tells greetings and lead-ins, which assert nothing, from claims."""

import re

from audit.claims import Claim
from audit.statements import Statements, wording
from audit.values import values_in
from groundwell.text.terms import content_terms

_GREETING = re.compile(
    r"(?:(?:hi|hello|hey|sure|certainly|of course|ok(?:ay)?|thanks|thank you|(?:good|great) question"
    r"|thanks? (?:you )?for (?:asking|your question)|(?:i )?hope (?:this|that) helps|(?:i'm |i am )?happy to help"
    r"|(?:please )?let me know if you (?:have|need) (?:any ?)?(?:thing else|(?:other|more|further) )?"
    r"(?:questions|help|assistance)?|您好|你好|好的|谢谢|希望(?:这|以上信息)?对[您你]有所?帮助)[\s,.!，。！]*)+",
    re.IGNORECASE,
)
_FRAMING = frozenset(
    content_terms(
        "here below following follows follow answer question summary summarize summarise overview brief steps "
        "step list include key main points details information evidence passages sources references provided "
        "given based according says states found several few ways things need know "
        "如下 以下 包括 总结 回答 答案 步骤 要点 来源"
    )
)


def asserts_nothing(claim: Claim, evidence: Statements, question: str) -> bool:
    """A lead-in or heading qualifies if it is the evidence's own, or has no value and no word that is new or negates."""
    if claim.polarity is None and _GREETING.fullmatch(claim.statement):
        return True
    if claim.introduces and wording(claim.written) in (statement.wording for statement in evidence.all):
        return True
    if not claim.introduces or any(not value.weak for value in values_in(claim.statement)):
        return False
    new = set(content_terms(claim.statement)) - _FRAMING - set(content_terms(question))
    new = {term for term in new if term.isascii() or len(term) == 1}
    return not new or (len(new) <= 3 and "not" not in new and any(new <= each.terms for each in evidence.all))
