"""Bearer tokens from an OpenID Connect provider."""

import asyncio
import contextlib
import time
from typing import Any

from pydantic import BaseModel, Field, HttpUrl, ValidationError

from corpora.document import group_names
from groundwell import Principal
from groundwell.errors import ToolError, UnauthenticatedError, UnavailableError
from groundwell.principal import Role

_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
"""None with a shared secret, or the provider's public key would do to sign a token."""
_ALIASES = {"https://accounts.google.com": ["accounts.google.com"]}
"""Google's tokens name their issuer either way."""
_CLOCK_SKEW = 30
_KEYS_KEPT_FOR = 600
_KEYS_TRUSTED_FOR = 3600
_ASKED_AT_MOST_EVERY = 10
_PROVIDER_SECONDS = 5
"""All five are seconds."""
_MOST_BYTES = 1_000_000


class OidcOptions(BaseModel, frozen=True, extra="forbid"):
    """A claim may be a dotted path. `roles` gives a group's members a role; of several, the first counts."""

    issuer: str = Field(pattern=r"^https://|^http://(localhost|127\.0\.0\.1)(:\d+)?(/|$)")
    audience: str = Field(min_length=1)
    client_id: str | None = None
    scope: str = "openid profile"
    jwks_url: HttpUrl | None = None
    user_claim: str = "sub"
    groups_claim: str = "groups"
    tenant_claim: str | None = None
    tenant: str = "default"
    roles: dict[str, Role] = Field({})


class Endpoints(BaseModel, frozen=True):
    issuer: str
    jwks_uri: HttpUrl
    authorization_endpoint: HttpUrl | None = None
    token_endpoint: HttpUrl | None = None


class Oidc:
    def __init__(self, options: OidcOptions) -> None:
        self.options = options
        self._discovery: asyncio.Task[Endpoints] | None = None
        self._keys: dict[str | None, Any] = {}
        self._fetched_at = self._asked_at = self._discovered_at = -float("inf")
        self._asking = asyncio.Lock()

    async def identify(self, token: str) -> Principal:
        import jwt

        options = self.options
        try:
            key = await self._key(jwt.get_unverified_header(token).get("kid"))
            claims = jwt.decode(
                token,
                key,
                _ALGORITHMS,
                {"require": ["exp", "iss", "aud"]},
                audience=options.audience,
                issuer=[options.issuer, *_ALIASES.get(options.issuer, ())],
                leeway=_CLOCK_SKEW,
            )
            groups = group_names(_listed(_claim(claims, options.groups_claim)))
        except jwt.PyJWTError as error:
            raise UnauthenticatedError(f"The token is refused: {error}.") from error
        except (ValueError, TypeError) as error:
            raise UnauthenticatedError("The token is refused: its algorithm or its groups are unfit.") from error
        if not groups and _claim(claims, f"_claim_names.{options.groups_claim}"):
            # Entra does this beyond 200 groups. The user would silently lose their documents and their role.
            raise UnauthenticatedError(
                "The token is refused: it leaves out its user's groups, which are too many. "
                "Have the provider send only the groups that are assigned to this application."
            )
        user = _claim(claims, options.user_claim)
        tenant = _claim(claims, options.tenant_claim) if options.tenant_claim else options.tenant
        if not all(isinstance(each, str) and each.strip() and each.isprintable() for each in (user, tenant)):
            raise UnauthenticatedError("The token is refused: it names no user, or no tenant.")
        role: Role = next((role for group, role in options.roles.items() if group in groups), "reader")
        return Principal(tenant, user, frozenset(groups), role=role)

    async def endpoints(self) -> Endpoints:
        """All callers share one request, and its failure for a while, since anyone can make us call this."""
        asked = self._discovery
        failed = asked and asked.done() and (asked.cancelled() or asked.exception())
        if asked is None or (failed and time.monotonic() - self._discovered_at > _ASKED_AT_MOST_EVERY):
            asked, self._discovered_at = asyncio.create_task(self._discover()), time.monotonic()
            self._discovery = asked
        return await asyncio.shield(asked)

    async def _discover(self) -> Endpoints:
        issuer = self.options.issuer
        try:
            found = Endpoints.model_validate_json(await _get(f"{issuer.rstrip('/')}/.well-known/openid-configuration"))
        except ValidationError as error:
            raise UnavailableError("The issuer has no OpenID configuration. Correct access.oidc.issuer.") from error
        if found.issuer != issuer:
            raise UnavailableError(f"The provider calls itself {found.issuer}. Set access.oidc.issuer to just that.")
        return found

    async def signing_keys(self) -> dict[str | None, Any]:
        import jwt

        body = await _get(str(self.options.jwks_url or (await self.endpoints()).jwks_uri))
        try:
            keys = [each for each in jwt.PyJWKSet.from_json(body.decode()).keys if each.public_key_use != "enc"]
        except (jwt.PyJWTError, ValueError, AttributeError) as error:
            raise UnavailableError("The identity provider lists no usable key.") from error
        return {each.key_id: each.key for each in keys} | ({None: keys[0].key} if len(keys) == 1 else {})

    async def _key(self, key_id: str | None) -> Any:
        """A new key is looked for at once, but no caller can make us ask the provider often.

        While the provider is down, the keys that it last listed hold for an hour.
        """
        if key_id not in self._keys or time.monotonic() - self._fetched_at > _KEYS_KEPT_FOR:
            async with self._asking:
                if time.monotonic() - self._asked_at > _ASKED_AT_MOST_EVERY:
                    self._asked_at = time.monotonic()
                    with contextlib.suppress(*[UnavailableError] * bool(self._keys)):
                        self._keys, self._fetched_at = await self.signing_keys(), time.monotonic()
        if time.monotonic() - self._fetched_at > _KEYS_TRUSTED_FOR:
            raise UnavailableError("The identity provider's keys cannot be had. Try again shortly.")
        if key_id not in self._keys:
            raise UnauthenticatedError("The token is refused: the provider lists no key of that id.")
        return self._keys[key_id]


async def _get(url: str) -> bytes:
    from retrieval.channels.transfer import transfer

    try:
        return (await asyncio.wait_for(transfer("GET", url, _MOST_BYTES), _PROVIDER_SECONDS)).or_raise()
    except (ToolError, TimeoutError) as error:
        raise UnavailableError(f"The identity provider does not answer. {error}".strip()) from error


def _claim(claims: dict[str, Any], name: str) -> Any:
    """A claim's own name may have dots, as a URL has."""
    if name in claims:
        return claims[name]
    node: Any = claims
    for part in name.split("."):
        node = node.get(part) if isinstance(node, dict) else None
    return node


def _listed(groups: Any) -> Any:
    """A lone group stays whole, commas and all."""
    return [groups] if isinstance(groups, str) else groups or []
