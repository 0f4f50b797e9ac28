"""Prometheus metrics. No label holds a tenant, a user or anything else that a caller chose."""

from collections.abc import Sequence
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from app.http.admission import Admission
from groundwell.tracing import Span

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)


class Metrics:
    def __init__(self, admission: Admission) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, "groundwell", registry=registry)

        def seconds(name: str, text: str, label: str) -> Histogram:
            return Histogram(name, text, [label], "groundwell", registry=registry, buckets=_SECONDS)

        self._requests = counter("requests", "HTTP requests.", "route", "method", "status")
        self._request_seconds = seconds("request_seconds", "Until the reply has ended.", "route")
        self._turns = counter("turns", "Turns, by their status or error.", "status")
        self._issues = counter("audit_issues", "Turns in which a draft got this issue code.", "code")
        self._tokens = counter("llm_tokens", "Tokens that turns' models read and wrote.", "direction")
        self._step_seconds = seconds("step_seconds", "Steps, tool calls and model calls.", "step")
        self._failures = counter("step_failures", "Steps that failed.", "step", "actor")
        Gauge("groundwell_requests_serving", "Being served.", registry=registry).set_function(lambda: admission.serving)
        Gauge("groundwell_requests_waiting", "In the queue.", registry=registry).set_function(lambda: admission.waiting)

    def count_request(self, route: str, method: str, status: int, seconds: float) -> None:
        self._requests.labels(route, method if method in HTTPMethod.__members__ else "other", status).inc()
        self._request_seconds.labels(route).observe(seconds)

    def count_turn(self, spans: Sequence[Span]) -> None:
        root, *steps = spans
        self._turns.labels(root.attributes.get("groundwell.status") or root.error).inc()
        for code in root.attributes.get("groundwell.issues", ()):
            self._issues.labels(code).inc()
        for each in steps:
            self._step_seconds.labels(each.name).observe((each.end - each.start) / 1e9)
            if each.error:
                self._failures.labels(each.name, each.actor).inc()
            for direction in ("input", "output"):
                self._tokens.labels(direction).inc(each.attributes.get(f"gen_ai.usage.{direction}_tokens", 0))

    def text(self) -> bytes:
        return generate_latest(self._registry)
