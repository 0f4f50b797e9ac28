"""Holds a request's body to its limits as it comes in."""

import asyncio
import json
import re
import time
from itertools import islice

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope

from groundwell.errors import TooLargeError

MAX_BODY_BYTES = 16_000_000
MAX_UPLOAD_BYTES = 1_000_000_000
MAX_VALUES = 100_000
_OPENS_A_VALUE = re.compile(rb'(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+"?)*+(?:[,\[{]|\Z)', re.DOTALL)
_TOO_LARGE = (
    f"A request may be at most {MAX_BODY_BYTES // 10**6} MB, or {MAX_UPLOAD_BYTES // 10**6} MB if it uploads documents."
)
_STALLED_AFTER = 30
_SLOWEST_BYTES_A_SECOND = 20_000


def media_type(headers: Headers) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


def bounded(scope: Scope, headers: Headers, receive: Receive) -> Receive:
    """Files are streamed to disk, and so may be larger than JSON, which is held in memory."""
    kind = media_type(headers)
    upload = scope["path"].startswith("/v1/collections/") and "/documents" in scope["path"]
    is_json = kind == "application/json" or (kind.endswith("+json") and not upload)
    limit = MAX_UPLOAD_BYTES if upload and not is_json else MAX_BODY_BYTES
    if int(headers.get("content-length", 0)) > limit:
        raise TooLargeError(_TOO_LARGE)
    return _few_values(_counted(receive, limit)) if is_json else _counted(receive, limit)


def _few_values(receive: Receive) -> Receive:
    """Millions of tiny ones would take seconds and a gigabyte to parse and refuse, while nobody else is served."""
    pieces: list[bytes] = []

    async def checked() -> Message:
        pieces.append((message := await receive()).get("body", b""))
        if not message.get("more_body"):
            body, pieces[:] = b"".join(pieces), []
            if not json.detect_encoding(body).startswith("utf-8"):
                body = body.decode(json.detect_encoding(body), "replace").encode()
            if len(body) > MAX_VALUES and any(islice(_OPENS_A_VALUE.finditer(body), MAX_VALUES, None)):
                raise HTTPException(413, f"A JSON body may have at most {MAX_VALUES:,} values.")
        return message

    return checked


def _counted(receive: Receive, limit: int) -> Receive:
    """For a body that does not say how long it is. One that stalls or trickles must not keep its place for ever."""
    received, waited, whole = 0, 0.0, False

    async def counted() -> Message:
        nonlocal received, waited, whole
        start, left = time.monotonic(), _STALLED_AFTER + min(0, received / _SLOWEST_BYTES_A_SECOND - waited)
        try:
            async with asyncio.timeout(None if whole else left):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, "The body stalled, or came too slowly.") from None
        waited += time.monotonic() - start
        received, whole = received + len(message.get("body", b"")), not message.get("more_body")
        if received > limit:
            raise HTTPException(413, _TOO_LARGE)  # FastAPI turns any other error here into a 400.
        return message

    return counted
