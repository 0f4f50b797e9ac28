"""Holds each caller to a number of requests a minute, all of which may come at once."""

import math
import time
from collections.abc import Callable, Hashable

from groundwell.errors import RateLimitedError

_MINUTE = 60
_SWEPT_FROM = 10_000


class RateLimiter:
    """For use on the event loop alone."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._paid_off_at: dict[Hashable, float] = {}

    def count(self, caller: Hashable, per_minute: int) -> None:
        """Each request owes its share of a minute, and nobody may owe more than a minute."""
        now = self._clock()
        owed = max(self._paid_off_at.get(caller, now) - now, 0) + _MINUTE / per_minute
        if owed > _MINUTE * (1 + 1e-9):
            raise RateLimitedError(f"This caller may make {per_minute:,} requests a minute.", math.ceil(owed - _MINUTE))
        if len(self._paid_off_at) >= _SWEPT_FROM and caller not in self._paid_off_at:
            self._paid_off_at = {each: then for each, then in self._paid_off_at.items() if then > now}
        self._paid_off_at[caller] = now + owed
