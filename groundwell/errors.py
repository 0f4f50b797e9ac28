"""Errors, shaped by what the caller can do about them. Each message names its fix."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any


class GroundwellError(Exception):
    """The root of every expected failure. `code` is stable; the message is for people."""

    code = "internal_error"


class InvalidInputError(GroundwellError):
    """The request cannot work as it is written."""

    code = "invalid_input"


class TooLargeError(InvalidInputError):
    code = "too_large"


class NotFoundError(InvalidInputError):
    code = "not_found"


class ConflictError(InvalidInputError):
    code = "conflict"


class UnauthenticatedError(InvalidInputError):
    code = "unauthenticated"


class ForbiddenError(InvalidInputError):
    code = "forbidden"


class ForeignRequestError(ForbiddenError):
    code = "foreign_request"


class SettingsError(InvalidInputError):
    code = "invalid_settings"


class BusyError(GroundwellError):
    """The same request may succeed after `retry_after` seconds."""

    def __init__(self, message: str, retry_after: int = 1) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimitedError(BusyError):
    code = "rate_limited"


class OverloadedError(BusyError):
    code = "overloaded"


class StoppedError(GroundwellError):
    code = "stopped"


class UnavailableError(GroundwellError):
    """The request is sound, but something that it needs is not working."""

    code = "unavailable"


class ModelUnavailableError(UnavailableError):
    code = "model_unavailable"


class LlmUnavailableError(UnavailableError):
    code = "llm_unavailable"


class PromptTooLongError(LlmUnavailableError):
    code = "prompt_too_long"


class StreamDroppedError(LlmUnavailableError):
    code = "llm_stream_dropped"


class ToolsRefusedError(LlmUnavailableError):
    """The server refused a request that offered tools, and may take one without."""

    code = "llm_refused_tools"


class ToolError(UnavailableError):
    code = "tool_failed"


class SourceUnavailableError(ToolError):
    """Trying again may help."""

    code = "source_unavailable"


class StorageError(UnavailableError):
    code = "storage_unavailable"


class OutageError(StorageError):
    """A server of the cluster is away. The same work will succeed once it is back."""


def error_of(code: str, message: str) -> GroundwellError:
    """A recorded error, to be raised again."""
    kinds: list[type[GroundwellError]] = [GroundwellError]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return next((kind for kind in kinds if kind.code == code), GroundwellError)(message)


_MOST_EXPLAINED = 10


def _said(problem: Mapping[str, Any]) -> str:
    unknown = problem["type"] == "extra_forbidden"
    return "is unknown; check its spelling" if unknown else str(problem["msg"]).removeprefix("Value error, ")


def explain(problems: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's first validation errors in one line, without the values, which may be secret."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {_said(problem)}".removeprefix(": ")
        for problem in islice(problems, _MOST_EXPLAINED)
    )
