"""HTTP within a size limit, for every channel and tool. Import this only when it is needed: httpx is slow to load."""

import ssl
import zlib
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import httpx

from groundwell.errors import SourceUnavailableError, ToolError

_TRANSIENT = (408, 429, 500, 502, 503, 504)


@dataclass(frozen=True, slots=True)
class Received:
    status: int
    headers: httpx.Headers
    body: bytes

    def or_raise(self) -> bytes:
        """The reply's own words are left out, since they may echo a key."""
        if not httpx.codes.is_success(self.status):
            raise (SourceUnavailableError if self.status in _TRANSIENT else ToolError)(
                f"It replied HTTP {self.status}."
            )
        return self.body


async def transfer(method: str, url: httpx.URL | str, most_bytes: int, **request: Any) -> Received:
    """Follows no redirect, keeps no cookie and uses no proxy. The caller sets the deadline."""
    own = {"user-agent": f"Groundwell/{version('groundwell')}", "accept-encoding": "gzip"}
    try:
        async with (
            httpx.AsyncClient(verify=_authorities(), headers=own, timeout=None, trust_env=False) as client,
            client.stream(method, url, **request) as response,
        ):
            return Received(response.status_code, response.headers, await _body(response, most_bytes))
    except httpx.HTTPError as error:
        raise SourceUnavailableError(f"It cannot be reached, or hung up ({type(error).__name__}).") from error
    except (zlib.error, httpx.InvalidURL, UnicodeError) as error:
        raise ToolError("Its reply is damaged, or leads to no valid address.") from error


async def _body(response: httpx.Response, most: int) -> bytes:
    """Unpacked here, since httpx would unpack a small piece to any size."""
    unpacker = zlib.decompressobj(wbits=47) if response.headers.get("content-encoding") == "gzip" else None
    body = bytearray()
    async for piece in response.aiter_raw():
        body += unpacker.decompress(piece, most + 1) if unpacker else piece
        if max(len(body), response.num_bytes_downloaded) > most:
            raise ToolError(f"Its reply is larger than {most / 10**6:g} MB.")
    return bytes(body)


@cache
def _authorities() -> ssl.SSLContext:
    return httpx.create_ssl_context()
