"""What Groundwell says in its own words."""

import re

from app.replies import Status
from groundwell.text.terms import has_cjk

_MESSAGES: dict[Status, tuple[str, str]] = {
    "abstained": ("The documents do not answer this question.", "现有文档中没有找到这个问题的答案。"),
    "rejected": (
        "No answer passed the check against the evidence, so none is given.",
        "生成的回答未通过证据核查，因此不予提供。",
    ),
    "acknowledged": ("Ask me anything about your documents.", "您可以询问任何与文档有关的问题。"),
}
_SMALL_TALK = re.compile(
    r"(?:(?:hi|hello|hey)(?: there)?|good (?:morning|afternoon|evening)|thanks|thank you|bye|goodbye"
    r"|[你您]好|谢谢|再见)\W*",
    re.IGNORECASE,
)


def is_small_talk(question: str) -> bool:
    return _SMALL_TALK.fullmatch(question) is not None


def message_for(status: Status, question: str, locale: str | None) -> str | None:
    """In Chinese or English, by the locale or else the question."""
    chinese = locale.lower().startswith("zh") if locale else has_cjk(question)
    return _MESSAGES[status][chinese] if status in _MESSAGES else None
