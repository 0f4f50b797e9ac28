import asyncio
import json
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from inference.providers import ProviderChatModel
from retrieval.rewrite import Rewriter, Variants


def completion(text, finish_reason="stop"):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text}}
    return 200, {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}


def streamed(*pieces, finish_reason="stop"):
    choices = [{"delta": {"content": each}} for each in pieces] + [{"delta": {}, "finish_reason": finish_reason}]
    shared = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return 200, "".join(f"data: {json.dumps(shared | {'choices': [each | {'index': 0}]})}\n\n" for each in choices)


@pytest.fixture
def server():
    """Speaks the OpenAI protocol on loopback, with the replies that a test gives it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], body))
            status, reply = server.replies[min(len(server.requests), len(server.replies)) - 1]
            self.send_response(status)
            text = "text/event-stream" if body.get("stream") else "text/html"
            self.send_header("Content-Type", text if isinstance(reply, str) else "application/json")
            self.end_headers()
            self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def ask(site, port, **variables):
    llm = {"GROUNDWELL_LLM__BASE_URL": f"http://127.0.0.1:{port}/v1", "GROUNDWELL_LLM__MODEL": "m"}
    return site.run("ask", "How long do refunds take?", "--mode", "bm25", "--no-rewrite", "--json", **llm | variables)


def test_a_cut_off_draft_is_sent_back_and_no_other_key_is_used(handbook, server):
    good = "Refunds are issued within 14 days of the return reaching our warehouse [1]."
    server.replies = [(503, {}), completion(good, "length"), completion(good)]
    answer = json.loads(ask(handbook, server.server_port, OPENAI_API_KEY="not-for-this-server").stdout)
    assert (answer["status"], answer["answer"], answer["attempts"]) == ("grounded", good, 2)
    path, key, body = server.requests[-1]
    assert path == "/v1/chat/completions"
    assert "not-for-this-server" not in key
    assert [message["role"] for message in body["messages"]] == ["system", "user", "assistant", "user"]
    assert "structurallyIncomplete" in body["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("reply", "fix"),
    [
        ((401, {"error": {"message": "bad key sk-secret"}}), "GROUNDWELL_LLM__API_KEY"),
        ((404, {"error": {"message": "no model for sk-secret"}}), "GROUNDWELL_LLM__MODEL"),
        ((200, "<html>a login page</html>"), "GROUNDWELL_LLM__BASE_URL"),
    ],
)
def test_a_misconfigured_llm_gets_one_line_with_the_fix(handbook, server, reply, fix):
    server.replies = [reply]
    done = ask(handbook, server.server_port, GROUNDWELL_LLM__API_KEY="sk-secret")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (3, "", 1)
    assert fix in done.stderr
    assert "sk-secret" not in done.stderr


def test_a_streamed_turn_reaches_an_http_client_as_events(handbook, server):
    pieces = ["Refunds are issued", " within 14 days of the return reaching our warehouse [1]."]
    server.replies = [
        streamed(*pieces, finish_reason="length"),
        streamed(*pieces),
        streamed(*pieces, finish_reason=None),
    ]
    llm = {"GROUNDWELL_LLM__BASE_URL": f"http://127.0.0.1:{server.server_port}/v1", "GROUNDWELL_LLM__MODEL": "m"}
    body = {"question": "How long do refunds take?", "mode": "bm25", "rewrite": False, "stream": True}
    with handbook.serving(**llm) as (client, _):
        whole, dropped = (client.post("/v1/ask", json=body) for _ in range(2))
        assert client.post("/v1/ask", json=body | {"collection": "none"}).status_code == 404
        assert "<h1>Grounding report" in client.get("/v1/reports?format=html").text
    events = [(name, json.loads(data)) for name, data in re.findall(r"event: (\w+)\ndata: (.*)\n\n", whole.text)]
    assert whole.headers["content-type"].startswith("text/event-stream")
    assert [name for name, _ in events] == ["status", "evidence", "status", "status", "sentence", "result"]
    assert events[-2][1]["text"] == events[-1][1]["answer"] == "".join(pieces)
    assert re.findall(r"event: (sentence|result|error)", dropped.text) == ["error"]


def test_an_unreachable_llm_gets_one_line_with_the_fix(handbook):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = ask(handbook, closed.getsockname()[1])
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)
    assert "cannot be reached" in done.stderr


@pytest.mark.parametrize(
    ("variables", "fix"),
    [
        ({"GROUNDWELL_LLM__MODEL": "mystery"}, "PROVIDER:MODEL"),
        ({"GROUNDWELL_LLM__MODEL": "groq:llama"}, "pip install"),
        ({"GROUNDWELL_LLM__BASE_URL": "http://127.0.0.1:1/v1"}, "GROUNDWELL_LLM__MODEL"),
        ({"GROUNDWELL_LLM__BASE_URL": "localhost", "GROUNDWELL_LLM__MODEL": "m"}, "llm.base_url"),
    ],
)
def test_llm_settings_that_cannot_work_are_named(handbook, variables, fix):
    done = handbook.run("ask", "How long do refunds take?", **variables)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert fix in done.stderr


def test_a_server_that_takes_no_schema_is_asked_again_without_one(server):
    variants = dict.fromkeys(Variants.model_json_schema()["required"], "") | {"synonymExpression": "vacation"}
    server.replies = [(400, {"error": {"message": "no"}}), completion(f"```json\n{json.dumps(variants)}\n```")]
    llm = ProviderChatModel("m", f"http://127.0.0.1:{server.server_port}/v1", None, 100, 10)
    assert asyncio.run(Rewriter(llm, 60).variants("holiday")) == {"synonymExpression": "vacation"}
    assert [body.get("response_format", {}).get("type") for _, _, body in server.requests] == ["json_schema", None]


def test_the_judge_may_be_another_model_than_the_drafter(site, server):
    server.replies = [completion("{}"), completion('{"rulings": [{"fact": 1, "quote": "", "verdict": "unsupported"}]}')]
    judge = {"base_url": f"http://127.0.0.1:{server.server_port}/v1", "model": "judge"}
    site.write({"a.jsonl": [{"answer": "Refunds take 14 days.", "evidence": ["Refunds come within 14 days."]}]})
    settings = {f"GROUNDWELL_JUDGE__{name.upper()}": value for name, value in judge.items()}
    settings |= {"GROUNDWELL_LLM__BASE_URL": judge["base_url"], "GROUNDWELL_LLM__MODEL": "drafter"}
    done = site.run("audit", site.folder / "a.jsonl", "--json", GROUNDWELL_AUDIT__MODE="llm", **settings)
    (claim,) = json.loads(done.stdout)["entries"][0]["audit"]["claims"]
    assert (claim["verdict"], claim["decided_by"]) == ("unsupported", "judge")
    assert [body["model"] for *_, body in server.requests] == ["judge", "judge"]
