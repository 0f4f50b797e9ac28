"""Errors as `application/problem+json`. This is the one place that maps them to HTTP."""

import errno
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from corpora.document import storable
from groundwell import errors

_STATUSES: dict[type[Exception], int] = {
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.StoppedError: 409,
    errors.TooLargeError: 413,
    errors.RateLimitedError: 429,
    errors.OverloadedError: 503,
    errors.SettingsError: 503,
    errors.InvalidInputError: 422,
    errors.UnavailableError: 503,
}
_OPENAIS = ("/v1/chat/", "/v1/models")


class Problem(BaseModel, extra="allow"):
    """`code` is stable, and `detail` names the fix."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str


def problem(status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **more: Any) -> JSONResponse:
    body = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=storable(detail), **more)
    return JSONResponse(body.model_dump(), status, headers, media_type="application/problem+json")


def as_problem(error: Exception, path: str = "") -> JSONResponse:
    """On OpenAI's routes it also has the `error` that their clients show."""
    status, code, detail, headers = _read(error)
    if not path.startswith(_OPENAIS):
        return problem(status, code, detail, headers)
    # Their clients would run a failed turn twice more, and the LLM has had its retries.
    headers = {"x-should-retry": "false"} if isinstance(error, errors.LlmUnavailableError) else headers
    return problem(status, code, detail, headers, error={"message": storable(detail), "type": code, "code": code})


def _read(error: Exception) -> tuple[int, str, str, Mapping[str, str] | None]:
    if isinstance(error, RequestValidationError):
        return 422, errors.InvalidInputError.code, _explained(error), None
    if isinstance(error, HTTPException):
        code = errors.TooLargeError.code if error.status_code == 413 else HTTPStatus(error.status_code).name.lower()
        return error.status_code, code, error.detail, error.headers
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return 503, errors.StorageError.code, "The server has no room for temporary files. Check its free space.", None
    if not isinstance(error, errors.GroundwellError):
        return 500, errors.GroundwellError.code, "The server failed; its log has the cause under this trace id.", None
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
    headers = {"retry-after": str(error.retry_after)} if isinstance(error, errors.BusyError) else {}
    return status, error.code, str(error), headers | ({"www-authenticate": "Bearer"} if status == 401 else {})


def answer_errors_as_problems(api: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> JSONResponse:
        return as_problem(error, request.url.path)

    for kind in (RequestValidationError, HTTPException, errors.GroundwellError):
        api.add_exception_handler(kind, handle)


def _explained(error: RequestValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return f"The body is not valid JSON at character {first['loc'][-1]}."
    if first["loc"] == ("body",) and first["type"] != "value_error":
        return "Send a JSON object, with the header Content-Type: application/json."
    return errors.explain(each | {"loc": each["loc"][1:]} for each in error.errors()) + "."
