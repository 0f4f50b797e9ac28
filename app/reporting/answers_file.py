"""Reads another system's answers from JSON Lines, JSON or CSV."""

import ast
import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from app.audit_request import AuditRequest
from audit.reports.model import BadRow
from corpora.readers.delimited import numbered_rows
from corpora.readers.source import Source
from groundwell.errors import InvalidInputError, NotFoundError, TooLargeError
from groundwell.text.unicode import encodable

MAX_FILE_BYTES = 500_000_000
_NAMES = {
    "id": ("id", "_id"),
    "question": ("question", "user_input", "query", "input"),
    "answer": ("answer", "response", "actual_output", "output"),
    "evidence": ("evidence", "retrieved_contexts", "contexts", "retrieval_context", "context"),
    "now": ("now",),
}
_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_PRINTED_LIST = re.compile(rf"\[\s*(?:(?:{_STRING})[,\s]*)+\]", re.DOTALL)
_BETWEEN_VALUES = re.compile(r"[\s,]*")


class GivenAnswer(NamedTuple):
    line: int
    id: str
    request: AuditRequest


def read_answers(file: Path) -> list[GivenAnswer | BadRow]:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise TooLargeError(f"is larger than {MAX_FILE_BYTES // 10**6} MB; audit it in parts")
        text = Source(file.name, file.read_bytes()).text()
        rows = _delimited(text) if file.suffix.lower() in (".csv", ".tsv") else _json(text)
        answers = [_answer(line, fields) for line, fields in rows]
    except OSError as error:
        raise NotFoundError(f"Cannot read {file}: {error.strerror}.") from error
    except InvalidInputError as error:
        raise InvalidInputError(f"{file}: {error}.") from error
    if not answers:
        raise InvalidInputError(f"{file} holds no answers.")
    return answers


def _json(text: str) -> Iterator[tuple[int, Any]]:
    """Objects one after another, on a line each or indented, in a list or not. A broken one costs only its line."""
    text, decoder = re.sub(r"\A(\s*)\[(\s*\{.*)\]\s*\Z", r"\1 \2", text, flags=re.DOTALL), json.JSONDecoder(strict=True)
    at, end, line, counted = 0, 0, 1, 0
    while (between := _BETWEEN_VALUES.match(text, at)) and (at := between.end()) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if at >= end:
            begin, end = at, text.find("\n", at) + 1 or len(text)
            own_line = text[begin:end]
        # An error counts the lines before it, so a value that does not run on is read from its own line alone.
        start, piece = (0, text) if own_line[-9:].rstrip().endswith(("{", "[", ",")) else (begin, own_line)
        try:
            fields, length = decoder.raw_decode(piece, at - start)
        except (ValueError, RecursionError):
            at = end
            yield line, "is not valid JSON"
        else:
            at = start + length
            yield line, fields if isinstance(fields, dict) else "is not a JSON object"


def _delimited(text: str) -> Iterator[tuple[int, Any]]:
    rows = [(line, row) for line, row in numbered_rows(text) if any(map(str.strip, row))]
    header = next((at for at, (_, row) in enumerate(rows) if set(map(_plain, row)) & set(_NAMES["answer"])), None)
    if header is None:
        raise InvalidInputError(f"no column is named {' or '.join(_NAMES['answer'][:2])}")
    names = rows[header][1]
    for line, row in rows[header + 1 :]:
        fits = not any(row[len(names) :])
        yield (
            line,
            dict(zip(names, row, strict=False))
            if fits
            else "has more cells than the header; quote cells that hold commas",
        )


def _answer(line: int, fields: Any) -> GivenAnswer | BadRow:
    if isinstance(fields, str):
        return BadRow(line=line, reason=fields)
    given = {_plain(name): value for name, value in fields.items() if value is not None}
    wanted = {name: next((given[each] for each in names if each in given), None) for name, names in _NAMES.items()}
    if missing := next((each for each in ("answer", "evidence") if wanted[each] is None), None):
        return BadRow(
            line=line, reason=f"{missing}: is missing or null; it may be named {' or '.join(_NAMES[missing])}"
        )
    name = wanted.pop("id")
    wanted |= {"evidence": _listed(wanted["evidence"]), "now": wanted["now"] or None}
    wanted |= {each: str(wanted[each]) for each in ("answer", "question") if isinstance(wanted[each], int | float)}
    try:
        return GivenAnswer(
            line,
            encodable(str(name)) if name not in (None, "") else f"line {line}",
            AuditRequest.of(**wanted),
        )
    except InvalidInputError as error:
        return BadRow(line=line, reason=str(error).rstrip("."))


def _plain(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def _listed(evidence: Any) -> Any:
    """A cell holds one text, or a list as JSON, Python or numpy prints it."""
    if not isinstance(evidence, str):
        return evidence
    try:
        items = json.loads(evidence)
    except (ValueError, RecursionError):
        items = None
    if isinstance(items, list) and all(
        isinstance(each, str) or (isinstance(each, dict) and "text" in each) for each in items
    ):
        return items
    if _PRINTED_LIST.fullmatch(evidence.strip()):
        with contextlib.suppress(SyntaxError, ValueError):
            return [ast.literal_eval(each) for each in re.findall(_STRING, evidence, re.DOTALL)]
    return [evidence] if evidence.strip() else []
