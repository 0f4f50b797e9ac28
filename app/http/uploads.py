"""Reads a document, or files, from a request: as JSON, as a form or as bare bytes."""

import json
import mimetypes
import re
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, BinaryIO

from fastapi import Request
from pydantic import BaseModel
from starlette.datastructures import FormData, UploadFile

from app.document_options import MAX_DOCUMENT_ID, DocumentOptions, PutDocument
from app.http.bodies import media_type
from app.service import Service
from corpora.document import Document, storable
from corpora.readers.kinds import is_readable
from groundwell.errors import InvalidInputError

_MEANT_AS_JSON = re.compile(rb'\s*\{\s*"(?:text|title|metadata|readers|public)"\s*:')
_MOST_FIELDS = 16
"""Each is held in memory, and may have 1 MB."""
_FILE = {"type": "string", "format": "binary"}
_OPTIONS = {"metadata": {"type": "string"}, "readers": {"type": "string"}, "public": {"type": "boolean"}}


async def document_in(
    request: Request, document_id: str, service: Service
) -> tuple[Document, DocumentOptions, list[str]]:
    kind = media_type(request.headers)
    if kind == "application/json":
        try:
            fields = json.loads(await request.body())
        except (ValueError, RecursionError) as error:
            raise InvalidInputError("The body is not valid JSON.") from error
        if not isinstance(fields, dict) or "text" not in fields:
            raise InvalidInputError(
                'Send {"text": "..."}; or, for a JSON file, Content-Type: application/octet-stream.'
            )
        given = {name: value for name, value in fields.items() if value is not None}
        body = PutDocument.of(**_options(request.query_params.multi_items()).model_dump(exclude_unset=True) | given)
        return body.document(document_id), body, []
    with tempfile.NamedTemporaryFile() as copy:
        if kind == "multipart/form-data":
            async with files_in(request, 1) as (((name, content),), options):
                await service.pool.run(lambda: shutil.copyfileobj(content, copy))
        else:
            name, options = (
                document_id + (mimetypes.guess_extension(kind) or ""),
                _options(request.query_params.multi_items()),
            )
            async for piece in request.stream():
                copy.write(piece)
        copy.seek(0)
        if kind != "multipart/form-data" and _MEANT_AS_JSON.match(copy.read(100)) and ".json" not in name.lower():
            raise InvalidInputError("The body looks like JSON. Send it with the header Content-Type: application/json.")
        name = (
            document_id
            if is_readable(document_id) and (kind != "multipart/form-data" or not is_readable(name))
            else name
        )
        document, unread = await service.pool.run(lambda: service.library.read_upload(name, Path(copy.name)))
    return document, options, unread


@asynccontextmanager
async def files_in(request: Request, most: int) -> AsyncIterator[tuple[list[tuple[str, BinaryIO]], DocumentOptions]]:
    async with request.form(max_files=most, max_fields=_MOST_FIELDS) as form:
        yield _form(form, request)


def _form(form: FormData, request: Request) -> tuple[list[tuple[str, BinaryIO]], DocumentOptions]:
    files = [
        (storable(each.filename or ""), each.file) for _, each in form.multi_items() if isinstance(each, UploadFile)
    ]
    if not files or not all(0 < len(name) <= MAX_DOCUMENT_ID for name, _ in files):
        raise InvalidInputError(
            "Send multipart/form-data with one or more named files, as `curl -F files=@a.pdf` does."
        )
    fields = [
        *request.query_params.multi_items(),
        *((name, each) for name, each in form.multi_items() if isinstance(each, str)),
    ]
    return files, _options(fields)


def _options(fields: list[tuple[str, str]]) -> DocumentOptions:
    """From a form or a query, where metadata is JSON text and `readers` may be repeated."""
    given: dict[str, Any] = dict(fields)
    if "readers" in given:
        given["readers"] = ",".join(value for name, value in fields if name == "readers")
    try:
        given["metadata"] = json.loads(given.get("metadata") or "null")
    except (ValueError, RecursionError) as error:
        raise InvalidInputError('metadata: must be JSON, such as {"team": "hr"}.') from error
    return DocumentOptions.of(**given)


def _takes(files: dict[str, Any], body: type[BaseModel] | None = None) -> dict[str, Any]:
    """Describes a request that is parsed by hand."""
    content = {"multipart/form-data": {"schema": {"type": "object", "properties": files | _OPTIONS}}}
    if body:
        content |= {
            "application/json": {"schema": body.model_json_schema()},
            "application/octet-stream": {"schema": _FILE},
        }
    return {"requestBody": {"required": True, "content": content}}


TAKES_A_DOCUMENT = _takes({"file": _FILE}, PutDocument)
TAKES_FILES = _takes({"files": {"type": "array", "items": _FILE}})
