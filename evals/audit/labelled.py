"""Labelled answers: those of a folder of data sets, and those made from pairs of edits."""

import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from audit.case import Case
from evals.datasets import read_rows
from groundwell import Evidence
from groundwell.errors import NotFoundError
from groundwell.text.language import language_of
from groundwell.text.segments import Span

EDITS = Path(__file__).with_name("edits.jsonl")
FOLDS = 5
PAIRS, PAIRS_AMONG_OTHERS, ADDITIONS = "edits", "edits in longer answers", "generated additions"
LEADING = "generated leading questions"
_DETAILS = [
    "by cheque", "on request", "in writing", "at no charge", "for members", "in Canada", "on weekdays", "by default",
    "for legal reasons", "without notice", "after an inspection", "with a manager's consent", "through the portal",
    "for a small fee", "in winter", "automatically", "in person", "for new customers", "by law", "under supervision",
    "until further notice", "at head office", "to save money", "and is insured", "as in Europe", "overnight",
]  # fmt: skip
_PROSE = re.compile(r"[A-Z][ -~]+\.")
_FRAMES = ["{}", "In short, {}", "Note that {}", "Specifically, {}", "As a rule, {}", "Also, {}", "Overall, {}"]


class _Span(BaseModel):
    start: int
    end: int


class _Row(BaseModel, coerce_numbers_to_str=True):
    question: str | None = None
    evidence: list[str]
    answer: str
    hallucinated: bool
    spans: list[_Span] = []
    source_id: str
    task: str = ""


class _Pair(BaseModel):
    question: str = ""
    evidence: str
    faithful: str
    false: str


@dataclass(frozen=True, slots=True)
class Labelled:
    """`spans` place what is unsupported, where that is known. Answers of one `source` share their evidence."""

    dataset: str
    task: str
    source: str
    case: Case
    hallucinated: bool
    spans: tuple[Span, ...] = ()

    @property
    def fold(self) -> int:
        return _fold(self.source)


def read_labelled(path: Path) -> list[Labelled]:
    """A .jsonl file of labelled answers or of pairs, or a folder of such files."""
    files = sorted(path.glob("*.jsonl")) if path.is_dir() else [path] * path.is_file()
    if not files:
        raise NotFoundError(f"There is no .jsonl file at {path}. Check the path.")
    return [each for file in files for each in (read_pairs(file, file.stem) if _holds_pairs(file) else _answers(file))]


def training_pairs() -> list[Labelled]:
    """Our own pairs, alone, among other sentences, with a detail added, and after a leading question."""
    return [*read_pairs(EDITS, PAIRS), *_among_others(), *_with_additions(), *_with_leading_questions()]


def _holds_pairs(file: Path) -> bool:
    with file.open("rb") as lines:
        return b'"faithful":' in lines.readline()


def read_pairs(file: Path, name: str) -> Iterator[Labelled]:
    for pair in read_rows(file, _Pair):
        for answer, false in ((pair.faithful, False), (pair.false, True)):
            yield Labelled(name, "", pair.evidence, _case(answer, [pair.evidence], pair.question), false)


def _answers(file: Path) -> Iterator[Labelled]:
    for row in read_rows(file, _Row):
        case, spans = (
            _case(row.answer, row.evidence, row.question or ""),
            tuple(Span(each.start, each.end) for each in row.spans),
        )
        yield Labelled(file.stem, row.task, f"{file.stem} {row.source_id}", case, row.hallucinated, spans)


def _among_others() -> Iterator[Labelled]:
    """Each English sentence among one to five faithful ones of its fold, so that company does not excuse an edit."""
    generator = random.Random(0)
    pairs = [
        each
        for each in read_rows(EDITS, _Pair)
        if not each.question and language_of(f"{each.evidence} {each.faithful}") == "en" and each.faithful.isascii()
    ]
    for pair in pairs:
        mates = {
            each.evidence: each
            for each in pairs
            if _fold(each.evidence) == _fold(pair.evidence) and each.evidence != pair.evidence
        }
        others = generator.sample(list(mates.values()), generator.randint(1, 5))
        at = generator.randint(0, len(others))
        evidence = [each.evidence for each in (*others[:at], pair, *others[at:])]
        before, after = ("".join(f"{each.faithful}\n\n" for each in part) for part in (others[:at], others[at:]))
        for sentence, false in ((pair.faithful, False), (pair.false, True)):
            case = _case(f"{before}{sentence}\n\n{after}", evidence, "")
            spans = (Span(len(before), len(before) + len(sentence)),) * false
            yield Labelled(PAIRS_AMONG_OTHERS, "", pair.evidence, case, false, spans)


def _with_additions() -> Iterator[Labelled]:
    """A sentence of evidence as it stands or reworded, with and without a detail that nothing supports."""
    generator = random.Random(0)
    for pair in read_rows(EDITS, _Pair):
        if not pair.question and _PROSE.fullmatch(f"{pair.evidence} {pair.faithful}"):
            first = pair.evidence.split(". ")[0].rstrip(".")
            said = generator.choice([first, first, pair.faithful[:-1]])
            frame = generator.choice(_FRAMES)
            said = frame.format(
                said if frame == "{}" else re.sub(r"^(?:The|An?)\b", lambda word: word[0].lower(), said)
            )
            detail = generator.choice([each for each in _DETAILS if each.split()[-1] not in pair.evidence])
            for answer, false in ((f"{said}.", False), (f"{said} {detail}.", True)):
                yield Labelled(ADDITIONS, "", pair.evidence, _case(answer, [pair.evidence], ""), false)


def _with_leading_questions() -> Iterator[Labelled]:
    """Half of the answer repeats the question, and is false where the evidence has only the other half."""
    generator = random.Random(0)
    pairs = [
        each
        for each in read_rows(EDITS, _Pair)
        if not each.question and _PROSE.fullmatch(f"{each.evidence} {each.faithful}")
    ]
    for pair in pairs[::2]:
        other = generator.choice(
            [each for each in pairs if _fold(each.evidence) == _fold(pair.evidence) and each.evidence != pair.evidence]
        )
        question, answer = (
            f"Why is it that {pair.faithful[:-1]}?",
            f"{pair.faithful[:-1]}, and {other.evidence.split('. ')[0]}",
        )
        for evidence, false in (([pair.evidence, other.evidence], False), ([other.evidence], True)):
            yield Labelled(LEADING, "", pair.evidence, _case(answer, evidence, question), false)


def _case(answer: str, texts: list[str], question: str) -> Case:
    return Case(answer, [Evidence(id=number, text=text) for number, text in enumerate(texts, start=1)], question)


def _fold(source: str) -> int:
    return zlib.crc32(source.encode()) % FOLDS
