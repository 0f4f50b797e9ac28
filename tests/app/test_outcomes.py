"""Outcomes, cancelling and traces."""

import asyncio
import gzip
import json
import logging
import time

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from app.archive import list_turns, read_trace
from app.cli.output import log_to_stderr
from app.replies import Answer, Failure
from app.requests import AskRequest, TurnQuery
from app.turn.machine import Machine
from app.turn.outcome import Ended
from groundwell import Call, Principal
from groundwell.errors import ConflictError, LlmUnavailableError, NotFoundError, StoppedError
from groundwell.pool import Pool
from groundwell.tracing import Trace
from inference.chat import Reply
from tests.conftest import ADA, OPERATOR, ScriptedModel, eventually

QUESTION, RIGHT = "How long do refunds take?", "Refunds are issued within 14 days [1]."
REPLY = Answer(turn_id="t", trace_id="t", status="abstained")
ERROR = Failure(code="x", message="", actor="code", step="plan")


def turns(site):
    with site.service.database.read() as connection:
        return list_turns(connection, OPERATOR, TurnQuery()).turns


def spans(site):
    with site.service.database.read() as connection:
        return read_trace(connection, OPERATOR, turns(site)[0].trace_id).spans


@pytest.mark.parametrize(
    ("outcome", "reply", "error"),
    [
        ("committed", None, None),
        ("committed", REPLY, ERROR),
        ("interrupted", REPLY, ERROR),
        ("suspended", REPLY, None),
        ("stopped", REPLY, None),
        ("failed", None, None),
        ("failed", REPLY, ERROR),
    ],
)
def test_a_record_that_breaks_its_outcome_raises(outcome, reply, error):
    with pytest.raises(ValueError, match=outcome):
        Ended(outcome, reply, error, [])


def test_a_turn_cannot_skip_a_state():
    (machine := Machine()).enter("open")
    with pytest.raises(RuntimeError, match="from open to draft"):
        machine.enter("draft.1")


def test_each_step_and_call_is_a_span_without_content(shop):
    shop.ask(QUESTION, ScriptedModel(Reply(RIGHT, tokens=(120, 9))), rewrite=False)
    found = {each.name: each for each in spans(shop)}
    assert {name: each.actor for name, each in found.items()} == {
        "invoke_agent groundwell": "code", "open": "code", "recall": "code", "plan": "code",
        "execute_tool knowledge_search": "tool", "draft": "model", "chat": "model", "audit": "code",
    }  # fmt: skip
    assert (found["chat"].parent_id, found["chat"].attributes["gen_ai.usage.input_tokens"]) == (
        found["draft"].span_id,
        120,
    )
    assert "efunds" not in repr(found)


def test_content_is_redacted_and_capped(shop):
    shop.ask(f"{QUESTION} Bearer abc123.def456 {'word ' * 400}", service=shop.open(traces={"content": True}))
    question = spans(shop)[0].attributes["groundwell.question"]
    assert (question.startswith(f"{QUESTION} Bearer [redacted] word"), len(question)) == (True, 1200)


def test_logs_are_redacted_too(capsys):
    log_to_stderr()
    try:
        raise KeyError("sk-abcDEF0123456789abcDEF in /home/ada/x")
    except KeyError:
        logging.getLogger("groundwell.test").exception("Failed")
    assert "".join(capsys.readouterr().err.rpartition(": ")[1:]) == ": '[redacted] in [redacted]'\n"


def test_only_the_span_that_ended_the_turn_is_the_source(shop, orders):
    down = {"order_status": orders["order_status"] | {"url": "sqlite:///missing.db", "required": False}}
    with pytest.raises(LlmUnavailableError):
        shop.ask("Is A-1001 refunded?", service=shop.open(ScriptedModel(LlmUnavailableError("Down.")), sources=down))
    failed = {each.name: each.is_source for each in spans(shop) if each.error}
    assert failed == {
        "invoke_agent groundwell": False,
        "execute_tool order_status": False,
        "draft": False,
        "chat": True,
    }
    assert (turns(shop)[0].outcome, turns(shop)[0].error.actor, turns(shop)[0].error.step) == (
        "failed",
        "model",
        "draft.1",
    )
    shop.ask("Is A-1001 refunded?", service=shop.open(sources=down))
    assert [each.name for each in spans(shop) if each.is_source] == ["execute_tool order_status"]


def test_an_otlp_receiver_gets_the_spans(shop, loopback):
    loopback.pages["/v1/traces"] = (200, b"", {"Content-Type": "application/x-protobuf"})
    service = shop.open(ScriptedModel(RIGHT), traces={"otlp_url": loopback.url})
    answer = shop.ask(QUESTION, service=service)
    service.tracing.close()
    (request,) = loopback.requests
    body = gzip.decompress(request.body) if request.headers["Content-Encoding"] else request.body
    (resource,) = ExportTraceServiceRequest.FromString(body).resource_spans
    sent = resource.scope_spans[0].spans
    assert {(each.trace_id.hex(), each.span_id.hex()) for each in sent} == {
        (answer.trace_id, each.span_id) for each in spans(shop)
    }
    assert b"efunds" not in body


class Stalling(ScriptedModel):
    def __init__(self):
        super().__init__()
        self.asked, self.stopped = asyncio.Event(), False

    async def reply(self, messages, shape=None, offer=None):
        self.asked.set()
        try:
            await asyncio.sleep(60)
        finally:
            self.stopped = True


def test_a_cancel_stops_the_model_and_keeps_the_turn_out_of_its_session(shop):
    async def run():
        service, trace = shop.open(model := Stalling()), Trace()
        turn = asyncio.create_task(
            service.ask(AskRequest(question=QUESTION, session_id="s", rewrite=False), ADA, trace)
        )
        await model.asked.wait()
        with pytest.raises(NotFoundError):
            await service.conductor.cancel(Principal(user="bo"), trace.trace_id)
        await service.conductor.cancel(ADA, trace.trace_id)
        assert model.stopped
        with pytest.raises(StoppedError):
            await turn
        with pytest.raises(ConflictError):
            await service.conductor.cancel(ADA, trace.trace_id)

    asyncio.run(run())
    assert [each.outcome for each in turns(shop)] == ["stopped"]
    assert shop.service.sessions.recall(ADA, "s", None, "", True).exchanges == []


def test_a_cancel_stops_a_query_and_a_model_that_are_under_way(shop, orders, models):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    service = shop.open(
        sources={"s": {"description": "x", "url": orders["my_orders"]["url"], "sql": endless, "timeout": 600}}
    )
    (source,), pool = (each for each in service.catalogue.tools if each.declaration.name == "s"), Pool()
    encoder = models.encoder(models.english.encoder)
    for work in (source.check(), pool.run(lambda: encoder.embed_passages(["many words " * 100] * 2000))):
        with pytest.raises(TimeoutError):
            asyncio.run(asyncio.wait_for(work, 1))

    def is_idle():
        before = time.process_time()
        time.sleep(0.1)
        return time.process_time() - before < 0.02

    assert any(is_idle() for _ in range(30))
    pool.close()


def test_a_cancelled_approval_cannot_be_taken_up(shop, loopback):
    service = shop.open(
        ScriptedModel(Call("pay"), RIGHT), actions={"pay": {"description": "Pays", "url": loopback.url}}
    )
    paused = shop.ask("Pay", principal=ADA, service=service)
    asyncio.run(service.conductor.cancel(ADA, paused.trace_id))
    with pytest.raises(ConflictError):
        asyncio.run(service.decide(paused.approval.id, True, ADA))
    assert (turns(shop)[0].outcome, loopback.requests) == ("stopped", [])


def test_a_turn_that_finishes_after_another_process_deleted_its_session_does_not_bring_it_back(shop):
    class Deleting(ScriptedModel):
        async def reply(self, messages, shape=None, offer=None):
            shop.service.eraser.session(ADA, "s")
            return Reply(RIGHT)

    with pytest.raises(StoppedError):
        shop.ask(
            QUESTION,
            service=shop.open(Deleting(), audit={"mode": "local"}),
            principal=ADA,
            session_id="s",
            rewrite=False,
        )
    assert [(each.outcome, each.question) for each in turns(shop)] == [("stopped", None)]


def test_over_http_a_client_that_leaves_or_cancels_stops_its_turn(shop, loopback):
    loopback.pages["/slow"] = lambda _: time.sleep(30) or {}
    shop.write(
        {"a.toml": f'[sources.slow]\ndescription = "x"\npattern = "slow"\ntimeout = 60\nurl = "{loopback.url}/slow"'},
        shop.root,
    )
    settings, trace_id = {"GROUNDWELL_CONFIG": str(shop.root / "a.toml")}, "ab" * 16
    with shop.serving(**settings) as (client, _):
        with pytest.raises(httpx.ReadTimeout):
            client.post(
                "/v1/ask",
                json={"question": "slow"},
                timeout=0.5,
                headers={"traceparent": f"00-{trace_id}-{'1' * 16}-01"},
            )
        trace = eventually(lambda: (found := client.get(f"/v1/traces/{trace_id}")).is_success and found.json())
        assert (trace["schema"], trace["spans"][0]["parent_id"]) == ("groundwell.trace.v1", "1" * 16)
        with client.stream("POST", "/v1/ask", json={"question": "slow", "stream": True}) as events:
            assert client.post(f"/v1/traces/{events.headers['x-trace-id']}/cancel").status_code == 204
            assert b'"code":"stopped"' in events.read()
        assert [each["outcome"] for each in client.get("/v1/turns?limit=5").json()["turns"]] == ["stopped"] * 2
        assert client.put("/v1/sessions/s/attachments/a.md", content=b"Setup takes 9 days.").is_success
        assert client.patch("/v1/sessions/s/state", json={"step": 2}).is_success
        assert (
            "9 days"
            in client.post("/v1/ask", json={"question": "How long does setup take?", "session_id": "s"}).json()[
                "answer"
            ]
        )
        assert client.get("/v1/sessions/s").json().items() >= {"state": {"step": 2}, "attachments": ["a.md"]}.items()
        assert [client.delete("/v1/sessions/s").status_code for _ in range(2)] == [204, 404]
        assert client.get("/readyz").json()["state"] == "ready"
        checkup = json.loads(shop.run("doctor", "--json").stdout)
        assert (checkup["state"], checkup["checks"][-1]["detail"][:5]) == ("ready", "ready")
