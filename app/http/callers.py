"""How a route says whom it is for."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request

from app.access.callers import require
from groundwell import Principal
from groundwell.principal import Role


async def _caller(request: Request) -> Principal:
    principal: Principal = request.state.principal
    return principal


def _with_role(role: Role) -> Callable[[Request], Awaitable[Principal]]:
    async def caller(request: Request) -> Principal:
        require(principal := await _caller(request), role)
        return principal

    return caller


Caller = Annotated[Principal, Depends(_caller)]
Editor = Annotated[Principal, Depends(_with_role("editor"))]
Admin = Annotated[Principal, Depends(_with_role("admin"))]
