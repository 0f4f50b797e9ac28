"""Reads "Yes." and "14" together with the question, by restating the question as what they assert."""

import re
from typing import Literal

from groundwell.text.outline import refers_back
from groundwell.text.terms import content_terms, has_cjk, words

Polarity = Literal["yes", "no"]

_AUXILIARY = r"do|does|did|can|could|may|must|shall|should|will|would|is|are|am|was|were|has|have|had"
_ECHO = rf"(?:,? (?:it|they|you|we|he|she|there|that|i) (?:(?:{_AUXILIARY}|wo|ca)(?:n[o'’]t| not)?)(?=[.!]?$))?"
_OPENING = re.compile(
    r"(?:(?P<no>no|nope|false|incorrect|不是的?|不对|不可以|不能|不行|不会|不需要|不用|不支持|没有|否|不)"
    rf"|yes|yeah|yep|true|correct|是的?|对的?|可以的?|能|会|需要|支持|有){_ECHO}(?:\s*[.,;:!。，；：！—–]|\s*$| - )",
    re.IGNORECASE,
)
_POLAR = re.compile(
    rf"(?P<verb>{_AUXILIARY})(?:n['’]t)? (?P<subject>(?:i|you|we|it|they|he|she|there) )?(?P<rest>.+)", re.I
)
_WH = re.compile(
    r"\b(?:how (?:many|much)(?P<counted>(?: (?!(?:" + _AUXILIARY + r")\b)\w+){0,3})|how \w+"
    r"|(?:what|which)(?: (?!(?:" + _AUXILIARY + r")\b)\w+(?= (?:" + _AUXILIARY + r")\b))?|whom?|when|where|why)\b"
    r"(?: (?P<verb>" + _AUXILIARY + r")\b)?",
    re.IGNORECASE,
)
_ZH_WH = re.compile(
    "什么时候|多长时间|多少[天个年次人名钱元]?|多久|几[天个年次点]?|哪[里儿]|哪一?[个年天些]?|什么|谁|何时"
)
_LABEL = re.compile(r"^(?:[QA]|Question|Answer|[问答])\d*[:：.] ?")
_SHORT_WORDS = 4
_SHORT_CHARACTERS = 8


def leading_polarity(sentence: str) -> tuple[Polarity, int] | None:
    """The yes or no that the sentence opens with, and its length."""
    match = _OPENING.match(sentence)
    return ("no" if match["no"] else "yes", match.end()) if match else None


def is_polar(question: str) -> bool:
    """Whether it asks for a yes or a no."""
    return bool(_POLAR.match(question.strip()) or re.search("吗|是否|能否", question))


def answered(question: str, reply: str) -> list[str]:
    """What a reply that opens with yes or no asserts, as in a list of common questions. Then the rest."""
    question, reply = _LABEL.sub("", question), _LABEL.sub("", reply)
    if (opening := leading_polarity(reply)) is None:
        return []
    denial = "" if opening[0] == "yes" else "以下说法不对：" if has_cjk(question) else "It is not true that "
    return [f"{denial}{restated(question)}", reply[opening[1] :].strip()]


def restated(question: str, answer: str | None = None) -> str:
    """What a yes asserts; or, given a short answer, what that asserts. Empty if the answer stands alone."""
    asked = re.split(r"(?<=[.!。！])\s+(?=[A-Z])|(?<=[。！])", question.strip())[-1].strip(" ?？") or question
    if answer is None:
        return _affirmed(asked)
    answer = answer.rstrip(".。!！ ")
    if not asked or not _is_short(answer, asked):
        return ""
    if has_cjk(asked):
        filled = _ZH_WH.sub(lambda wh: answer + _zh_unit(wh[0], answer), asked, count=1)
        return (filled if filled != asked else f"{asked}：{answer}") + "。"
    wh = _WH.search(asked)
    if wh is None:
        return f"{asked}: {answer}."
    counted = [word for word in (wh["counted"] or "").split() if word.lower().rstrip("s") not in answer.lower()]
    phrase, verb, rest = " ".join([answer, *counted]), (wh["verb"] or "").lower(), asked[wh.end() :].strip()
    equates = verb in ("is", "are", "was", "were") and not wh[0].lower().startswith(("when", "where", "why"))
    if not verb or wh.start() > 0 or (equates and wh["counted"]):
        return " ".join(f"{asked[: wh.start()]}{phrase} {verb} {rest}".split()) + "."
    return f"{rest} {verb} {phrase}." if equates else f"{_affirmed(f'{verb} {rest}').rstrip('.')} {phrase}."


def _is_short(answer: str, question: str) -> bool:
    """A few words that do not name the question's subject again."""
    size = (
        len(re.sub(r"[\d\W]+", "0", answer)) / _SHORT_CHARACTERS
        if has_cjk(answer)
        else len(words(answer)) / _SHORT_WORDS
    )
    wh = _ZH_WH.search(question) or _WH.search(question)
    subject = question.replace(wh[0], " ") if wh else question
    has_a_verb = re.search(rf"\w (?:{_AUXILIARY})\b", answer) and not refers_back(answer)
    return (
        size <= 1
        and not has_a_verb
        and not {term for term in content_terms(answer) if len(term) > 1} & set(content_terms(subject))
    )


def _zh_unit(asked: str, answer: str) -> str:
    return asked[-1] if asked[-1] in "天个年次人名元点" and answer[-1:].isdecimal() else ""


def _affirmed(question: str) -> str:
    """ "Can I park here" as "I can park here". Without a parser the verb's place is a guess, which models bear."""
    if has_cjk(question):
        return (
            re.sub(
                r"是否|[吗呢]$|^请问|(.)[不没](?=\1)",
                "",
                question.replace("能否", "能").replace("可否", "可以"),
            )
            + "。"
        )
    polar = _POLAR.fullmatch(question)
    if polar is None:
        return f"{question}." if question else ""
    verb, subject, rest = polar["verb"].lower(), polar["subject"] or "", polar["rest"]
    if verb in ("do", "does", "did"):
        return f"{subject}{rest}."
    if subject:
        return f"{subject}{verb} {rest}."
    names = rest.split()
    predicate = (at for at, word in enumerate(names) if at and re.fullmatch(r"be|been|an?|\w{2,}(?:ed|ble)", word))
    at = next(predicate, None)
    return " ".join(names if at is None else [*names[:at], verb, *names[at:]]) + "."
