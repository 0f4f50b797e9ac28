"""Tells apart the questions in one message."""

import re

_ASKS = r"(?:what|when|where|which|who|why|how|is|are|can|could|do|does|did|will|may)\b"
_BETWEEN = re.compile(rf"(?<=[?？])\s*(?=\w)|,? and (?={_ASKS})|[，；](?:另外|还有|以及)，?", re.IGNORECASE)
_REFERS_BACK = re.compile(
    r"\b(?:its?|they|them|their|th(?:is|at|ese|ose)|he|she|his|her)\b|[它他她这那其该]", re.IGNORECASE
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|me|mine)\b|我(?!们)", re.IGNORECASE)


def parts_of(message: str) -> list[str]:
    """Each can be understood alone: one that refers back stays with the one before."""
    parts, start = [], 0
    for gap, following in zip(_BETWEEN.finditer(message), _BETWEEN.split(message)[1:], strict=True):
        if not _REFERS_BACK.search(following):
            parts.append(message[start : gap.start()])
            start = gap.end()
    return [each for each in (*parts, message[start:]) if each.strip()]


def in_the_first_person(text: str) -> bool:
    return _FIRST_PERSON.search(text) is not None
