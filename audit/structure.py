"""Whether an answer is whole."""

import json
import re
from collections.abc import Sequence

from audit.statements import wording
from groundwell import Evidence
from groundwell.text.records import records_in

_FENCE = re.compile(r"^[ \t]*(```++|~~~++)[^`\n]*$", re.MULTILINE)
_JSON_BLOCK = re.compile(r"^[ \t]*```json[ \t]*\n(.*?)^[ \t]*```", re.MULTILINE | re.DOTALL | re.IGNORECASE)
_OPENS_JSON = re.compile(r'\{\s*"|\[\s*[{"]')
_BREAKS_OFF = re.compile(r"(?:[,:(，、：（]|\b(?:the|an|and|or|but|because|than|(?<=\w )a)|\[\d*)\Z")


def open_fence(text: str) -> str:
    """That of a code block which the text does not close."""
    fences = _FENCE.findall(text)
    return fences[-1] if len(fences) % 2 else ""


def what_is_broken(answer: str, evidence: Sequence[Evidence]) -> str | None:
    """A missing full stop is no fault, but a last word that needs a next one is."""
    text = answer.strip()
    if open_fence(text):
        return "A code block is not closed."
    for block in [text] if _OPENS_JSON.match(text) else _JSON_BLOCK.findall(text):
        try:
            json.JSONDecoder(strict=False).raw_decode(block.strip())
        except (ValueError, RecursionError):
            quoted = any(wording(block) in wording(item.text) for item in evidence if not records_in(item.text))
            if not quoted:
                return "The JSON is not valid."
    return "The answer breaks off before its end." if _BREAKS_OFF.search(text[-20:]) else None
