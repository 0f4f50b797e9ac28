import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from tests.http.conftest import client_of


@pytest.fixture(scope="module")
def client(handbook):
    with handbook.serving() as (client, _):
        yield client


def test_health(client):
    assert [client.get(path).status_code for path in ("/healthz", "/readyz", "/openapi.json")] == [200] * 3


def test_search_replies_as_the_command_prints(client, handbook):
    reply = client.post("/v1/search", json={"query": "refund", "limit": 2, "mode": None, "filter": None})
    assert reply.json() == json.loads(handbook.run("search", "refund", "--limit", "2", "--json").stdout)


def test_an_answer_can_be_audited_again_from_its_own_reply(client):
    reply = client.post("/v1/ask", json={"question": "How long do refunds take?", "session_id": None})
    answer = reply.json()
    assert (answer["schema"], answer["status"]) == ("groundwell.answer.v1", "grounded")
    assert answer["trace_id"] == reply.headers["X-Trace-Id"]
    audit = client.post("/v1/audit", json={"answer": answer["answer"], "evidence": answer["evidence"]})
    assert audit.json() == answer["audit"]


def test_audit_takes_plain_strings(client):
    body = {"answer": "Refunds take 30 days.", "evidence": ["Refunds are issued within 14 days."]}
    assert client.post("/v1/audit", json=body).json()["issues"][0]["expected"] == "14 days"


def test_questions_at_once_get_the_same_answer(client):
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: client.post("/v1/ask", json={"question": "试用期多长？"}).json(), range(16)))
    assert len({reply["answer"] for reply in replies}) == 1
    assert len({reply["turn_id"] for reply in replies}) == 16


@pytest.mark.parametrize(
    ("path", "request_", "status", "code"),
    [
        ("/v1/ask", {"json": {"question": " "}}, 422, "invalid_input"),
        ("/v1/ask", {"json": {"question": "x" * 10_001}}, 422, "invalid_input"),
        ("/v1/ask", {"json": {"question": "Why?", "collection": "other"}}, 404, "not_found"),
        ("/v1/search", {"json": {"query": "x", "fitler": {"a": 1}}}, 422, "invalid_input"),
        ("/v1/search", {"json": {"query": "x", "filter": {"a": {"near": 1}}}}, 422, "invalid_input"),
        ("/v1/search", {"content": b"{"}, 422, "invalid_input"),
        ("/v1/ask", {"json": {"question": "a", "data": [[]] * 60_000}}, 413, "too_large"),
        ("/v1/ask", {"json": {"question": '\\",[' * 200_000}}, 422, "invalid_input"),
        (
            "/v1/audit",
            {"json": {"answer": "a", "evidence": [{"text": "a", "title": "a" * 2_000_000}]}},
            422,
            "invalid_input",
        ),
        (
            "/v1/ask",
            {
                "content": json.dumps(['"', *[0] * 200_000]).encode("utf-16"),
                "headers": {"content-type": "application/json"},
            },
            413,
            "too_large",
        ),
        ("/v1/audit", {"content": iter([b" " * 1_000_000] * 17)}, 413, "too_large"),
        ("/v1/nothing", {}, 404, "not_found"),
        ("/v1/search", {"json": {"query": "x"}, "headers": {"Host": "evil.example"}}, 403, "foreign_request"),
        ("/v1/search", {"json": {"query": "x"}, "headers": {"Origin": "https://evil.example"}}, 403, "foreign_request"),
    ],
)
def test_errors_are_problems_with_a_code_and_a_trace_id(client, path, request_, status, code):
    reply = client.post(path, **request_)
    assert (reply.status_code, reply.json()["code"]) == (status, code)
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert reply.headers["X-Trace-Id"]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/search", r'{"query": "refund \ud800 \u0000", "filter": {"\ud800": "\ud800"}}'),
        ("/v1/ask", r'{"question": "refund \ud800"}'),
        ("/v1/audit", r'{"answer": "It is 5 \ud800.", "evidence": ["It is 6 \ud800."]}'),
    ],
)
def test_broken_unicode_is_no_server_error(client, path, body):
    assert client.post(path, content=body, headers={"Content-Type": "application/json"}).status_code < 500


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_an_upload_onto_a_full_disk_says_so(site, monkeypatch):
    monkeypatch.setattr(tempfile, "NamedTemporaryFile", partial(Path("/dev/full").open, "r+b", buffering=0))
    with client_of(site.service) as client:
        reply = client.put("/v1/collections/default/documents/a.txt", content=b"Hi.")
    assert (reply.status_code, reply.json()["code"]) == (503, "storage_unavailable")
