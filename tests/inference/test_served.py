import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from app.service import Service
from app.settings import Settings
from groundwell.errors import ModelUnavailableError


@pytest.fixture
def endpoint(site):
    """Embeds a text by whether it is about fruit, and replies in reverse order. The site is set to use it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            server.requests.append((self.path, self.headers["authorization"], body))
            vectors = [[3, 0] if "fruit" in text or "Apple" in text else [0, 3] for text in body["input"]]
            rows = [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]
            status, reply = server.fault or (200, {"data": rows[::-1]})
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.fault = [], None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        embeddings = {"base_url": f"http://127.0.0.1:{server.server_port}/v1", "api_key": "secret"}
        site.service = Service(Settings(home=site.home, embeddings=embeddings))
        site.index({"a.md": "Apples are red.", "b.md": "Trains run late."}, embedder="openai:e5-small-v2")
        yield server
        site.service.close()
        server.shutdown()


def test_an_endpoint_embeds_with_the_prefixes_that_its_model_needs(site, endpoint):
    hits = site.search("fruit", mode="embedding")
    assert [(hit.document_id, hit.score) for hit in hits] == [("a.md", 1), ("b.md", 0)]
    (_, _, passages), (path, key, query) = endpoint.requests[-2:]
    assert (path, key, query["model"]) == ("/v1/embeddings", "Bearer secret", "e5-small-v2")
    assert (query["input"], sorted(passages["input"])[0]) == (["query: fruit"], "passage: Apples are red.")


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        ((401, {"error": "bad key secret"}), "API_KEY"),
        ((200, {"data": []}), "one vector for each"),
        ((200, " " * 1_000_000), "does not finish"),
        ((200, "a login page"), "BASE_URL"),
        ((200, {"data": [{"index": 0, "embedding": [1, 2, 3]}]}), "another size"),
    ],
)
def test_keywords_carry_on_while_the_endpoint_fails(site, endpoint, fault, fix):
    endpoint.fault = fault
    result = site.result("trains")
    assert [hit.document_id for hit in result.hits] == ["b.md"]
    assert fix in result.notice
    assert "secret" not in result.notice
    if fix != "another size":
        with pytest.raises(ModelUnavailableError, match=fix):
            site.search("trains", mode="embedding")
    endpoint.fault = None
    assert [site.result("trains").notice for _ in range(2)][-1] is None


def test_nothing_is_sent_anywhere_until_a_server_is_named(site):
    with pytest.raises(ModelUnavailableError, match="GROUNDWELL_EMBEDDINGS__BASE_URL"):
        site.index({"a.md": "Apples."}, embedder="openai:text-embedding-3-small")
