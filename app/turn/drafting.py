"""What is said to the model, and how its reply is read."""

import re
from collections.abc import Sequence

from audit.report import AuditReport
from groundwell import Evidence
from inference.chat import Message, Reply
from inference.prompts import render

NO_ANSWER = "NO_ANSWER"

_SOURCES = r"(?:evidence|passages?|documents?|context|sources?|information|text)"
_APOLOGY = (
    r"(?:(?:i(?:'m| am) sorry|sorry|unfortunately|based on [\w ]{1,40},|(?:很|非常)?抱歉|根据\w{1,12}[，,])"
    r"[,.，。]? ?(?:but )?)"
)
_TELL = r"(?:answer|say|contain|mention|provide|specify|state|include|address|cover|give)"
_REFUSALS = (
    r"no[ _]answer\b|unable to answer",
    r"i do ?n[o']t (?:know|have (?:enough|any|that|the))",
    r"i (?:can(?:not|'t)|could ?n[o']t|am unable to) (?:answer|find|determine|tell)",
    rf"(?:the|this|these) (?:\w+ )?{_SOURCES} (?:\w+ )?do(?:es)? ?n[o']t (?:\w+ly )?{_TELL}",
    rf"(?:there is|the (?:\w+ )?{_SOURCES} (?:has|have|{_TELL}s?)) (?:no|not enough) (?:answer|information|mention)",
    r"我?(?:不知道|无法(?:回答|确定))",
    r"\w{0,6}(?:证据|资料|文档|材料|信息)[中里]?并?(?:没有|未|不包含|不足|无法)",
)
_DECLINES = re.compile(rf"\W*{_APOLOGY}{{0,3}}(?:{'|'.join(_REFUSALS)})[^.。\[]*\W*", re.IGNORECASE)


def first_messages(question: str, evidence: Sequence[Evidence]) -> list[Message]:
    return [
        Message("system", render("instructions", no_answer=NO_ANSWER)),
        Message("user", render("question", question=question, evidence=evidence)),
    ]


def feedback(question: str, draft: Reply, report: AuditReport, kept: str) -> list[Message]:
    """To follow the first messages. Only the newest failure is shown, so the prompt does not grow.

    The model is to go on from `kept`, the beginning of the draft that the user already has.
    """
    return [
        Message("assistant", draft.text or "(nothing)"),
        Message("user", render("feedback", question=question, report=report, kept=kept, no_answer=NO_ANSWER)),
    ]


def declines(draft: Reply) -> bool:
    """Whether the model says that the evidence has no answer, as told to or in one sentence of its own."""
    briefly = len(draft.text) < 400 and _DECLINES.fullmatch(draft.text.replace("’", "'"))
    return NO_ANSWER in draft.text or bool(briefly)
