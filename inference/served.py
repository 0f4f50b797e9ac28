"""An embedder behind an OpenAI-compatible endpoint."""

import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, HttpUrl, SecretStr

from groundwell.errors import ModelUnavailableError
from inference.manifest import Input, Manifest, fingerprint_of
from inference.model import Model

if TYPE_CHECKING:
    from openai import OpenAI


class Endpoint(BaseModel, frozen=True, extra="forbid"):
    """`max_tokens` is the most that the model reads at once, and so the size of a chunk."""

    base_url: HttpUrl | None = None
    api_key: SecretStr | None = None
    max_tokens: int = Field(512, ge=64)
    batch: int = Field(32, ge=1)
    timeout: float = Field(30, gt=0)


class _Row(BaseModel):
    index: int | None = None
    embedding: list[float]


class _Rows(BaseModel):
    data: list[_Row]


class ServedModel(Model):
    """`name` is "openai:" and then the name that the endpoint knows."""

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self.name = name
        self._endpoint = endpoint
        self._dimensions: int | None = None

    @property
    def manifest(self) -> Manifest:
        """The size of the vectors last sent is all that shows another model under the same name."""
        dimensions = self._dimensions or self.run(["size"]).shape[1]
        return Manifest(fingerprint=fingerprint_of(self.name, dimensions), max_tokens=self._endpoint.max_tokens)

    def run(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        size, before = self._endpoint.batch, self._dimensions
        batches = [self._embed(inputs[at : at + size]) for at in range(0, len(inputs), size)]
        self._dimensions = int(batches[-1].shape[1])
        if any(batch.shape[1] != (before or self._dimensions) for batch in batches):
            raise self._failure("now gives vectors of another size. If that is meant, run `groundwell index` again")
        return np.vstack(batches)

    @cached_property
    def _client(self) -> "OpenAI":
        from openai import OpenAI

        endpoint = self._endpoint
        if endpoint.base_url is None:
            raise self._failure("has no server. Set GROUNDWELL_EMBEDDINGS__BASE_URL")
        key = endpoint.api_key.get_secret_value() if endpoint.api_key else "none"
        return OpenAI(base_url=str(endpoint.base_url), api_key=key, timeout=endpoint.timeout)

    def _embed(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        # Imported here because it takes half a second.
        import httpx2
        import openai

        try:
            # Servers refuse an empty text, and not all of them know the client's default encoding.
            with self._client.embeddings.with_streaming_response.create(
                model=self.name.partition(":")[2],
                input=[str(each).strip() or "." for each in inputs],
                encoding_format="float",
            ) as response:
                reply = _Rows.model_validate_json(self._body(response.iter_bytes(), len(inputs)))
            rows = sorted(reply.data, key=lambda row: row.index or 0)
            vectors = np.array([row.embedding for row in rows], dtype=np.float32)
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise self._failure("does not answer. Start it, or correct GROUNDWELL_EMBEDDINGS__BASE_URL") from error
        except openai.APIStatusError as error:
            # The body is left out, since it may repeat the key or the text.
            raise self._failure(f"answered {error.status_code}. {_FIXES.get(error.status_code, _CHECK)}") from error
        except (openai.OpenAIError, ValueError) as error:
            raise self._failure(f"sent no vectors. {_CHECK}") from error
        if vectors.ndim != 2 or len(vectors) != len(inputs) or not vectors.size or not np.isfinite(vectors).all():
            raise self._failure(f"did not send one vector for each text. {_CHECK}")
        return vectors

    def _body(self, pieces: Iterable[bytes], texts: int) -> bytearray:
        """The client's own timeout is for one read, so it never ends a reply that keeps coming."""
        body, deadline = bytearray(), time.monotonic() + self._endpoint.timeout
        for piece in pieces:
            body += piece
            if time.monotonic() > deadline or len(body) > texts * _BYTES_A_VECTOR:
                raise self._failure(f"does not finish its reply. {_CHECK}")
        return body

    def _failure(self, problem: str) -> ModelUnavailableError:
        return ModelUnavailableError(f"The embedder {self.name} {problem}.")


_BYTES_A_VECTOR = 1_000_000
_CHECK = "Check its name, and GROUNDWELL_EMBEDDINGS__BASE_URL, which mostly ends in /v1"
_FIXES = {
    **dict.fromkeys((400, 413, 422), "Check its name, or lower GROUNDWELL_EMBEDDINGS__MAX_TOKENS or __BATCH"),
    **dict.fromkeys((401, 403), "Set GROUNDWELL_EMBEDDINGS__API_KEY to a valid key"),
    429: "Try again later",
}
