"""JSON Lines, a document to a row."""

import json
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from corpora.document import Document, Reading, group_names, storable, storable_metadata
from corpora.readers.text import decode
from groundwell.errors import explain

_PROBLEMS_NAMED = 5


class _Row(BaseModel, coerce_numbers_to_str=True):
    id: str = Field(validation_alias=AliasChoices("_id", "id"), min_length=1)
    text: str
    title: str | None = None
    metadata: Annotated[dict[str, Any], BeforeValidator(storable_metadata)] | None = None
    readers: Annotated[list[str], BeforeValidator(group_names)] | None = None


def read_jsonl(data: bytes, stem: str) -> Reading:
    documents: dict[str, Document] = {}
    problems = []
    for number, line in enumerate(decode(data).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            document = _document(json.loads(line.removeprefix("\ufeff"), strict=False))
        except ValidationError as error:
            problems.append(f"line {number}: {explain(error.errors()).replace('_id:', 'id or _id:')}")
        except (ValueError, RecursionError):
            problems.append(f"line {number}: not valid JSON")
        else:
            if documents.setdefault(document.name, document) != document:
                problems.append(f"line {number}: the id {document.name!r} is used by an earlier row")
    if len(problems) > _PROBLEMS_NAMED:
        problems[_PROBLEMS_NAMED:] = [f"and {len(problems) - _PROBLEMS_NAMED} more lines"]
    return Reading(list(documents.values()), problems)


def _document(fields: Any) -> Document:
    if isinstance(fields, dict):
        fields = {name: storable(each) if isinstance(each, str) else each for name, each in fields.items()}
    row = _Row.model_validate(fields)
    return Document(
        name=row.id,
        title=row.title or "",
        text=row.text if row.text.strip() else row.title or "",
        metadata=row.metadata or {},
        readers=row.readers,
    )
