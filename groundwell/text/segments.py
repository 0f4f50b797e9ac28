"""Markdown or plain text, cut into headings, sentences, table rows and code, with exact offsets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile, zip_longest
from typing import Literal, NamedTuple

import sentencex

LONGEST_SENTENCE = 4000
"""In characters; a longer one is cut."""

_RULE = r"[ \t]*+(?=[^\n]*\|)\|?[ \t]*+:?-++:?[ \t]*+(?:\|[ \t]*+:?-++:?[ \t]*+)*+\|?[ \t]*+$"
_TABLE = rf"[^\n|]*+\|[^\n]*+\n{_RULE}"
_BULLET = r"[ \t]*+(?:[-*+•][ \t]|\d{1,3}[.)][ \t]|\d{1,3}、)"
_FIELD = r"[ \t]*+\**[^\Wa-z][\w /]{0,30}\**[:：]"
_BREAK = r"[ \t]*+(?:[-*_][ \t]*+){3,}$"
_BLOCK = re.compile(
    rf"""^(?:
      (?P<code>[ \t]*+(?P<fence>```++|~~~++)[^`\n]*+$[\s\S]*?(?:^[ \t]*+(?P=fence)[`~]*+[ \t]*+$|\Z))
    | (?P<heading>[ \f]{{0,3}}\#{{1,6}}[ \t][^\n]*+)
    | (?P<header>{_TABLE})(?P<rows>(?:\n[^\n|]*+\|[^\n]*+)*+)
    | (?P<break>{_BREAK})
    | (?P<underlined>[^\s\-*][^\n]{{0,120}}\n(?:===++|---++)[ \t]*+$)
    | (?P<prose>[^\S\n]*+\S[^\n]*+
        (?:(?<![ ]{{3}})\n(?![^\S\n]*+$|[ ]{{0,3}}\#{{1,6}}[ \t]|[ \t]*+(?:```|~~~|\|)
                            |{_BULLET}|{_FIELD}|{_BREAK}|{_TABLE})
           [^\n]++)*+)
    )""",
    re.MULTILINE | re.VERBOSE,
)
_ITEM = re.compile(rf"{_BULLET}[ \t]*")
_ONE_SENTENCE = re.compile(r"[^\s.?!\x80-\U0010ffff](?:[^\n.?!\x80-\U0010ffff]|\.(?=[a-z/.])){0,400}+[.?!]?")
_ORDINAL = re.compile(r"\b(?i:[zv][uo]m|zur|(?<!I )am|im|beim|ab|bis|de[mnrs]|d(?:ie|as)|jede[mnrs]?) \d{1,3}\.\s*$")
"""German writes "bis zum 31. März"."""
_CLOSING_EMPHASIS = re.compile(r"(?<=\S)[*_]{1,3}(?!\w)")
_LINE = re.compile(r"[^\n]+")
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)[-−+($€£¥ ]{0,5}\d[\d,.' ]*(?<!\.\d\d\.\d{4})[%)€元 ]{0,3}")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_YES_AND_NO = dict.fromkeys(("yes", "true", "是", "✓", "✔", "✅"), True) | dict.fromkeys(
    ("no", "false", "否", "✗", "✘", "❌"), False
)
_QUALIFIER = re.compile(
    r"""\W*(?:however|but|yet|except(?:ions?)?|unless|otherwise|only|note|nevertheless|that\ said|provided\ that
      |excluding|subject\ to|(?:the|one|an)\ (?:\w+\ )?exceptions?)\b
    |\W*(?:但|不过|然而|除非|否则|例外|注意|注[:：]|备注|仅限|唯)
    |.{0,120}?(?:\b(?:(?:does|do|shall|will)\ ?n[o'’]t\ apply|(?:is|are)\ (?:excluded|exempt|(?:an|the)\ exception
      |not\ (?:eligible|covered|included)))\b|,\ however,|不适用|除外|不在此[列限])""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


class Span(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


Kind = Literal["heading", "sentence", "header", "row", "code"]


@dataclass(frozen=True, slots=True)
class Segment:
    """`block` is where the segment's paragraph, list item or table starts. `item` marks a list item."""

    kind: Kind
    span: Span
    block: int
    header: Span | None = None
    item: bool = False


def segments(text: str) -> Iterator[Segment]:
    """In order and without overlap. Only white space, bullets and horizontal rules fall between them."""
    for block in _BLOCK.finditer(text):
        span = trimmed(text, *block.span())
        if block["code"]:
            yield Segment("code", span, span.start)
        elif block["heading"] or block["underlined"]:
            yield Segment("heading", span, span.start)
        elif block["header"]:
            rows = [trimmed(text, *row.span()) for row in _LINE.finditer(text, *block.span("rows"))]
            more = list(takewhile(lambda row: _names_columns(row.of(text)), rows[:-1][:3]))
            header = trimmed(text, block.start("header"), more[-1].end if more else block.end("header"))
            yield Segment("header", header, span.start)
            yield from (Segment("row", row, span.start, header) for row in rows[len(more) :])
        elif block["prose"]:
            bullet = _ITEM.match(text, span.start, span.end)
            for sentence in _sentences(text, bullet.end() if bullet else span.start, span.end):
                yield Segment("sentence", sentence, span.start, item=bullet is not None)


def _names_columns(row: str) -> bool:
    """Financial tables go on naming their columns under the rule: "| | 2019 | 2018 |"."""
    first, *rest = cells(row)
    return (
        not first
        and not any(map(is_figure, rest))
        and any(re.search(r"(?:19|20)\d\d|(?i:illion|thousand)", each) for each in rest)
    )


def _sentences(text: str, start: int, end: int) -> Iterator[Span]:
    """Read a window at a time, since the splitter's work grows with the square of its text."""
    if _ONE_SENTENCE.fullmatch(text, start, end):
        yield trimmed(text, start, end)
        return
    while start < end:
        window = text[start : min(end, start + LONGEST_SENTENCE)]
        cuts = [start + found["end_index"] for found in sentencex.get_sentence_boundaries("en", window)]
        if start + len(window) < end and len(cuts) > 1:
            cuts.pop()
        cuts[:-1] = [cut for cut in cuts[:-1] if not _ORDINAL.search(text, max(start, cut - 20), cut)]
        for cut in cuts or [start + len(window)]:
            if closing := _CLOSING_EMPHASIS.match(text, cut, end):
                cut = closing.end()
            if (span := trimmed(text, start, max(start, cut))).start < span.end:
                yield span
            start = max(start, cut)


def trimmed(text: str, start: int, end: int) -> Span:
    """The span without the white space at its ends."""
    if start < end and not text[start].isspace() and not text[end - 1].isspace():
        return Span(start, end)
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return Span(start, start + len(piece.strip()))


def outgrows(repeated: int, text: str) -> bool:
    """Whether names said again with each row or item would come to far more characters than any real text needs."""
    return repeated > 1_000_000 + 20 * len(text)


def heading_of(source: str) -> tuple[int, str]:
    """The level and the words of a heading segment."""
    line, _, underline = source.partition("\n")
    if underline:
        return (1 if underline.startswith("=") else 2), line.strip()
    name = line.lstrip("#")
    return len(line) - len(name), re.sub(r"\s#+$", "", name).strip()


def cells(row: str) -> list[str]:
    """The cells of a table row."""
    line = row.strip().removeprefix("|").removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in _CELL_BORDER.split(line)]


def is_figure(cell: str) -> bool:
    """An amount, with or without its sign, currency or percent mark. A year is none, since years name columns."""
    return _FIGURE.fullmatch(cell) is not None


@lru_cache(maxsize=64)
def _column_names(header: str) -> list[str]:
    first, _, *more = header.split("\n")
    return [" ".join(filter(None, names)) for names in zip_longest(*map(cells, (first, *more)))]


def named_cells(header: str, row: str) -> list[tuple[str, str]]:
    """The cells that are not empty, each after its column's name."""
    names = _column_names(header)
    return [(names[at] if at < len(names) else "", value) for at, value in enumerate(cells(row)) if value]


def row_as_text(header: str, row: str) -> str:
    """A row in the form that models read best: "Site: Lyon; Seats: 80; not Heated"."""
    return "; ".join(field_as_text(*cell) for cell in named_cells(header, row))


def field_as_text(name: str, value: str) -> str:
    """Models read "Heated: No" as if it said heated, so a yes or no goes into the name."""
    if name and (truth := truth_of(value)) is not None:
        return name if truth else f"{'not ' if name.isascii() else '不'}{name}"
    return f"{name}: {value}" if name else value


def truth_of(cell: str) -> bool | None:
    """None unless the cell is a yes or a no."""
    return _YES_AND_NO.get(cell.casefold())


def leads_in(sentence: str) -> bool:
    """Whether the sentence is completed by what follows it: a question by its answer, a colon by its list."""
    return sentence.rstrip("*_").endswith((":", "：", "?", "？"))


def is_qualifier(sentence: str) -> bool:
    """Whether the sentence limits the one before it, so that the two must not be parted."""
    return _QUALIFIER.match(sentence) is not None
