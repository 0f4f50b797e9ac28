"""From a request's headers to its principal."""

from collections.abc import Mapping

from pydantic import BaseModel

from app.access.keys import Keys
from corpora.document import group_names
from groundwell import Principal
from groundwell.errors import ForbiddenError, UnauthenticatedError
from groundwell.principal import Role

ANONYMOUS = Principal(role="admin")
"""Whoever reaches a server that has never had a key, which only a program on its own machine can."""


class AccessOptions(BaseModel, frozen=True, extra="forbid"):
    """The headers in which a delegate names the end user and their groups."""

    user_header: str = "X-Groundwell-User"
    groups_header: str = "X-Groundwell-Groups"


class Callers:
    def __init__(self, keys: Keys, options: AccessOptions) -> None:
        self._keys = keys
        self._options = options

    def identify(self, headers: Mapping[str, str]) -> Principal:
        """`headers` have lower-case names."""
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        key = self._keys.find(secret.strip()) if scheme.lower() == "bearer" else None
        if key is None:
            if self._keys.exist():
                raise UnauthenticatedError("Send a key that is in use, as the header Authorization: Bearer KEY.")
            return ANONYMOUS
        user, groups = key.user, list(key.groups)
        if key.delegate:
            user = _text(headers, self._options.user_header) or None
            groups += group_names(_text(headers, self._options.groups_header))
        return Principal(key.tenant, user, frozenset(groups), role=key.role, key=key.id, delegated=key.delegate)


def require(principal: Principal, role: Role) -> None:
    """An admin may do all that an editor may. Only an auditor is an auditor."""
    if principal.role != role and not (principal.role == "admin" and role != "auditor"):
        raise ForbiddenError(f"This needs the role {role}, and the caller's is {principal.role}.")


def _text(headers: Mapping[str, str], name: str) -> str:
    """Servers read a header's bytes as Latin-1, and clients send UTF-8. Different bytes stay different names."""
    return headers.get(name.lower(), "").encode("latin-1").decode(errors="backslashreplace").strip()
