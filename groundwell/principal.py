"""Who is reading, and whom a source is for."""

from dataclasses import dataclass
from typing import Literal

from groundwell.errors import ForbiddenError

Role = Literal["reader", "editor", "auditor", "admin"]


@dataclass(frozen=True, slots=True)
class Principal:
    """A reader within one tenant.

    An operator holds the stored files themselves, and so counts as a member of every group. `key` is the id of the
    API key in use. A `delegated` principal is named by a trusted backend.
    """

    tenant: str = "default"
    user: str | None = None
    groups: frozenset[str] = frozenset()
    operator: bool = False
    role: Role = "reader"
    key: str | None = None
    delegated: bool = False

    @property
    def owner(self) -> str:
        """Whose its turns are. Keys that name no user each have their own."""
        return f"user:{self.user}" if self.user else f"key:{self.key}" if self.key else ""

    @property
    def named_owner(self) -> str:
        """The same, for reading or continuing a history. All who come through one delegate would else share theirs."""
        if self.delegated and not self.user:
            raise ForbiddenError(
                "A delegate has to name the end user for this, in X-Groundwell-User or the header that is set for it."
            )
        return self.owner

    def is_among(self, groups: tuple[str, ...]) -> bool:
        return self.operator or not self.groups.isdisjoint(groups)


@dataclass(frozen=True, slots=True)
class Audience:
    """With no `tenant`, every tenant. With no `readers`, everyone in it."""

    tenant: str | None = "default"
    readers: tuple[str, ...] | None = None

    def admits(self, principal: Principal) -> bool:
        return self.tenant in (None, principal.tenant) and (self.readers is None or principal.is_among(self.readers))


EVERYONE = Audience(tenant=None)
