"""Cuts an answer into claims, and reads the citations that each one carries."""

import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import cached_property

from audit.facts.value import Value
from audit.facts.values import values_in
from audit.remarks import says_it_cannot_tell
from audit.short_answers import Polarity, leading_polarity, restated
from groundwell.text.outline import Outline
from groundwell.text.records import records_in
from groundwell.text.segments import Span, trimmed
from groundwell.text.terms import words

_CODE = r"```[\s\S]*?(?:```|\Z)|~~~[\s\S]*?(?:~~~|\Z)|`[^`\n]+`"
_MARKER = r"(?<!\\)[\[【](?:\^|(?:source|evidence|passage) )?(?P<ids>\d{1,3}(?: ?[,，、;–-] ?\d{1,3})*)[\]】]"
_CODE_OR_MARKER = re.compile(f"{_CODE}|{_MARKER}", re.IGNORECASE)
_BOLD_LINE = re.compile(r"\*\*[^*.。\n]{1,60}\*\*")
_LIST_NUMBER = re.compile(r"\d\d?\.")
_SOURCE = r"(?:evidence|passages?|sources?|context|information|documents?|text)"
_NUMBERED = rf"{_SOURCE}[ :] ?#?\d{{1,2}}(?:(?:,|,? and| &|-) ?(?:{_SOURCE} )?\d{{1,2}}){{0,5}}\b"
_ATTRIBUTION = re.compile(
    rf"^(?:answer: |the (?:correct )?answer is(?: ?[:,])? (?:that (?=\w+ \w+ \w)|(?!that ))|答案是|答案?[:：]|"
    rf"step \d\d?[:.] ?|{_NUMBERED}(?::| (?:says?|states?|mentions?)(?: that)?) "
    rf"|(?:according to|based on|as stated in) (?:the )?(?:\w+ )?(?:{_NUMBERED}|{_SOURCE})?(?: provided| given)? ?, "
    r"|根据(?:以上|上述|所?提供的)?(?:证据|资料|材料|文档|信息) ?[，,])"
    rf"| ?[(\[](?:(?:see|from|per|in|as|also|source|(?:mention|stat)ed|according|to):? ){{0,3}}{_NUMBERED}"
    r"(?:, \w+ \d+|:\d+)?[)\]]|,? (?:as \w+ in|according to) {_NUMBERED}"
    r"|(?: (?:in|within|of) (?:\w+ )?\d+ words(?: or (?:less|fewer))?(?=:$))"
    rf"|(?<=passage) \d\b(?:(?:,|,? and) \d\b)*|(?<=passages) \d\b(?:(?:,|,? and) \d\b)*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Claim:
    """`written` is what the claim asserts, as a sentence that can be checked alone.

    `contexts` say what it is about where it does not say so itself, the nearest first.
    A claim with a `polarity` is a yes or a no, and its sentence is what the question asked. Its `reason` is
    the rest of its sentence, which is a claim of its own.
    Where a few words were made into a sentence with the question's help, `short` holds those words, as it
    does a yes or a no that stands alone. A table's header only `names_columns`: each row's claim carries the names.
    One that is `attributed` says only that the user said so.
    """

    span: Span
    written: str
    cited: tuple[int, ...] = ()
    contexts: tuple[str, ...] = ()
    lead_in: str = ""
    polarity: Polarity | None = None
    introduces: bool = False
    short: str = ""
    reason: str = ""
    antecedent: str = ""
    heading: str = ""
    names_columns: bool = False
    attributed: bool = False

    @cached_property
    def statement(self) -> str:
        """Without "According to the evidence", "(see passage 2)", "Step 3:", or the "in 80 words" of a lead-in."""
        return _ATTRIBUTION.sub("", self.written)

    @cached_property
    def values(self) -> list[Value]:
        return values_in(self.statement)


def escape_markers(text: str) -> str:
    """Keeps a quoted text's own footnote numbers from reading as citations."""
    return _CODE_OR_MARKER.sub(lambda match: f"\\{match[0]}" if match["ids"] else match[0], text)


def without_markers(text: str) -> str:
    """With spaces where the citations stood, so that offsets hold."""
    return _CODE_OR_MARKER.sub(lambda match: " " * len(match[0]) if match["ids"] else match[0], text)


def claims_in(answer: str, question: str) -> list[Claim]:
    """Every word of the answer is in some claim. A citation belongs to the claim that it stands in or after."""
    if records := records_in(answer):
        return [Claim(each.span, each.line, contexts=(question,)) for each in records]
    outline = Outline(without_markers(answer))
    places = [at for at, part in enumerate(outline.parts) if words(part.span.of(outline.text))]
    places = [at for at in places if at == places[-1] or not _LIST_NUMBER.fullmatch(outline.said[at])]
    starts = [outline.parts[at].span.start for at in places]
    cited: dict[int, dict[int, None]] = {at: {} for at in places}
    for match in _CODE_OR_MARKER.finditer(answer):
        if match["ids"] and places:
            cited[places[max(0, bisect_right(starts, match.start()) - 1)]] |= dict.fromkeys(_ids(match["ids"]))
    claims, heading = [], ""
    for at in places:
        part, written = outline.parts[at], re.sub(r" (?=[.,;:!?。，；：！？](?:\s|$))", "", outline.said[at])
        in_bold = _BOLD_LINE.fullmatch(part.span.of(outline.text)) is not None
        is_heading = part.kind == "heading" or (in_bold and at != places[-1])
        heading = written if is_heading else heading
        lead_in, antecedent = (
            "" if each is None else outline.said[each] for each in (outline.lead_in(at), outline.antecedent(at))
        )
        claim = Claim(
            part.span,
            written.replace("\\[", "["),
            tuple(cited[at]),
            tuple(each for each in (antecedent, heading, question) if each),
            lead_in,
            introduces=is_heading or outline.leads_in(at),
            antecedent=antecedent,
            heading="" if is_heading else heading,
            names_columns=part.kind == "header" and len(outline.group(at)) > 1,
        )
        claims.append(claim)
    return _with_question(claims, outline.text, question) if claims else []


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
            end = plain.find(first.written[:length].strip()[-1], *first.span) + 1 or first.span.end
            own = trimmed(plain, end, first.span.end) if end < first.span.end else first.span
            explanation = replace(first, span=own, written=remainder)
            return [replace(verdict, span=Span(first.span.start, end), reason=remainder), explanation, *rest]
    elif not rest and not says_it_cannot_tell(first.written) and (statement := restated(question, first.statement)):
        return [replace(first, written=statement, short=first.statement)]
    return claims


def _ids(written: str) -> list[int]:
    """Of a long range only the first twenty and the last, which shows whether it exists."""
    ranges = [(int(low), int(high or low)) for low, high in re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", written)]
    return [each for low, high in ranges for each in (*range(low, min(high, low + 20)), high)]
