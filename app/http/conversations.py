"""The routes for sessions, and for erasing a user's data."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request
from pydantic import BaseModel

from app.access.callers import require
from app.http.callers import Caller, put_on_record
from app.http.library import DocumentId
from app.http.uploads import TAKES_A_DOCUMENT, document_in
from app.requests import Artifact, SessionId, StatePatch
from app.service import Service
from app.sessions import views
from app.sessions.store import Kind
from corpora.document import storable

Id = Annotated[SessionId, Path()]
Named = Literal["artifacts", "attachments"]


class SessionList(BaseModel):
    sessions: list[views.ListedSession]


class Saved(BaseModel):
    """The session's newest snapshot, which is the one before if nothing changed. `unread` is as for a document."""

    snapshot_id: str | None
    unread: list[str] = []


def conversation_routes(service: Service) -> APIRouter:
    routes, read = APIRouter(tags=["Sessions"]), service.read

    async def put(principal: Caller, session_id: str, kind: Kind, name: str, text: str | None) -> str | None:
        return await service.pool.run(
            lambda: service.sessions.change(principal, session_id, kind, name, lambda _: text)
        )

    @routes.get("/v1/sessions")
    async def list_sessions(
        principal: Caller,
        limit: Annotated[int, Query(ge=1, le=1000)] = 50,
        offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    ) -> SessionList:
        """The caller's own, the one last changed first."""
        return SessionList(sessions=await read(lambda held: views.list_sessions(held, principal, limit, offset)))

    @routes.get("/v1/sessions/{session_id}")
    async def get_session(principal: Caller, session_id: Id, snapshot_id: str | None = None) -> views.Session:
        return await read(lambda held: views.read_session(held, principal, session_id, snapshot_id))

    @routes.delete("/v1/sessions/{session_id}", status_code=204)
    async def delete_session(principal: Caller, session_id: Id) -> None:
        """Erases it, and the text of its turns."""
        await service.delete_session(principal, session_id)

    @routes.patch("/v1/sessions/{session_id}/state")
    async def patch_state(principal: Caller, session_id: Id, body: StatePatch) -> Saved:
        """Sets the fields that are named. Null removes one."""
        return Saved(
            snapshot_id=await service.pool.run(lambda: service.sessions.patch_state(principal, session_id, body.root))
        )

    @routes.put("/v1/sessions/{session_id}/artifacts/{name:path}")
    async def put_artifact(principal: Caller, session_id: Id, name: DocumentId, body: Artifact) -> Saved:
        return Saved(snapshot_id=await put(principal, session_id, "artifacts", name, storable(body.content)))

    @routes.put("/v1/sessions/{session_id}/attachments/{name:path}", openapi_extra=TAKES_A_DOCUMENT)
    async def put_attachment(principal: Caller, session_id: Id, name: DocumentId, request: Request) -> Saved:
        """Takes what a document's PUT does. Its text is evidence for this session alone."""
        document, _, unread = await document_in(request, name, service)
        return Saved(snapshot_id=await put(principal, session_id, "attachments", name, document.text), unread=unread)

    @routes.get("/v1/sessions/{session_id}/{kind}/{name:path}")
    async def get_item(principal: Caller, session_id: Id, kind: Named, name: DocumentId) -> Artifact:
        return Artifact(content=await read(lambda held: views.read_item(held, principal, session_id, kind, name)))

    @routes.delete("/v1/sessions/{session_id}/{kind}/{name:path}", status_code=204)
    async def delete_item(principal: Caller, session_id: Id, kind: Named, name: DocumentId) -> None:
        """Earlier snapshots keep it."""
        await get_item(principal, session_id, kind, name)
        await put(principal, session_id, kind, name, None)

    @routes.delete("/v1/users/{user:path}", status_code=204)
    async def erase_user(principal: Caller, user: Annotated[str, Path(min_length=1)], request: Request) -> None:
        """Erases a user's sessions, memories and turns: the caller's own, or for an admin anyone's."""
        if user != principal.user:
            require(principal, "admin")
            await put_on_record(request)
        await service.erase_user(principal.tenant, user)

    return routes
