"""Times searches one at a time."""

import statistics
import time
from collections.abc import Callable, Sequence

_WARM_UP = 0.05
_PATIENCE_SECONDS = 20


def time_each(search: Callable[[str], object], queries: Sequence[str]) -> list[float]:
    """Milliseconds. Each query is asked once, and the first few only warm up. A slow system is asked fewer."""
    times: list[float] = []
    for query in queries:
        started = time.perf_counter()
        search(query)
        times.append((time.perf_counter() - started) * 1000)
        if sum(times) > _PATIENCE_SECONDS * 1000:
            break
    return times[int(len(times) * _WARM_UP) :]


def median_and_p95(times: Sequence[float]) -> tuple[float, float]:
    return round(statistics.median(times), 2), round(sorted(times)[int(len(times) * 0.95)], 2)
