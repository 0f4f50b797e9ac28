"""Who is reading."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Principal:
    """A reader within one tenant.

    An operator holds the stored files themselves, and so counts as a member of every group.
    """

    tenant: str = "default"
    user: str | None = None
    groups: frozenset[str] = frozenset()
    operator: bool = False
