"""Two replicas and two workers, while each kind of process is killed in turn."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import httpx
import pytest
from sqlalchemy import func, select, text

from app.access.keys import NewKey
from groundwell.storage.tables import chunks, documents, steps
from tests.conftest import Loopback, Site, eventually
from tests.http.conftest import bearer

pytestmark = pytest.mark.cluster

PROMPT = 8
"""Seconds, far more than a refusal takes and far less than any wait for a server that is gone."""
SETTINGS = """
[sources.slow]
description = "Slow"
url = "{url}/slow"
pattern = "slowly"
timeout = 100

[actions.pay]
description = "Pays"
url = "{url}/pay"
"""
QUESTION = {"question": "How long do refunds take?"}


@pytest.fixture(scope="module")
def tier(tmp_path_factory, models):
    with ExitStack() as stack:
        site = stack.enter_context(closing(Site(tmp_path_factory.mktemp("tier"), models)))
        outside, released = stack.enter_context(Loopback()), threading.Event()
        outside.pages = {"/slow": lambda _: released.wait(100) and {}, "/pay": {"paid": True}}
        (config := site.root / "groundwell.toml").write_text(SETTINGS.format(url=outside.url))
        site.index({"refunds.md": "# Refunds\n\nRefunds are issued within 14 days."})
        key = bearer(site.service.keys.create("default", NewKey(name="ada", user="ada", role="admin", rate=10**6)))

        def replica():
            # Each has a home of its own, as on a machine of its own.
            own = {"GROUNDWELL_HOME": str(tmp_path_factory.mktemp("home")), "GROUNDWELL_CONFIG": str(config)}
            client, client.process = stack.enter_context(site.serving(**own))
            client.headers.update(key)
            return client

        workers = [stack.enter_context(site.working()) for _ in range(2)]
        running = SimpleNamespace(
            site=site, outside=outside, workers=workers, a=replica(), b=replica(), replica=replica
        )
        running.worker = lambda: stack.enter_context(site.working())
        yield running
        released.set()


def scalar(tier, query):
    with tier.site.service.database.read() as connection:
        return connection.scalar(query)


def found(client, query, mode="bm25", **more):
    reply = client.post("/v1/search", json={"query": query, "mode": mode, "diversify": False} | more)
    return [hit["document_id"] for hit in reply.json()["hits"]] if reply.is_success else []


def upload(client, collection, count):
    files = [("files", (f"{at}.md", f"Note n{at} of {collection} is on apples.")) for at in range(count)]
    return client.post(f"/v1/collections/{collection}/documents", files=files).raise_for_status().headers["Location"]


def assert_indexed_once(tier, location, collection, count):
    job = eventually(lambda: (job := tier.b.get(location).json()).get("state") in ("done", "failed") and job)
    assert (job["state"], job["report"]["added"], job["report"]["updated"] + job["report"]["unchanged"]) == (
        "done",
        count,
        0,
    )
    held = tier.b.get(f"/v1/collections/{collection}/documents?limit=1000").json()["documents"]
    assert (len(held), {(each["version"], each["chunks"]) for each in held}) == (count, {(1, 1)})
    assert tier.b.get(f"/v1/collections/{collection}").json()["unembedded"] == 0
    for at in range(0, count, 97):
        assert found(tier.b, f"n{at}", collection=collection) == [f"{at}.md"]
    assert len(set(found(tier.b, "apples", "embedding", collection=collection, limit=100))) == 100


def slow_turn(tier, client, pool, trace_id, **more):
    before, parent = len(tier.outside.requests), {"traceparent": f"00-{trace_id}-{'1' * 16}-01"}
    reply = pool.submit(client.post, "/v1/ask", json={"question": "Tell me slowly"} | more, headers=parent)
    eventually(lambda: len(tier.outside.requests) > before)
    return reply


def test_a_session_an_approval_and_a_revocation_hold_on_the_other_replica(tier):
    with ThreadPoolExecutor(8) as pool:
        asking = [
            pool.submit(each.post, "/v1/ask", json=QUESTION | {"session_id": "s"}) for each in [tier.a, tier.b] * 4
        ]
    assert {each.result().json()["status"] for each in asking} == {"grounded"}
    assert len(tier.b.get("/v1/sessions/s").json()["messages"]) == 16

    waiting = tier.a.post("/v1/ask", json={"question": "Pay", "arguments": {"pay": {}}}).json()["approval"]["id"]
    with ThreadPoolExecutor(2) as pool:
        decided = [
            pool.submit(each.post, f"/v1/approvals/{waiting}", json={"approve": True}) for each in (tier.a, tier.b)
        ]
    assert sorted(each.result().status_code for each in decided) == [200, 409]
    assert [each.path for each in tier.outside.requests].count("/pay") == 1

    other = bearer(tier.site.service.keys.create("default", NewKey(name="other")))
    key_id = next(each["id"] for each in tier.a.get("/v1/keys").json()["keys"] if each["name"] == "other")
    assert tier.b.get("/v1/me", headers=other).status_code == 200
    tier.a.delete(f"/v1/keys/{key_id}")
    assert tier.b.get("/v1/me", headers=other).status_code == 401


def test_a_cancel_or_an_erasure_stops_a_turn_on_the_other_replica(tier):
    with ThreadPoolExecutor(1) as pool:
        reply = slow_turn(tier, tier.a, pool, "a" * 32)
        assert tier.b.post(f"/v1/traces/{'a' * 32}/cancel").is_success
        assert reply.result(PROMPT).json()["code"] == "stopped"
        reply = slow_turn(tier, tier.a, pool, "b" * 32, session_id="erased", question="Tell me of zebras slowly")
        assert tier.b.delete("/v1/sessions/erased").is_success
        assert reply.result(PROMPT).json()["code"] == "stopped"
    assert b"zebras" not in tier.site.stored_bytes()


def test_a_killed_workers_steps_are_taken_over(tier):
    location = upload(tier.a, "killed", 1000)
    busy = text("SELECT count(*) FROM procrastinate_jobs WHERE status = 'doing'")
    for stage, victim in zip(("read", "embed"), list(tier.workers), strict=True):
        eventually(
            lambda stage=stage: (
                scalar(tier, select(func.count()).where(steps.c.kind == stage)) > 1 and scalar(tier, busy) == 2
            )
        )
        victim.kill()
        tier.workers.append(tier.worker())
    assert_indexed_once(tier, location, "killed", 1000)


def test_uploads_to_one_collection_hold_in_their_order(tier):
    first = upload(tier.a, "ordered", 300)
    second = tier.b.post("/v1/collections/ordered/documents", files=[("files", ("299.md", "Pears."))]).headers[
        "Location"
    ]
    eventually(lambda: {tier.a.get(each).json()["state"] for each in (first, second)} == {"done"})
    assert found(tier.a, "pears", collection="ordered") == ["299.md"]


def test_workers_help_to_embed_a_folder(tier):
    rows = [{"id": at, "text": f"Row {at} is on pears."} for at in range(1100)]
    assert tier.site.index({"rows.jsonl": rows}, tier.site.root / "rows", collection="rows").added == 1100
    assert tier.a.get("/v1/collections/rows").json()["unembedded"] == 0
    eventually(lambda: not scalar(tier, select(func.count()).select_from(steps)))


def test_a_replica_that_is_killed_mid_turn_leaves_its_session_as_it_was(tier):
    tier.a.post("/v1/ask", json=QUESTION | {"session_id": "cut"})
    with ThreadPoolExecutor(1) as pool:
        reply = slow_turn(tier, tier.a, pool, "c" * 32, session_id="cut")
        tier.a.process.kill()
        assert isinstance(reply.exception(PROMPT), httpx.TransportError)
    assert tier.b.post("/v1/ask", json=QUESTION | {"session_id": "cut"}).json()["status"] == "grounded"
    assert [each["content"] for each in tier.b.get("/v1/sessions/cut").json()["messages"][::2]] == [
        QUESTION["question"]
    ] * 2
    tier.a = tier.replica()


def test_postgresql_crashes_under_writes_and_a_job(tier, servers):
    acknowledged, replies, ending = [], [], threading.Event()

    def write():
        while not ending.is_set():
            reply = tier.b.put(
                f"/v1/collections/crash/documents/{len(replies)}", json={"text": f"Word w{len(replies)}."}
            )
            acknowledged.extend([len(replies)] * reply.is_success)
            replies.append(reply)

    with ThreadPoolExecutor(1) as pool:
        writing, location = pool.submit(write), upload(tier.a, "during", 600)
        eventually(lambda: len(acknowledged) > 2 and tier.a.get(location).json()["done"])
        servers.postgres.crash()
        try:
            refused = [tier.a.post("/v1/search", json={"query": "refunds"}), tier.a.post("/v1/ask", json=QUESTION)]
            assert tier.a.get("/healthz").is_success
            time.sleep(2)
        finally:
            servers.postgres.start()
            before = len(acknowledged)
            eventually(lambda: len(acknowledged) > before + 2 or writing.done())
            ending.set()
    assert {(each.status_code, each.elapsed.total_seconds() < PROMPT) for each in refused} == {(503, True)}
    assert {each.status_code for each in replies} == {201, 503}
    assert all(found(tier.a, f"w{at}", collection="crash") == [str(at)] for at in acknowledged)
    assert_indexed_once(tier, location, "during", 600)
    assert scalar(tier, select(func.count()).select_from(chunks)) == scalar(
        tier, select(func.count()).select_from(documents)
    )
    with ThreadPoolExecutor(1) as pool:
        slow_turn(tier, tier.a, pool, "d" * 32)
        assert tier.b.post(f"/v1/traces/{'d' * 32}/cancel").is_success


def test_a_lost_keyword_index_is_built_again(tier, servers):
    servers.opensearch.call("DELETE", f"/{tier.site.cluster['index_prefix']}-*")
    eventually(
        lambda: found(tier.a, "refunds") == ["refunds.md"] and found(tier.a, "n7", collection="killed") == ["7.md"]
    )


def test_one_search_node_is_not_missed_and_without_both_replies_say_that_they_are_degraded(tier, servers):
    def put(name):
        return tier.a.put(f"/v1/collections/default/documents/{name}", json={"text": f"Parking for {name} is free."})

    servers.opensearch.wait_until_whole()
    try:
        servers.opensearch.kill(1)
        assert [found(each, "refunds") for each in (tier.a, tier.b) * 2] == [["refunds.md"]] * 4
        eventually(lambda: put("cars").is_success)
        assert found(tier.b, "cars") == ["cars"]
        servers.opensearch.kill(0)
        replies = [
            tier.b.post("/v1/search", json={"query": "refunds", "mode": each}) for each in ("bm25", "hybridEmbedding")
        ]
        replies += [tier.b.post("/v1/ask", json=QUESTION), put("bikes")]
        assert [each.status_code for each in replies] == [503, 200, 200, 503]
        assert max(each.elapsed.total_seconds() for each in replies) < PROMPT
        assert [each.json()["notice"].startswith("Degraded") for each in replies[1:3]] == [True, True]
        assert "14 days" in replies[2].json()["answer"]
    finally:
        for node in (0, 1):
            servers.opensearch.kill(node)
            servers.opensearch.start(node)
        servers.opensearch.wait_until_whole()
    eventually(lambda: sorted(found(tier.b, "parking")) == ["bikes", "cars"])
