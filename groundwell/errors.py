"""Errors, shaped by what the caller can do about them. Each message names its fix."""

from collections.abc import Iterable, Mapping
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


class SettingsError(InvalidInputError):
    code = "invalid_settings"


class UnavailableError(GroundwellError):
    """The request is sound, but something that it needs is not working."""

    code = "unavailable"


class ModelUnavailableError(UnavailableError):
    code = "model_unavailable"


class LlmUnavailableError(UnavailableError):
    code = "llm_unavailable"


class StorageError(UnavailableError):
    code = "storage_unavailable"


def explain(problems: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's validation errors in one line, without the values, which may be secret."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": ")
        for problem in problems
    )
