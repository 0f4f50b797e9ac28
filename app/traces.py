"""Sends finished spans to those who observe them, and to an OpenTelemetry collector, if the settings name one."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field, HttpUrl, SecretStr

from groundwell.tracing import Span

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

_EXPORT_SECONDS = 5


class TraceOptions(BaseModel, frozen=True, extra="forbid"):
    """With `content`, spans carry questions, prompts, replies and results, redacted."""

    otlp_url: HttpUrl | None = None
    headers: dict[str, SecretStr] = Field({})
    content: bool = False


class Tracing:
    def __init__(self, options: TraceOptions) -> None:
        self._options = options
        self.keeps_content = options.content
        self.observers: list[Callable[[Sequence[Span]], None]] = []

    def export(self, trace_id: str, spans: Sequence[Span]) -> None:
        """Returns at once. A collector that is down costs only its spans."""
        for observe in self.observers:
            observe(spans)
        if self._options.otlp_url is None:
            return
        from opentelemetry.sdk.trace import ReadableSpan
        from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags

        def context(span_id: str) -> SpanContext:
            return SpanContext(int(trace_id, 16), int(span_id, 16), False, TraceFlags(TraceFlags.SAMPLED))

        processor, resource = self._pipeline
        for each in spans:
            attributes = each.attributes | {"groundwell.actor": each.actor}
            attributes |= {name: json.dumps(value, ensure_ascii=False) for name, value in each.content.items()}
            attributes |= {"error.type": each.error, "groundwell.failure.source": each.is_source} if each.error else {}
            finished = ReadableSpan(
                each.name,
                context(each.span_id),
                context(each.parent_id) if each.parent_id else None,
                resource,
                attributes,
                kind=SpanKind.CLIENT if each.name.startswith("chat") else SpanKind.INTERNAL,
                status=Status(StatusCode.ERROR if each.error else StatusCode.UNSET),
                start_time=each.start,
                end_time=each.end,
            )
            processor.on_end(finished)

    def close(self) -> None:
        if "_pipeline" in vars(self):
            self._pipeline[0].shutdown()  # type: ignore[no-untyped-call]

    @cached_property
    def _pipeline(self) -> tuple["BatchSpanProcessor", "Resource"]:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        url = f"{str(self._options.otlp_url).rstrip('/').removesuffix('/v1/traces')}/v1/traces"
        headers = {name: each.get_secret_value() for name, each in self._options.headers.items()}
        resource = Resource.create({"service.name": "groundwell", "service.version": version("groundwell")})
        return BatchSpanProcessor(OTLPSpanExporter(url, headers=headers, timeout=_EXPORT_SECONDS)), resource
