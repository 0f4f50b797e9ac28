import asyncio
import contextlib
import json
import re
import socket
import time
from base64 import b64encode

import pytest

from groundwell import Call, Declaration, takes
from groundwell.errors import LlmUnavailableError, PromptTooLongError, StreamDroppedError, ToolsRefusedError
from inference.chat import Message, Offer
from inference.providers import ProviderChatModel
from inference.written_calls import UNREADABLE
from retrieval.rewrite import Rewriter, Variants
from tests.conftest import Loopback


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

    def reply(request):
        body = json.loads(request.body)
        server.sent.append((request.path, request.headers["Authorization"], body))
        status, reply, *headers = server.replies[min(len(server.sent), len(server.replies)) - 1]
        return status, reply, dict(*headers) | ({"Content-Type": "text/event-stream"} if body.get("stream") else {})

    with Loopback() as server:
        server.sent, server.pages = [], {"/v1/chat/completions": reply}
        yield server


def ask(site, port, **variables):
    llm = {"GROUNDWELL_LLM__BASE_URL": f"http://127.0.0.1:{port}/v1", "GROUNDWELL_LLM__MODEL": "m"}
    return site.run("ask", "How long do refunds take?", "--mode", "bm25", "--no-rewrite", "--json", **llm | variables)


def test_a_cut_off_draft_is_sent_back_and_no_other_key_is_used(handbook, server):
    good = "Refunds are issued within 14 days of the return reaching our warehouse [1]."
    server.replies = [(503, {}), completion(good, "length"), completion(good)]
    answer = json.loads(ask(handbook, server.server_port, OPENAI_API_KEY="not-for-this-server").stdout)
    assert (answer["status"], answer["answer"], answer["attempts"]) == ("grounded", good, 2)
    path, key, body = server.sent[-1]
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
    assert [body.get("response_format", {}).get("type") for _, _, body in server.sent] == ["json_schema", None]


def test_the_judge_may_be_another_model_than_the_drafter(site, server):
    server.replies = [completion("{}"), completion('{"rulings": [{"fact": 1, "quote": "", "verdict": "unsupported"}]}')]
    judge = {"base_url": f"http://127.0.0.1:{server.server_port}/v1", "model": "judge"}
    site.write({"a.jsonl": [{"answer": "Refunds take 14 days.", "evidence": ["Refunds come within 14 days."]}]})
    settings = {f"GROUNDWELL_JUDGE__{name.upper()}": value for name, value in judge.items()}
    settings |= {"GROUNDWELL_LLM__BASE_URL": judge["base_url"], "GROUNDWELL_LLM__MODEL": "drafter"}
    done = site.run("audit", site.folder / "a.jsonl", "--json", GROUNDWELL_AUDIT__MODE="llm", **settings)
    (claim,) = json.loads(done.stdout)["entries"][0]["audit"]["claims"]
    assert (claim["verdict"], claim["decided_by"]) == ("unsupported", "judge")
    assert [body["model"] for *_, body in server.sent] == ["judge", "judge"]


def model_at(server):
    return ProviderChatModel("m", f"{server.url}/v1", None, 100, 10)


def test_tools_and_images_go_out_and_calls_come_back(server):
    status, body = completion(None, "tool_calls")
    written = ('{"room": "lobby"}', '{"room": ')
    calls = [{"id": "c", "type": "function", "function": {"name": "dim", "arguments": each}} for each in written]
    body["choices"][0]["message"]["tool_calls"] = calls
    server.replies, image = [(status, body)], b"\x89PNG picture"
    tool = Declaration(name="dim", description="Dims.", parameters=takes(room={"type": "string"}))
    reply = asyncio.run(
        model_at(server).reply([Message("user", "Dim it", (image,))], offer=Offer((tool,), forced=True))
    )
    assert reply.calls == (Call("dim", {"room": "lobby"}), UNREADABLE)
    ((*_, sent),) = server.sent
    assert (sent["tool_choice"], sent["tools"][0]["function"]["parameters"]) == ("required", tool.parameters)
    assert sent["messages"][0]["content"][1]["image_url"]["url"] == f"data:image/png;base64,{b64encode(image).decode()}"


def test_a_rate_limit_is_waited_out_for_as_long_as_it_says(server):
    server.replies, start = [(429, {}, {"Retry-After": "1"}), completion("Hi")], time.monotonic()
    assert asyncio.run(model_at(server).reply([Message("user", "Hi")])).text == "Hi"
    assert time.monotonic() - start >= 1


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ((400, {"error": {"message": "too long", "code": "context_length_exceeded"}}), PromptTooLongError),
        (
            (
                400,
                {
                    "error": {
                        "message": "request (9000 tokens) exceeds the available context size (4096 tokens)",
                        "type": "exceed_context_size_error",
                    }
                },
            ),
            PromptTooLongError,
        ),
        ((400, {"error": {"message": "gemma does not support tools"}}), ToolsRefusedError),
        (streamed("Refunds", finish_reason=None), StreamDroppedError),
    ],
)
def test_what_can_be_recovered_from_is_told_apart(server, reply, error):
    async def read():
        offer = Offer((Declaration(name="dim", description="Dims."),))
        return [each async for each in model_at(server).stream([Message("user", "Hi")], offer)]

    server.replies = [reply]
    with pytest.raises(error):
        asyncio.run(read())


@pytest.mark.parametrize(("counted", "is_cut"), [(2048, True), (4096, True), (4700, False), (10, False), (0, False)])
def test_a_prompt_that_was_cut_without_an_error_is_noticed(server, counted, is_cut):
    status, body = completion("Hi")
    server.replies = [(status, body | {"usage": {"prompt_tokens": counted, "completion_tokens": 1, "total_tokens": 1}})]
    asking = model_at(server).reply([Message("system", "Answer."), Message("user", "Refunds take some weeks. " * 950)])
    with pytest.raises(PromptTooLongError) if is_cut else contextlib.nullcontext():
        assert asyncio.run(asking).text == "Hi"


def test_a_prompt_that_happens_to_fill_a_smaller_context_than_the_servers_is_whole(server):
    status, body = completion("Hi")
    usages = [{"prompt_tokens": each, "completion_tokens": 1, "total_tokens": 1} for each in (4700, 4096)]
    server.replies = [(status, body | {"usage": each}) for each in usages]

    async def ask_twice(model):
        return [(await model.reply([Message("user", "Refunds take some weeks. " * 950)])).text for _ in usages]

    assert asyncio.run(ask_twice(model_at(server))) == ["Hi", "Hi"]


async def text_from(model, stream):
    asked = [Message("user", "Hi")]
    return "".join([each.text async for each in model.stream(asked)]) if stream else (await model.reply(asked)).text


@pytest.mark.parametrize("stream", [False, True])
def test_the_timeout_ends_a_reply_that_trickles(stream):
    async def trickle(_, writer):
        with contextlib.closing(writer), contextlib.suppress(asyncio.CancelledError):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while not writer.is_closing():
                writer.write(b" ")
                await asyncio.sleep(0.01)

    async def ask_it():
        async with await asyncio.start_server(trickle, "127.0.0.1") as server, asyncio.timeout(10):
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            await text_from(ProviderChatModel("m", url, None, 100, 0.15), stream)

    with pytest.raises(LlmUnavailableError, match="in time"):
        asyncio.run(ask_it())


@pytest.mark.parametrize(
    ("reply", "stream", "problem"),
    [
        ((200, "data: null\n\n"), True, "failed"),
        ((200, " " * 2_000_000), False, "past max_tokens"),
        (completion("word " * 1000), False, "past max_tokens"),
        (streamed(*["word " * 100] * 10), True, "past max_tokens"),
    ],
    ids=["shape", "body", "text", "stream"],
)
def test_nonsense_is_the_llms_failure(server, reply, stream, problem):
    server.replies = [reply]
    with pytest.raises(LlmUnavailableError, match=problem):
        asyncio.run(text_from(model_at(server), stream))


@pytest.mark.parametrize("stream", [False, True])
def test_text_that_could_not_be_stored_is_mended(server, stream):
    server.replies = [(streamed if stream else completion)("H\0i\ud800")]
    assert asyncio.run(text_from(model_at(server), stream)) == "Hi?"


@pytest.mark.parametrize(
    ("name", "settings"),
    [("gpt-5", {"max_completion_tokens"}), ("gpt-oss:20b", {"max_tokens", "temperature"})],
)
def test_each_model_is_sent_the_settings_that_it_takes(server, name, settings):
    server.replies = [completion("{}")]
    asyncio.run(ProviderChatModel(name, f"{server.url}/v1", None, 100, 10).reply([Message("user", "Hi")], Variants))
    assert server.sent[0][2].keys() & {"max_tokens", "max_completion_tokens", "temperature"} == settings
