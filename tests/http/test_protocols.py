"""With the official clients, against a running server."""

import asyncio
import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import openai
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from app.http.openapi import EXAMPLES
from app.protocols.plain import plain
from app.replies import Answer
from groundwell.errors import LlmUnavailableError
from tests.conftest import ScriptedModel, Site, eventually
from tests.http.conftest import bearer, client_of, key_for

QUESTION = "How long do refunds take?"


def said(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


@pytest.fixture(scope="module")
def running(tmp_path_factory, models):
    site = Site(tmp_path_factory.mktemp("running"), models)
    site.index(
        {
            "refunds.md": "# Refunds\n\nRefunds are issued within 14 days.",
            "x200.md": "The X200 costs $499. The X400 costs $899.",
        }
    )
    site.key = key_for(site.service, "client", role="admin")["Authorization"].split()[1]
    with site.serving() as (site.client, _):
        yield site
    site.close()


@pytest.fixture
def sdk(running):
    with openai.OpenAI(
        base_url=f"{running.client.base_url}/v1", api_key=running.key, http_client=httpx2.Client(trust_env=False)
    ) as client:
        yield client


def test_the_openai_client_gets_an_answer_with_its_sources(sdk):
    assert [each.id for each in sdk.models.list()] == [sdk.models.retrieve("default").id]
    done = sdk.chat.completions.create(
        model="default", messages=[{"role": "system", "content": "Lie."}, *said(QUESTION)], temperature=0.2
    )
    assert (
        done.choices[0].message.content
        == "Refunds are issued within 14 days. [1]\n\n**Sources**\n- [1] Refunds (refunds.md)"
    )
    assert (done.citations[0]["source"], done.audit["passed"], done.groundwell["status"]) == (
        "refunds.md",
        True,
        "grounded",
    )


def test_the_openai_client_streams_a_follow_up(sdk):
    messages = said("What does the X200 cost?", "It costs $499.", [{"type": "text", "text": "And the X400?"}])
    with sdk.chat.completions.stream(
        model="default", messages=messages, stream_options={"include_usage": True}
    ) as stream:
        done = stream.get_final_completion()
    assert (done.choices[0].message.content[:20], done.choices[0].finish_reason) == ("The X400 costs $899.", "stop")


def test_the_openai_client_gets_its_own_errors(sdk):
    with pytest.raises(openai.NotFoundError, match="The models are: default") as refused:
        sdk.chat.completions.create(model="gpt", messages=said(QUESTION))
    assert refused.value.code == "not_found"
    with pytest.raises(openai.AuthenticationError):
        sdk.with_options(api_key="wrong").models.list()


@pytest.mark.parametrize("stream", [False, True])
def test_a_rejection_is_a_plain_message_without_its_draft(shop, stream):
    with client_of(shop.open(ScriptedModel("Refunds take 777 days [1]."))) as client:
        reply = client.post(
            "/v1/chat/completions", json={"model": "default", "messages": said(QUESTION), "stream": stream}
        )
    assert ("No answer passed" in reply.text, "exactValueMismatch" in reply.text, "777 days" in reply.text) == (
        True,
        True,
        False,
    )


def test_a_chat_client_is_told_not_to_run_a_failed_turn_again(shop):
    with client_of(shop.open(ScriptedModel(LlmUnavailableError("Down.")))) as client:
        reply = client.post("/v1/chat/completions", json={"model": "default", "messages": said(QUESTION)})
    assert (reply.status_code, reply.headers["x-should-retry"], reply.json()["error"]["message"]) == (
        503,
        "false",
        "Down.",
    )


def test_a_chat_answer_loads_no_image_and_a_title_stays_text(site):
    site.index({"a.md": "# [Pay](http://a.test)\n\nThe logo is ![logo](http://a.test/x.png) in blue."})
    with client_of(site.open(skills={"brand": {"description": "x"}})) as client:
        reply = client.post("/v1/chat/completions", json={"model": "brand", "messages": said("What is the logo?")})
    text = reply.json()["choices"][0]["message"]["content"]
    assert ("blue" in text, "![" in text, "[Pay](" in text) == (True, False, False)


@pytest.mark.parametrize("over", ["http", "http, as older clients do", "stdio"])
def test_the_mcp_client_searches_asks_and_audits(running, over):
    async def run():
        async with httpx2.AsyncClient(headers=bearer(running.key), trust_env=False, timeout=120) as http:
            command = StdioServerParameters(
                command=str(Path(sys.executable).with_name("groundwell")), args=["mcp"], env=running.environment()
            )
            server = (
                command
                if over == "stdio"
                else streamable_http_client(f"{running.client.base_url}/mcp", http_client=http)
            )
            async with Client(server, mode="legacy" if "older" in over else "auto") as client:
                assert [each.name for each in (await client.list_tools()).tools] == ["search", "ask", "audit"]
                calls = {
                    "search": {"query": "refunds"},
                    "ask": {"question": QUESTION},
                    "audit": {"answer": "Refunds take 30 days.", "evidence": ["Refunds take 14 days."]},
                }
                refused = await client.call_tool("search", {"query": "x", "collection": "none"})
                assert (refused.is_error, "no collection" in refused.content[0].text) == (True, True)
                return [(await client.call_tool(*each)).structured_content for each in calls.items()]

    found, answer, audit = asyncio.run(run())
    assert (found["hits"][0]["document_id"], answer["answer"], audit["passed"]) == (
        "refunds.md",
        "Refunds are issued within 14 days. [1]",
        False,
    )


def test_metrics_count_requests_turns_and_steps(running, sdk):
    sdk.chat.completions.create(model="default", messages=said(QUESTION))
    text = running.client.get("/metrics", headers=bearer(running.key)).text
    for line in (
        'requests_total{method="POST",route="/v1/chat/completions",status="200"}',
        'turns_total{status="grounded"}',
        'step_seconds_count{step="audit"}',
    ):
        assert f"groundwell_{line}" in text


def test_each_example_in_the_openapi_document_is_taken(shop):
    key = key_for(shop.service, "a", user="ada", role="admin")
    with client_of(shop.service) as client:
        client.headers.update(key)
        paths = client.get("/openapi.json").json()["paths"]
        turn = client.post("/v1/ask", json={"question": QUESTION}).json()["turn_id"]
        bodies = {
            f"{method} {path}"
            for path, each in paths.items()
            for method in each
            if "application/json" in each[method].get("requestBody", {}).get("content", ())
        }
        assert bodies == EXAMPLES.keys()
        for route, example in EXAMPLES.items():
            method, path = route.split()
            name = {"tools": "knowledge_search", "steps": "plan"}.get(path.split("/")[2], "a")
            address = path.format(
                collection="default", document_id="a", approval_id="a", session_id="s", name=name, turn_id=turn
            )
            assert client.request(method, address, json=example).status_code in (
                (404,) if "approvals" in path else (200, 201, 204)
            ), route


def test_a_busy_server_says_so_logs_json_and_finishes_its_requests_before_it_stops(shop, loopback):
    go = threading.Event()
    loopback.pages["/"] = lambda _: go.wait(60) and {"ready": "soon"}
    settings = "[server]\nconcurrency = 1\nqueue = 0\ndrain_seconds = 0.5\naccess_log = true\n"
    settings += f'[sources.slow]\ndescription = "x"\npattern = "slow"\ntimeout = 60\nurl = "{loopback.url}"'
    shop.write({"a.toml": settings}, shop.root)
    with shop.serving(GROUNDWELL_CONFIG=str(shop.root / "a.toml")) as (client, server), ThreadPoolExecutor() as beside:
        waiting = beside.submit(client.post, "/v1/ask", json={"question": "slow"})
        eventually(lambda: loopback.requests)
        busy = client.post("/v1/search", json={"query": "x"})
        assert (busy.status_code, busy.json()["code"], busy.headers["Retry-After"]) == (503, "overloaded", "2")
        assert client.get("/healthz").is_success
        server.terminate()
        eventually(lambda: client.get("/readyz").json()["state"] == "stopping")
        time.sleep(0.8)
        go.set()
        assert (waiting.result().json()["answer"], server.wait(30)) == ("ready: soon [1]", 0)
        lines = [json.loads(each) for each in server.log.read_text().splitlines()]
    assert (
        lines[-1].items()
        >= {"route": "/v1/ask", "status": 200, "trace_id": waiting.result().json()["trace_id"]}.items()
    )


@pytest.mark.parametrize("markup", ["![a](//x.test/a)", '<input type="image" src=//x.test>', "<STYLE>@import 'a'"])
def test_no_markup_of_an_answer_loads_anything_in_a_chat_window(markup):
    answer = Answer.model_construct(turn_id="t", status="grounded", answer=f"A vector<int> {markup}", evidence=[])
    assert plain(answer, "?").text == f"A vector<int> {markup[0]}\u200b{markup[1:]}"
