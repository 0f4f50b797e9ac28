"""How a model's draft is read, and carried on."""

import re

from app.turn.events import end_before
from audit.claims import without_markers
from audit.remarks import says_it_cannot_tell
from audit.statements import wording
from groundwell.text.segments import segments
from groundwell.text.terms import words
from inference.chat import Reply

NO_ANSWER = "NO_ANSWER"
_OPEN_MARKER = re.compile(r"[\[【][^\]】]{0,40}\Z")
_NEW_LINE = re.compile(r"[-*+•|#]|\d{1,3}[.)] |```")


def declines(draft: Reply) -> bool:
    """Whether the model says that the evidence has no answer, as told to or in one sentence of its own."""
    return NO_ANSWER in draft.text or says_it_cannot_tell(without_markers(draft.text))


def whole_sentences(text: str) -> str:
    """Up to the sentence that is still being written. One has ended, with its citations, when the next has begun."""
    plain = without_markers(_OPEN_MARKER.sub("", text))
    parts = [each for each in segments(plain) if words(each.span.of(plain))]
    if len(parts) < 2 or plain.startswith(("{", "[")):
        return ""
    last, begun = parts[-2:]
    if last.kind != "row" and "|" in last.span.of(plain):
        return ""  # It may turn out to be a table's header.
    return text[: end_before(text, last.span.end, begun.span.start)]


def continued(opening: str, rest: str) -> str:
    """Models asked to go on often begin by saying again what they have said."""
    if not opening:
        return rest
    said, plain = without_markers(opening), without_markers(rest)
    repeated = {wording(each.span.of(said)) for each in segments(said)}
    new = next((each for each in segments(plain) if wording(each.span.of(plain)) not in repeated), None)
    if new is None:
        return opening
    opens_its_item = new.item and not any(map(str.isalpha, plain[new.block : new.span.start]))
    rest = rest[new.block if opens_its_item else new.span.start :]
    on_its_own_line = _NEW_LINE.match(rest) or _NEW_LINE.match(opening.rpartition("\n")[2])
    return opening + ("\n" if on_its_own_line else " ") + rest
