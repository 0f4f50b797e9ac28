"""JSON and JSON Lines."""

import json
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from corpora.document import Document, Reading, group_names, storable, storable_metadata
from corpora.readers.source import Source
from corpora.readers.tables import as_table, one_line
from groundwell.errors import InvalidInputError, explain
from groundwell.text.records import records_of

_PROBLEMS_NAMED = 5
_WIDEST_TABLE = 40


class _Row(BaseModel, coerce_numbers_to_str=True):
    id: str = Field(validation_alias=AliasChoices("_id", "id"), min_length=1)
    text: str
    title: str | None = None
    metadata: Annotated[dict[str, Any], BeforeValidator(storable_metadata)] | None = None
    readers: Annotated[list[str], BeforeValidator(group_names)] | None = None


def read_json(source: Source) -> Reading:
    try:
        return _as_records(source, json.loads(source.text(), strict=False))
    except json.JSONDecodeError as error:
        raise InvalidInputError(f"line {error.lineno}: not valid JSON ({error.msg})") from error


def read_jsonl(source: Source) -> Reading:
    """A document to a row. A file in which no row has an id and a text is one document of records instead."""
    documents: dict[str, Document] = {}
    records, problems, broken = [], [], False
    for number, line in enumerate(source.text().split("\n"), start=1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line, strict=False)
            document = _document(fields)
        except ValidationError as error:
            problems.append(f"line {number}: {explain(error.errors()).replace('_id:', 'id or _id:')}")
            records.append(fields)
        except (ValueError, RecursionError):
            problems.append(f"line {number}: not valid JSON")
            broken = True
        else:
            if documents.setdefault(document.name, document) != document:
                problems.append(f"line {number}: the id {document.name!r} is used by an earlier row")
    if records and not documents and not broken and not any(map(_is_meant_as_a_document, records)):
        return _as_records(source, records)
    if len(problems) > _PROBLEMS_NAMED:
        problems[_PROBLEMS_NAMED:] = [f"and {len(problems) - _PROBLEMS_NAMED} more lines"]
    return Reading(list(documents.values()), problems)


def _is_meant_as_a_document(fields: Any) -> bool:
    return isinstance(fields, dict) and (
        _names_readers(fields) or ("text" in fields and not fields.keys().isdisjoint({"id", "_id"}))
    )


def _names_readers(fields: Any) -> bool:
    return isinstance(fields, dict) and "readers" in map(str.lower, fields)


def _as_records(source: Source, value: Any) -> Reading:
    """A list of flat objects is a table; anything else is a list, with a line for each object."""
    rows = value if isinstance(value, list) else [value]
    if any(map(_names_readers, rows)):
        raise InvalidInputError("names readers, which hold only for the rows of a .jsonl file; convert it to one")
    flat = all(
        isinstance(row, dict) and not any(isinstance(each, dict | list) for each in row.values()) for row in rows
    )
    names = list(dict.fromkeys(name for row in rows for name in row)) if flat else []
    if len(rows) > 1 and 0 < len(names) <= _WIDEST_TABLE:
        cells = [["" if row.get(name) is None else str(row[name]) for name in names] for row in rows]
        return source.reading(as_table([names, *cells]))
    return source.reading("\n".join(f"- {one_line(record.line)}" for record in records_of(value)))


def _document(fields: Any) -> Document:
    if isinstance(fields, dict):
        fields = {name.lower(): storable(each) if isinstance(each, str) else each for name, each in fields.items()}
    row = _Row.model_validate(fields)
    return Document(
        name=row.id,
        title=row.title or "",
        text=row.text if row.text.strip() else row.title or "",
        metadata=row.metadata or {},
        readers=row.readers,
    )
