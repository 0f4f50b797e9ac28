"""Cuts an answer into claims, and reads the citations that each one carries."""

import re
from bisect import bisect_right
from dataclasses import dataclass, replace

from audit.short_answers import Polarity, leading_polarity, restated
from groundwell.text.segments import Segment, Span, heading_of, row_as_text, segments, trimmed
from groundwell.text.terms import words

_CODE = r"```[\s\S]*?(?:```|\Z)|`[^`\n]+`"
_MARKER = r"(?<!\\)[\[【](?:\^|(?:source|evidence|passage) )?(?P<ids>\d{1,3}(?: ?[,，、;–-] ?\d{1,3})*)[\]】]"
_CODE_OR_MARKER = re.compile(f"{_CODE}|{_MARKER}", re.IGNORECASE)
_ATTRIBUTION = re.compile(
    r"^(?:answer: |答案?[:：]"
    r"|(?:according to|based on|as stated in) (?:the )?(?:\w+ )?(?:evidence|passages?|sources?|context"
    r"|information|documents?|text)?(?: provided| given)?\s*, "
    r"|根据(?:以上|上述|所?提供的)?(?:证据|资料|材料|文档|信息)\s*[，,])",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Claim:
    """`written` is what the claim asserts, as a sentence that can be checked alone.

    `context` holds the words that say what it is about, where it does not say so itself.
    A claim with a `polarity` is a yes or a no, and its sentence is what the question asked.
    Where a few words were made into a sentence with the question's help, `short` holds those words.
    """

    span: Span
    written: str
    cited: tuple[int, ...] = ()
    context: str = ""
    polarity: Polarity | None = None
    introduces: bool = False
    short: str = ""

    @property
    def statement(self) -> str:
        """Without an opening "According to the evidence"."""
        return _ATTRIBUTION.sub("", self.written)


def escape_markers(text: str) -> str:
    """Keeps a quoted text's own footnote numbers from reading as citations."""
    return _CODE_OR_MARKER.sub(lambda match: f"\\{match[0]}" if match["ids"] else match[0], text)


def without_markers(text: str) -> str:
    """With spaces where the citations stood, so that offsets hold."""
    return _CODE_OR_MARKER.sub(lambda match: " " * len(match[0]) if match["ids"] else match[0], text)


def claims_in(answer: str, question: str) -> list[Claim]:
    """Every word of the answer is in some claim. A citation belongs to the claim that it stands in or after."""
    plain = without_markers(answer)
    parts = [segment for segment in segments(plain) if words(segment.span.of(plain))]
    cited: list[list[int]] = [[] for _ in parts]
    starts = [part.span.start for part in parts]
    for match in _CODE_OR_MARKER.finditer(answer):
        if match["ids"] and parts:
            cited[max(0, bisect_right(starts, match.start()) - 1)] += _ids(match["ids"])
    claims: list[Claim] = []
    for part, ids in zip(parts, cited, strict=True):
        written = _written(plain, part)
        context = claims[-1].statement if claims else question
        introduces = part.kind in ("heading", "header") or written.endswith((":", "："))
        claims.append(Claim(part.span, written, tuple(dict.fromkeys(ids)), context, introduces=introduces))
    return _with_question(claims, plain, question) if claims else []


def _with_question(claims: list[Claim], plain: str, question: str) -> list[Claim]:
    """An opening yes or no, and an answer of a few words, mean nothing without the question."""
    first, *rest = claims
    if opening := leading_polarity(first.written):
        polarity, length = opening
        verdict = replace(first, written=restated(question), polarity=polarity)
        remainder = first.written[length:].strip()
        if not words(remainder):
            return [replace(verdict, short=first.written), *rest] if question or not rest else claims
        if question:
            end = plain.index(first.written[:length].strip()[-1], first.span.start) + 1
            explanation = replace(first, span=trimmed(plain, end, first.span.end), written=remainder)
            return [replace(verdict, span=Span(first.span.start, end)), explanation, *rest]
    elif not rest and (statement := restated(question, first.statement)):
        return [replace(first, written=statement, short=first.statement)]
    return claims


def _written(plain: str, part: Segment) -> str:
    text = part.span.of(plain)
    if part.header:
        text = row_as_text(part.header.of(plain), text)
    elif part.kind == "heading":
        text = heading_of(text)[1]
    text = re.sub(r"\s+", " ", text.replace("**", "").replace("\\[", "["))
    return re.sub(r" (?=[.,;:!?。，；：！？](?:\s|$))", "", text).strip()


def _ids(written: str) -> list[int]:
    ranges = re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", written)
    return [each for low, high in ranges for each in range(int(low), max(int(low), int(high or 0)) + 1)]
