"""Tells greetings, headings and lead-ins, which assert nothing, from claims."""

import re

from audit.claims import Claim
from audit.dossier import Dossier
from audit.facts.values import values_in
from audit.remarks import admits_a_conflict, left_out
from audit.short_answers import is_polar
from groundwell.text.terms import content_terms, is_negated, words

_GREETING = re.compile(
    r"(?:(?>hi|hello|hey|sure|certainly|of course|ok(?:ay)?|(?:good|great) question"
    r"|thank(?:s| you)(?: for (?:asking|your question))?|i can help(?: you)?(?: with that)?|that's it|good luck"
    r"|(?:i )?hope (?:this|that) helps|(?:i'm |i am )?happy to help"
    r"|(?:please )?let me know if you (?:have|need) (?:anything else|(?:any )?(?:(?:other|more|further) )?"
    r"(?:questions|help|assistance))|您好|你好|好的|谢谢|希望(?:这|以上信息)?对[您你]有所?帮助)[\s,.!，。！]*+)++",
    re.IGNORECASE,
)
FRAMING = frozenset(
    content_terms(
        "here below following follows follow answer question summary summarize summarise overview brief steps "
        "step list include key main points details information evidence passages sources references provided "
        "given based according says states found several few ways things need know passage article general "
        "如下 以下 包括 总结 回答 答案 步骤 要点 来源 具体 相关 规定 内容 情况 主要 有关"
    )
)
_POINTS_AHEAD = re.compile(
    r"\b(?:here|below|follow\w*|these)\b|\b(?:is|are|includes?|needs?|must|should|can|to|by)\W*$|如下|以下|包括|[是有为要]\W*$",
    re.IGNORECASE,
)
_LISTS_SOURCES = re.compile(r"\W*(?:sources?|references?|来源|参考\w{0,2})\W*[:：]", re.IGNORECASE)
_OF_SOURCES = frozenset(
    content_terms("documents figures differ disagree conflict conflicting point 参考 资料 文档 不一致 矛盾")
)
_ASSERTS = re.compile(r"\b(?:is|are|was|were|has|have|can|may|must|will|\w+s \w+)\b|[是会]|可以", re.IGNORECASE)


def asserts_nothing(claim: Claim, evidence: Dossier, question: str) -> bool:
    text = claim.statement
    if claim.polarity:
        return False
    if _GREETING.fullmatch(text) or not words(text):
        return True
    new = set(content_terms(text)) - FRAMING
    if _LISTS_SOURCES.match(claim.lead_in or text) or admits_a_conflict(text) or "passage" in text.lower():
        names = {f"{each.evidence.place} {each.evidence.source}" for each in evidence.all}
        if new <= _OF_SOURCES.union(*map(content_terms, names)):
            return True
    asked = values_in(question) if claim.values else []
    if (
        any(
            not each.weak and each.kind != "identifier" and not any(map(each.agrees_with, asked))
            for each in claim.values
        )
        and not claim.names_columns
    ):
        return claim.introduces and bool(evidence.saying(claim.written))
    if (topic := left_out(text)) is not None:
        # It is a claim after all if the evidence does speak of that.
        terms = set(content_terms(topic)) - FRAMING - _OF_SOURCES
        return not terms or not any(terms <= each.terms for each in evidence.likeliest(topic))
    return claim.names_columns or (
        claim.introduces and (bool(evidence.saying(claim.written)) or _only_points_ahead(text, new, evidence, question))
    )


def _only_points_ahead(text: str, new: set[str], evidence: Dossier, question: str) -> bool:
    """In words that are not new. Those of a question that asks for a yes or a no would answer it."""
    labels = len(new) <= 4 and not _ASSERTS.search(text) and not is_negated(text)
    if new and not labels and not _POINTS_AHEAD.search(text):
        return False
    asked = set() if is_polar(question) or is_negated(text) != is_negated(question) else set(content_terms(question))
    new = {term for term in new - asked if term.isascii() or len(term) == 1}
    if labels:
        return not new or any(new <= each.terms | each.surroundings for each in evidence.all)
    alike = (each for each in evidence.all if is_negated(each.text) == is_negated(text))
    return not new or any(new <= each.terms.union(content_terms(each.place)) for each in alike)
