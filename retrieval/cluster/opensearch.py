"""The connection to OpenSearch."""

import logging
import time
from typing import Any

from opensearchpy import ConnectionTimeout, OpenSearch, TransportError

from groundwell.errors import OutageError, StorageError
from groundwell.storage.cluster import ClusterOptions

_READ_SECONDS = 5
_WRITE_SECONDS = 60
_SHUNNED_SECONDS = 3
"""After no node has answered in time, so that each request need not wait to find that out."""
_CONNECTIONS = 32
_AWAY = "OpenSearch cannot be used just now. The log has the cause."
_log = logging.getLogger("groundwell.storage")
logging.getLogger("opensearch").setLevel(logging.ERROR)


class MissingError(OutageError):
    """Of an index or an entry. A worker builds a lost index again."""


class Nodes:
    """A request that one node does not take goes to the next."""

    def __init__(self, options: ClusterOptions) -> None:
        self.options = options
        self._shunned_until = 0.0
        self._client = OpenSearch(
            options.nodes,
            ca_certs=str(options.opensearch_ca) if options.opensearch_ca else None,
            max_retries=len(options.nodes) - 1,
            retry_on_timeout=True,
            pool_maxsize=_CONNECTIONS,
        )

    def read(self, method: str, path: str, body: Any = None, **query: str) -> Any:
        return self._request(method, path, body, query, _READ_SECONDS)

    def write(self, method: str, path: str, body: Any = None, **query: str) -> Any:
        return self._request(method, path, body, query, _WRITE_SECONDS)

    def close(self) -> None:
        self._client.close()

    def _request(self, method: str, path: str, body: Any, query: dict[str, str], seconds: float) -> Any:
        if time.monotonic() < self._shunned_until:
            raise OutageError(_AWAY)
        try:
            return self._client.transport.perform_request(method, path, query, body, timeout=seconds)
        except TransportError as error:
            if isinstance(error, ConnectionTimeout):
                self._shunned_until = time.monotonic() + _SHUNNED_SECONDS
            raise refusal(error.status_code, str(error)) from error


def refusal(status: int | str, cause: str) -> StorageError:
    """A status that is no number is that of a node that gave no answer."""
    if status == 404:
        return MissingError("The keyword index is being built again.")
    _log.warning("OpenSearch: %s", cause)
    if status in (400, 401, 403, 413):
        return StorageError(f"OpenSearch refuses a request, with status {status}. The log has the cause.")
    return OutageError(_AWAY)
