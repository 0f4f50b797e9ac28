"""Errors as `application/problem+json`. This is the one place that maps them to HTTP."""

from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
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
    errors.SettingsError: 503,
    errors.InvalidInputError: 422,
    errors.UnavailableError: 503,
}


def problem(status: int, code: str, detail: str, **more: str) -> JSONResponse:
    body = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": code,
        "detail": storable(detail),
    }
    headers = {"www-authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else None
    return JSONResponse(body | more, status, headers, media_type="application/problem+json")


def as_problem(error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        return problem(422, errors.InvalidInputError.code, _explained(error))
    if isinstance(error, HTTPException):
        code = errors.TooLargeError.code if error.status_code == 413 else HTTPStatus(error.status_code).name.lower()
        response = problem(error.status_code, code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, errors.GroundwellError):
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
        return problem(status, error.code, str(error))
    return problem(500, errors.GroundwellError.code, "The server failed; its log has the cause under this trace id.")


def answer_errors_as_problems(api: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> JSONResponse:
        return as_problem(error)

    for kind in (RequestValidationError, HTTPException, errors.GroundwellError):
        api.add_exception_handler(kind, handle)


def _explained(error: RequestValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return f"The body is not valid JSON at character {first['loc'][-1]}."
    if first["loc"] == ("body",) and first["type"] != "value_error":
        return "Send a JSON object, with the header Content-Type: application/json."
    return errors.explain(each | {"loc": each["loc"][1:]} for each in error.errors()) + "."
