"""From a request's headers to its principal."""

from collections.abc import Mapping

from pydantic import BaseModel, Field

from app.access.keys import Key, Keys
from app.access.oidc import Oidc, OidcOptions
from app.access.rates import RateLimiter
from corpora.document import group_names
from groundwell import Principal
from groundwell.errors import ForbiddenError, UnauthenticatedError
from groundwell.pool import Pool
from groundwell.principal import Role

ANONYMOUS = Principal(role="admin")
"""Whoever reaches a server that has never had a key, which only a program on its own machine can."""


class AccessOptions(BaseModel, frozen=True, extra="forbid"):
    """The headers are those in which a delegate names the end user and their groups."""

    user_header: str = "X-Groundwell-User"
    groups_header: str = "X-Groundwell-Groups"
    requests_per_minute: int = Field(1200, ge=1)
    oidc: OidcOptions | None = None


class Callers:
    def __init__(self, keys: Keys, options: AccessOptions) -> None:
        self._keys = keys
        self._options = options
        self._rates = RateLimiter()
        self._own_rates: dict[str | None, int | None] = {}
        self._closed = options.oidc is not None
        # Threads of its own, so that a caller is refused promptly however busy the others are.
        self._pool = Pool(2, "callers")
        self.oidc = Oidc(options.oidc) if options.oidc else None

    def is_open(self) -> bool:
        """Until there is a key or an identity provider. It never opens again."""
        self._closed = self._closed or self._keys.exist()
        return not self._closed

    async def identify(self, headers: Mapping[str, str]) -> Principal:
        """`headers` have lower-case names."""
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        if self.oidc and "." in secret:
            return await self.oidc.identify(secret)
        key = await self._pool.run(lambda: self._key(secret))
        if key is None:
            return ANONYMOUS
        self._own_rates[key.id] = key.rate
        user, groups = key.user, list(key.groups)
        if key.delegate:
            user = _text(headers, self._options.user_header) or None
            groups += group_names(_text(headers, self._options.groups_header))
        return Principal(key.tenant, user, frozenset(groups), role=key.role, key=key.id, delegated=key.delegate)

    def count(self, caller: Principal) -> None:
        """One request against the rate of a caller who has been identified."""
        if caller is not ANONYMOUS:
            rate = self._own_rates.get(caller.key) or self._options.requests_per_minute
            self._rates.count(caller.key or (caller.tenant, caller.user), rate)

    def close(self) -> None:
        self._pool.close()

    def _key(self, secret: str) -> Key | None:
        if self.is_open():
            return None
        if (key := self._keys.find(secret)) is None:
            raise UnauthenticatedError("Send a key that is in use, as the header Authorization: Bearer KEY.")
        return key


def require(principal: Principal, *roles: Role) -> None:
    if principal.role not in roles:
        raise ForbiddenError(f"This needs the role {' or '.join(roles)}, and the caller's is {principal.role}.")


def _text(headers: Mapping[str, str], name: str) -> str:
    """Servers read a header's bytes as Latin-1, and clients send UTF-8. Different bytes stay different names."""
    return headers.get(name.lower(), "").encode("latin-1").decode(errors="backslashreplace").strip()
