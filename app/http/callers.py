"""How a route says whom it is for."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request

from app.access.callers import require
from app.access.log import note_access
from app.service import Service
from corpora.document import storable
from groundwell import Principal
from groundwell.principal import Role


async def _caller(request: Request) -> Principal:
    principal: Principal = request.state.principal
    return principal


def _with_role(*roles: Role) -> Callable[[Request], Awaitable[Principal]]:
    async def caller(request: Request) -> Principal:
        require(principal := await _caller(request), *roles)
        return principal

    return caller


async def put_on_record(request: Request) -> None:
    service: Service = request.app.state.service
    asked = f"{request.method} {request.url.path}?{request.url.query}".removesuffix("?")
    await service.pool.run(lambda: note_access(service.database, request.state.principal, storable(asked)))


async def _reader_of_turns(request: Request) -> Principal:
    if (principal := await _caller(request)).role == "auditor":
        await put_on_record(request)
    return principal


Caller = Annotated[Principal, Depends(_caller)]
TurnReader = Annotated[Principal, Depends(_reader_of_turns)]
"""Anyone. An auditor sees others' turns, so each such request is logged."""
Editor = Annotated[Principal, Depends(_with_role("editor", "admin"))]
Overseer = Annotated[Principal, Depends(_with_role("auditor", "admin"))]
Admin = Annotated[Principal, Depends(_with_role("admin"))]
