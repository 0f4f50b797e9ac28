"""Knows remarks on the evidence itself: that it leaves something out, or disagrees."""

import re

_SOURCES = r"(?:evidence|passages?|documents?|context|sources?|information|text|article)"
_OPENING = (
    r"(?:(?:i(?:'m| am) sorry|sorry|unfortunately|however|therefore|note:?|(?:很|非常)?抱歉"
    rf"|based on (?:\w+ ){{0,3}}{_SOURCES}(?: \w+)?,|根据\w{{1,12}}[，,])[,.，。]? ?(?:but )?)"
)
_TELL = r"(?:answer|say|contain|mention|provide|specify|state|include|address|cover|give|discuss|explain)"
_IN_THE_SOURCES = rf"(?:in|from|based on|with|using) (?:the|this|these) (?:\w+ )?{_SOURCES}(?: provided| given)?\W*$"
_NOT_GIVEN = (
    rf"(?:is|are|was|were)(?: not|n't) (?:\w+ly )?(?:provided|given|mentioned|stated|specified) {_IN_THE_SOURCES}"
)
_A_THING = r"(?:(?!(?:and|but|that|wh\w+|is|are|was|were|ha[sd]|have|can|may|must|will)\b)[\w'-]+ ){1,6}"
_REFUSALS = (
    r"no[ _]answer\b|unable to answer",
    r"i do ?n[o']t (?:know|have (?:enough|any|that|the))",
    r"i(?: can(?:not|'t)| could ?n[o']t|(?: am|'m) unable to) "
    r"(?:answer|find|determine|tell|provide|help(?= (?:you )?with\b|\W*$))",
    rf"(?:(?:the|this|these) (?:\w+ )?)?{_SOURCES} (?:\w+ )?do(?:es)? ?n[o']t (?:\w+ly )?{_TELL}",
    rf"(?:none|neither) of the (?:\w+ )?{_SOURCES} (?:\w+ly )?{_TELL}",
    rf"(?:there is|the (?:\w+ )?{_SOURCES} (?:has|have|{_TELL}s?)) (?:no|not enough) "
    r"(?:\w+ )?(?:answer|information|mention)",
    rf"(?={_A_THING}{_NOT_GIVEN})",
    r"it does ?n[o']t (?:provide|give) (?:\w+ )?information",
    r"我?(?:不知道|无法(?:回答|确定))",
    r"\w{0,6}(?:证据|资料|文档|材料|信息)[中里]?并?(?:(?:没有|未|不包含|无法)(?:提[到及供]|说明|找到|相关|关于|回答)|不足以)",
)
_REMARK = re.compile(rf"\W*{_OPENING}{{0,3}}(?:{'|'.join(_REFUSALS)})(?P<topic>[^.。\[]*)\W*", re.IGNORECASE)
_GOES_ON = re.compile(
    r"\b(?:but|however|though|although|so|which|because|and (?:it|they|you))\b"
    rf"|^ that\b(?!(?: information| question)?(?: {_IN_THE_SOURCES}|$))"
    r"|,(?! (?:such as|or|like) )|[;:；：—，(但]|不过|所以"
)
_LONGEST = 400
_CONFLICT = re.compile(
    rf"\b(?:{_SOURCES}|figures|policies|they) (?:\w+ ){{0,2}}(?:conflict|disagree|differ|contradict)"
    rf"|\b(?:conflicting|inconsistent|contradictory) (?:{_SOURCES}|figures)|\bdiscrepancy\b|不一致|矛盾",
    re.IGNORECASE,
)


def says_it_cannot_tell(text: str) -> bool:
    """In one sentence, whatever else that adds."""
    return _remark(text) is not None


def left_out(sentence: str) -> str | None:
    """What the sentence says that the evidence is silent on. None unless it says that and no more."""
    remark = _remark(sentence)
    if remark is None or _GOES_ON.search(remark["topic"]):
        return None
    return re.sub(_NOT_GIVEN, "", remark["topic"])


def admits_a_conflict(sentence: str) -> bool:
    return _CONFLICT.search(sentence) is not None


def _remark(text: str) -> re.Match[str] | None:
    return _REMARK.fullmatch(text.replace("’", "'")) if len(text) < _LONGEST else None
