"""The routes for collections, documents and jobs."""

import json
import mimetypes
import re
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any, BinaryIO

from fastapi import APIRouter, Query, Request, Response
from fastapi import Path as InPath
from pydantic import BaseModel
from starlette.datastructures import FormData, UploadFile

from app.http.callers import Caller, Editor
from app.jobs.record import Job
from app.library import CollectionInfo
from app.requests import MAX_DOCUMENT_ID, MAX_UPLOAD_FILES, DocumentOptions, NewCollection, PutDocument
from app.service import Service
from corpora.catalogue import DocumentInfo, WholeDocument
from corpora.document import Document, storable
from corpora.readers.kinds import is_readable
from groundwell.errors import InvalidInputError

DocumentId = Annotated[str, InPath(min_length=1, max_length=MAX_DOCUMENT_ID, pattern=r"^[^\x00-\x1f]+$")]
_DOCUMENT = "/v1/collections/{collection}/documents/{document_id:path}"
_MEANT_AS_JSON = re.compile(rb'\s*\{\s*"(?:text|title|metadata|readers|public)"\s*:')
_MOST_FIELDS = 16
"""Each is held in memory, and may have 1 MB."""
_FILE = {"type": "string", "format": "binary"}
_OPTIONS = {"metadata": {"type": "string"}, "readers": {"type": "string"}, "public": {"type": "boolean"}}


class Collections(BaseModel):
    collections: list[CollectionInfo]


class Documents(BaseModel):
    """Give `next` as `after` for the next page."""

    documents: list[DocumentInfo]
    next: str | None


class Stored(BaseModel):
    """`unread` names any pages or attachments of a file that were left out."""

    id: str
    status: str
    unread: list[str]


def library_routes(service: Service) -> APIRouter:
    routes, library, run = APIRouter(tags=["Documents"]), service.library, service.pool.run

    @routes.get("/v1/collections")
    async def list_collections(principal: Caller) -> Collections:
        return Collections(collections=await run(lambda: library.collections(principal)))

    @routes.post("/v1/collections", status_code=201)
    async def create_collection(principal: Editor, body: NewCollection) -> CollectionInfo:
        return await run(lambda: library.create(principal, body.name))

    @routes.get("/v1/collections/{collection}")
    async def get_collection(principal: Caller, collection: str) -> CollectionInfo:
        return await run(lambda: library.collection(principal, collection))

    @routes.delete("/v1/collections/{collection}", status_code=204)
    async def delete_collection(principal: Editor, collection: str) -> None:
        await run(lambda: library.drop(principal, collection))

    @routes.get("/v1/collections/{collection}/documents")
    async def list_documents(
        principal: Caller, collection: str, after: str = "", limit: Annotated[int, Query(ge=1, le=1000)] = 100
    ) -> Documents:
        found = await run(lambda: library.documents(principal, collection, after, limit + 1))
        return Documents(documents=found[:limit], next=found[limit - 1].id if len(found) > limit else None)

    @routes.get(_DOCUMENT)
    async def get_document(principal: Caller, collection: str, document_id: DocumentId) -> WholeDocument:
        """With its text, and where each chunk lies in that."""
        return await run(lambda: library.document(principal, collection, document_id))

    @routes.put(_DOCUMENT, openapi_extra=TAKES_A_DOCUMENT)
    async def put_document(
        principal: Editor, collection: str, document_id: DocumentId, request: Request, response: Response
    ) -> Stored:
        """Takes JSON, a form with a `file`, or a file's bytes. Returns once the document can be searched."""
        document, options, unread = await document_in(request, document_id, service)
        applied = options.applied_to(document)
        status = await run(lambda: library.put(principal, collection, document_id, applied, public=options.public))
        service.upkeep.soon(principal.tenant, collection)
        response.status_code = 201 if status == "added" else 200
        return Stored(id=document_id, status=status, unread=unread)

    @routes.delete(_DOCUMENT, status_code=204)
    async def delete_document(principal: Editor, collection: str, document_id: DocumentId, purge: bool = False) -> None:
        """With `purge`, its text also goes from stored turns and from the files on disk."""
        await run(lambda: service.delete_document(principal, collection, document_id, purge=purge))
        service.upkeep.soon(principal.tenant, collection)

    @routes.post(
        "/v1/collections/{collection}/documents",
        status_code=202,
        openapi_extra=_takes({"files": {"type": "array", "items": _FILE}}),
    )
    async def upload(principal: Editor, collection: str, request: Request, response: Response) -> Job:
        """Indexes a form's files in the background, each under its file name."""
        async with request.form(max_files=MAX_UPLOAD_FILES, max_fields=_MOST_FIELDS) as form:
            files, options = _form(form, request)
            job = await run(lambda: service.jobs.submit(principal, collection, files, options))
        response.headers["Location"] = f"/v1/jobs/{job.id}"
        return job

    @routes.get("/v1/jobs/{job_id}")
    async def get_job(principal: Editor, job_id: str) -> Job:
        return await run(lambda: service.jobs.get(principal, job_id))

    return routes


async def document_in(
    request: Request, document_id: str, service: Service
) -> tuple[Document, DocumentOptions, list[str]]:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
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
            async with request.form(max_files=1, max_fields=_MOST_FIELDS) as form:
                ((name, content),), options = _form(form, request)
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
