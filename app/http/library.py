"""The routes for collections, documents and jobs."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi import Path as InPath
from pydantic import BaseModel

from app.document_options import MAX_DOCUMENT_ID, MAX_UPLOAD_FILES
from app.http.callers import Caller, Editor
from app.http.uploads import TAKES_A_DOCUMENT, TAKES_FILES, document_in, files_in
from app.jobs.record import Job
from app.library import CollectionInfo
from app.requests import NewCollection
from app.service import Service
from corpora.catalogue import DocumentInfo, WholeDocument

DocumentId = Annotated[str, InPath(min_length=1, max_length=MAX_DOCUMENT_ID, pattern=r"^[^\x00-\x1f]+$")]
_DOCUMENT = "/v1/collections/{collection}/documents/{document_id:path}"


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

    @routes.post("/v1/collections/{collection}/documents", status_code=202, openapi_extra=TAKES_FILES)
    async def upload(principal: Editor, collection: str, request: Request, response: Response) -> Job:
        """Indexes a form's files in the background, each under its file name."""
        async with files_in(request, MAX_UPLOAD_FILES) as (files, options):
            job = await run(lambda: service.jobs.submit(principal, collection, files, options))
        response.headers["Location"] = f"/v1/jobs/{job.id}"
        return job

    @routes.get("/v1/jobs/{job_id}")
    async def get_job(principal: Editor, job_id: str) -> Job:
        return await run(lambda: service.jobs.get(principal, job_id))

    return routes
