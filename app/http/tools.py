"""The routes for tools, approvals and memory."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from app.approvals import ApprovalRecord
from app.http.callers import Caller
from app.replies import Answer, ToolList
from app.requests import MAX_QUESTION, Decision, NewMemory
from app.service import Service
from retrieval.channels.memory.store import Memory


class ApprovalList(BaseModel):
    approvals: list[ApprovalRecord]


class MemoryList(BaseModel):
    memories: list[Memory]


def tool_routes(service: Service) -> APIRouter:
    routes, run = APIRouter(tags=["Tools and memory"]), service.pool.run

    @routes.get("/v1/tools")
    async def list_tools(principal: Caller) -> ToolList:
        """The tools and skills that are open to the caller."""
        return await service.tools(principal)

    @routes.get("/v1/approvals")
    async def list_approvals(principal: Caller) -> ApprovalList:
        """The calls that wait, and that the caller asked for or may approve."""
        return ApprovalList(approvals=await run(lambda: service.approvals.pending(principal)))

    @routes.get("/v1/approvals/{approval_id}")
    async def get_approval(approval_id: str, principal: Caller) -> ApprovalRecord:
        return await run(lambda: service.approvals.get(principal, approval_id))

    @routes.post("/v1/approvals/{approval_id}")
    async def decide(approval_id: str, body: Decision, principal: Caller) -> Answer:
        """Runs the call or turns it down, and finishes its turn."""
        return await service.decide(approval_id, body.approve, principal)

    @routes.get("/v1/memory")
    async def list_memories(
        principal: Caller, query: Annotated[str, Query(max_length=MAX_QUESTION)] = ""
    ) -> MemoryList:
        """All, the newest first. With `query`, those in force, the closest first."""
        if query.strip():
            return MemoryList(
                memories=[each for each, _ in await run(lambda: service.memories.search(principal, query))]
            )
        return MemoryList(memories=await run(lambda: service.memories.all(principal)))

    @routes.post("/v1/memory", status_code=201)
    async def remember(body: NewMemory, principal: Caller) -> Memory:
        return await run(lambda: service.remember(body.text, principal))

    @routes.delete("/v1/memory", status_code=204)
    async def forget_all(principal: Caller) -> None:
        await run(lambda: service.memories.forget(principal))

    @routes.delete("/v1/memory/{memory_id}", status_code=204)
    async def forget(memory_id: str, principal: Caller) -> None:
        """Erases it, those that it superseded, and the text of every turn that used any of them."""
        await run(lambda: service.memories.forget(principal, memory_id))

    return routes
