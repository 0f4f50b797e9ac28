"""The one client for addresses that the operator did not write."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from groundwell.errors import InvalidInputError, SourceUnavailableError, ToolError
from retrieval.channels.transfer import Received, transfer
from retrieval.channels.web.options import WebOptions

Resolver = Callable[[str], Awaitable[Sequence[str]]]
_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 5
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_CLOUD_AGENT = IPv4Address("168.63.129.16")
"""Azure serves each machine its own configuration at this address, which is otherwise public."""


@dataclass(frozen=True, slots=True)
class Page:
    """`url` is where the redirects ended."""

    url: str
    media_type: str
    body: bytes


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


def is_public(address: IPv4Address | IPv6Address) -> bool:
    """An IPv6 address that carries an IPv4 one is judged by that."""
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address != _CLOUD_AGENT
    carried = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
    return is_public(carried) if carried else address.is_global and address in _GLOBAL_UNICAST


class GuardedClient:
    def __init__(self, options: WebOptions, resolver: Resolver = resolve) -> None:
        self._options = options
        self._resolve = resolver

    def allows(self, url: str) -> bool:
        """By its scheme and domain."""
        try:
            return bool(self._checked(url))
        except InvalidInputError:
            return False

    async def fetch(self, url: str) -> Page:
        """The caller sets the deadline."""
        for _ in range(1 + _MOST_REDIRECTS):
            target = self._checked(url)
            received = await self._get(target)
            if received.status not in _REDIRECTS or "location" not in received.headers:
                media_type = received.headers.get("content-type", "").partition(";")[0].strip().lower()
                return Page(str(target), media_type, received.or_raise())
            url = str(self._parsed(received.headers["location"], target))
        raise ToolError("It redirects too often.")

    async def _get(self, url: httpx.URL) -> Received:
        """Connects to the very address that was checked, so that a second lookup cannot give another."""
        host = url.raw_host.decode()
        try:
            addresses = [ip_address(each) for each in dict.fromkeys(await self._resolve(host))]
        except (OSError, UnicodeError) as error:
            raise ToolError("Its host is not known.") from error
        if not all(is_public(each) or any(each in net for net in self._options.intranet) for each in addresses):
            raise InvalidInputError("It is not a public address.")
        named = {"headers": {"host": url.netloc.decode()}, "extensions": {"sni_hostname": host}}
        failure: ToolError = ToolError("Its host is not known.")
        for address in addresses:
            try:
                return await transfer(
                    "GET", url.copy_with(host=str(address)), int(self._options.page_mb * 1e6), **named
                )
            except SourceUnavailableError as error:
                failure = error
        raise failure

    def _checked(self, written: str) -> httpx.URL:
        url = self._parsed(written, httpx.URL())
        if url.scheme not in ("http", "https") or not url.raw_host or url.userinfo:
            raise InvalidInputError("Only http and https addresses, without a user name, are fetched.")
        host, options = f".{url.raw_host.decode().lower().rstrip('.')}", self._options
        allowed = not options.allow_domains or any(host.endswith(f".{each}") for each in options.allow_domains)
        if not allowed or any(host.endswith(f".{each}") for each in options.deny_domains):
            raise InvalidInputError("Its domain is not allowed.")
        return url

    @staticmethod
    def _parsed(written: str, base: httpx.URL) -> httpx.URL:
        try:
            return base.join(written).copy_with(fragment=None)
        except (httpx.InvalidURL, ValueError) as error:
            raise InvalidInputError("It is no valid address.") from error
