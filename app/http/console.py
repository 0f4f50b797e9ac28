"""The console's files, and what it needs in order to sign someone in."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse
from pydantic import BaseModel

from app.http.callers import Caller
from app.service import Service
from groundwell.errors import NotFoundError, UnavailableError
from groundwell.principal import Role

_FILES = {each.name: each for each in (Path(__file__).parents[1] / "console").iterdir()}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self'; connect-src 'self' {}; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
"""Inline styles are for the reports, which are shown in a frame that may run no script."""


class Provider(BaseModel):
    client_id: str
    scope: str
    authorization_endpoint: str
    token_endpoint: str


class SignIn(BaseModel):
    """An `open` server needs no key."""

    open: bool
    provider: Provider | None


class Me(BaseModel):
    tenant: str
    user: str | None
    groups: list[str]
    role: Role


def console_routes(service: Service) -> APIRouter:
    routes = APIRouter(tags=["Service"])

    async def provider() -> Provider | None:
        """While the provider is down, a key still signs in."""
        if (oidc := service.callers.oidc) is None or oidc.options.client_id is None:
            return None
        try:
            found = await oidc.endpoints()
        except UnavailableError:
            return None
        if not (found.authorization_endpoint and found.token_endpoint):
            return None
        ends = {
            "authorization_endpoint": str(found.authorization_endpoint),
            "token_endpoint": str(found.token_endpoint),
        }
        return Provider(client_id=oidc.options.client_id, scope=oidc.options.scope, **ends)

    async def page(name: str) -> FileResponse:
        tokens = found.token_endpoint.partition("?")[0].replace(";", "%3B") if (found := await provider()) else ""
        return FileResponse(
            _FILES[name], headers={"content-security-policy": _POLICY.format(tokens), "cache-control": "no-cache"}
        )

    @routes.get("/", include_in_schema=False)
    async def console() -> FileResponse:
        return await page("index.html")

    @routes.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return await page("docs.html")

    @routes.get("/console/{name}", include_in_schema=False)
    async def file(name: str) -> FileResponse:
        if name not in _FILES or name.endswith(".html"):
            raise NotFoundError("The console has no such file.")
        return FileResponse(_FILES[name], headers={"cache-control": "no-cache"})

    @routes.get("/v1/sign-in")
    async def sign_in() -> SignIn:
        """How the console signs people in."""
        return SignIn(open=await service.pool.run(service.callers.is_open), provider=await provider())

    @routes.get("/v1/me")
    async def me(principal: Caller) -> Me:
        """Whom the key or token stands for."""
        return Me(tenant=principal.tenant, user=principal.user, groups=sorted(principal.groups), role=principal.role)

    return routes
