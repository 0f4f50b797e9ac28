"""Data sets: `corpus.jsonl`, beside questions with answers or queries with judgements."""

import random
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field, ValidationError

from app.requests import Said
from corpora.readers.source import Source
from groundwell.errors import InvalidInputError, NotFoundError, explain

FOLDS = 10
Row = TypeVar("Row", bound=BaseModel)


class CorpusRow(BaseModel, coerce_numbers_to_str=True):
    id: str = Field(alias="_id")
    title: str = ""
    text: str

    @property
    def fold(self) -> int:
        """The passages of one article share a fold, so that withholding a fold withholds the topic."""
        return zlib.crc32((self.title or self.id).encode()) % FOLDS


class QuestionRow(BaseModel, coerce_numbers_to_str=True):
    question: str
    answers: list[str]
    doc_ids: list[str] = []
    history: list[Said] = []
    answerability: str | None = None

    @property
    def answerable(self) -> bool | None:
        """None for a question that the set calls partly answerable, underspecified or conversational."""
        if self.answerability is None:
            return bool(self.answers)
        return {"ANSWERABLE": True, "UNANSWERABLE": False}.get(self.answerability)


@dataclass(frozen=True, slots=True)
class Dataset:
    name: str
    corpus: list[CorpusRow]
    questions: list[QuestionRow]


def find_datasets(folders: Sequence[Path]) -> list[Dataset]:
    datasets = []
    for folder in folders:
        found = sorted([*folder.glob("questions.jsonl"), *folder.glob("*/questions.jsonl")])
        if not found:
            raise NotFoundError(f"There is no questions.jsonl in {folder} or its folders. Check the path.")
        for file in found:
            corpus = read_rows(file.with_name("corpus.jsonl"), CorpusRow)
            datasets.append(Dataset(file.resolve().parent.name, corpus, read_rows(file, QuestionRow)))
    return datasets


@dataclass(frozen=True, slots=True)
class Judged:
    """Queries by id, each with the grades of the documents that are relevant to it."""

    name: str
    corpus: list[CorpusRow]
    queries: dict[str, str]
    relevance: dict[str, dict[str, int]]

    def sampled(self, most: int | None) -> "Judged":
        """With at most so many of its queries, always the same ones."""
        chosen = set(random.Random(0).sample(list(self.queries), len(self.queries))[:most])
        return replace(self, queries={key: text for key, text in self.queries.items() if key in chosen})


def read_judged(folder: Path) -> Judged:
    """A folder in the BEIR layout. A query with no text cannot be asked, and is left out."""
    corpus, queries = (read_rows(folder / f"{name}.jsonl", CorpusRow) for name in ("corpus", "queries"))
    relevance: dict[str, dict[str, int]] = {}
    for file in folder.glob("qrels/*.tsv"):
        for query, document, grade in re.findall(
            r"(?m)^(\S+)\t(\S+)\t([1-9]\d*)$", Source("", file.read_bytes()).text()
        ):
            relevance.setdefault(query, {})[document] = int(grade)
    if not relevance:
        raise NotFoundError(
            f"There are no judgements in {folder}/qrels/*.tsv. A line has a query, a document and a grade, with tabs."
        )
    return Judged(
        folder.resolve().name,
        corpus,
        {row.id: row.text for row in queries if row.id in relevance and row.text.strip()},
        relevance,
    )


def read_rows(file: Path, kind: type[Row]) -> list[Row]:
    if not file.is_file():
        raise NotFoundError(f"There is no {file}. Check the path.")
    rows = []
    for number, line in enumerate(Source(file.name, file.read_bytes()).text().split("\n"), start=1):
        try:
            rows += [kind.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise InvalidInputError(f"{file}, line {number}: {explain(error.errors())}.") from error
    return rows
