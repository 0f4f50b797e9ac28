import asyncio

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given
from hypothesis import strategies as st
from starlette.exceptions import HTTPException

from app.access import oidc
from app.access.rates import RateLimiter
from app.http import bodies
from app.http.admission import Admission
from app.http.options import HttpServerOptions
from app.http.server import listen
from groundwell.errors import InvalidInputError, OverloadedError, RateLimitedError
from tests.http.conftest import bearer, client_of, key_for

QUESTION = {"question": "How long do refunds take?"}


def test_a_key_is_stored_hashed_and_revoking_the_last_does_not_open_the_server(shop):
    with client_of(shop.service) as client:
        assert client.get("/v1/me", headers=bearer("anything")).json()["role"] == "admin"
        secret = shop.run("keys", "create", "app", "--groups", "hr,it").stdout.removesuffix("\n")
        assert client.get("/v1/me", headers=bearer(secret)).json() == {
            "tenant": "default",
            "user": None,
            "groups": ["hr", "it"],
            "role": "reader",
        }
        assert secret.encode() not in shop.stored_bytes()
        shop.service.keys.revoke("default", "app")
        for headers in (bearer(secret), {}):
            refused = client.get("/v1/me", headers=headers)
            assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert not shop.open().callers.is_open()


def test_only_a_server_with_a_key_takes_other_hosts(site):
    with pytest.raises(InvalidInputError, match="keys create"):
        listen("0.0.0.0", 0, is_open=site.service.callers.is_open())
    with client_of(site.service) as client:
        assert [client.get(each, headers={"Host": "rag.example"}).status_code for each in ("/", "/v1/me")] == [403, 403]
        key = key_for(site.service, "a") | {"Host": "rag.example"}
        assert [client.get(each, headers=key).status_code for each in ("/", "/v1/me")] == [200, 200]


def test_only_a_delegate_names_its_user_and_groups(site):
    service = site.open(access={"user_header": "X-OpenWebUI-User-Id"})
    named = {"X-OpenWebUI-User-Id": "zoë".encode(), "X-Groundwell-Groups": "hr, it"}
    with client_of(service) as client:
        delegate, plain = (
            client.get("/v1/me", headers=key_for(service, str(each), delegate=each, groups="all") | named).json()
            for each in (True, False)
        )
    assert (delegate["user"], delegate["groups"], plain["user"], plain["groups"]) == (
        "zoë",
        ["all", "hr", "it"],
        None,
        ["all"],
    )


def test_keys_without_a_user_share_no_history_and_have_no_memory(shop):
    one, other = key_for(shop.service, "one"), key_for(shop.service, "other")
    with client_of(shop.service) as client:
        client.post("/v1/ask", json=QUESTION, headers=one)
        assert [len(client.get("/v1/turns", headers=each).json()["turns"]) for each in (one, other)] == [1, 0]
        assert client.get("/v1/memory", headers=one).status_code == 403


def test_an_auditor_filters_turns_and_each_read_is_logged(shop):
    ada, auditor = key_for(shop.service, "a", user="ada"), key_for(shop.service, "b", user="au", role="auditor")
    with client_of(shop.service) as client:
        turn = client.post("/v1/ask", json=QUESTION | {"mode": "bm25"}, headers=ada).json()["turn_id"]
        client.put(f"/v1/turns/{turn}/feedback", json={"rating": "down"}, headers=ada)
        picks = {
            "user=ada": 1,
            "user=bo": 0,
            "document=refunds.md": 1,
            "document=gym.md": 0,
            "code=emptyAnswer": 0,
            "until=2020-01-01": 0,
        }
        assert {each: len(client.get(f"/v1/turns?{each}", headers=auditor).json()["turns"]) for each in picks} == picks
        assert {
            each: client.get(f"/v1/reports?{each}", headers=auditor).json()["summary"]["answers"] for each in picks
        } == picks
        assert client.get("/v1/turns?rating=down", headers=ada).json()["turns"][0]["feedback"]["rating"] == "down"
        log = client.get("/v1/access-log", headers=auditor).json()["accesses"]
    assert (len(log), log[-1]["user"], log[-1]["request"]) == (12, "au", "GET /v1/turns?user=ada")


def test_an_admin_runs_a_tool_only_as_the_broker_allows(site, loopback):
    loopback.pages["/"] = {"paid": True}
    actions = {
        name: {"description": "Pays", "url": loopback.url, "approvers": groups}
        for name, groups in (("pay", []), ("big", ["cfo"]))
    }
    with client_of(site.open(actions=actions)) as client:
        tries = [("pay", False), ("big", True), ("pay", True)]
        assert [client.post(f"/v1/tools/{name}", json={"approve": each}).status_code for name, each in tries] == [
            403,
            403,
            200,
        ]
    assert len(loopback.requests) == 1


def test_a_token_gives_its_user_groups_role_and_tenant(site, provider):
    mapped = {"tenant_claim": "https://a.test/org", "groups_claim": "realm.roles"}
    with client_of(site.open(access={"oidc": provider.settings | mapped})) as client:
        token = provider.token(**{"https://a.test/org": "acme", "realm": {"roles": ["authors", "hr"]}})
        assert client.get("/v1/me", headers=bearer(token)).json() == {
            "tenant": "acme",
            "user": "ada",
            "groups": ["authors", "hr"],
            "role": "editor",
        }
        assert [client.get("/v1/me", headers=each).status_code for each in (bearer(provider.token()), {})] == [401, 401]


@pytest.mark.parametrize(
    "fault",
    [
        {"exp": 1},
        {"exp": None},
        {"aud": "another"},
        {"iss": "https://another.test"},
        {"sub": None},
        {"groups": {"hr": True}},
        {"_claim_names": {"groups": "src1"}, "groups": None},
        {"key": ec.generate_private_key(ec.SECP256R1())},
        {"algorithm": "none"},
        {"algorithm": "HS256", "key": "s" * 32},
    ],
    ids=lambda fault: str(next(iter(fault))),
)
def test_a_faulty_token_is_refused(site, provider, fault):
    with client_of(site.open(access={"oidc": provider.settings})) as client:
        assert [
            client.get("/v1/me", headers=bearer(each)).status_code
            for each in (provider.token(), provider.token(**fault))
        ] == [200, 401]


def test_google_may_name_itself_without_a_scheme(provider):
    google = oidc.OidcOptions(
        issuer="https://accounts.google.com", audience="groundwell", jwks_url=f"{provider.url}/keys"
    )
    assert asyncio.run(oidc.Oidc(google).identify(provider.token(iss="accounts.google.com"))).user == "ada"


def test_a_new_signing_key_is_found_but_the_provider_is_not_asked_often(site, provider, monkeypatch):
    with client_of(site.open(access={"oidc": provider.settings})) as client:
        client.get("/v1/me", headers=bearer(provider.token()))
        provider.keys["second"] = ec.generate_private_key(ec.SECP256R1())
        assert [client.get("/v1/me", headers=bearer(provider.token("second"))).status_code for _ in range(3)] == [
            401
        ] * 3
        monkeypatch.setattr(oidc, "_ASKED_AT_MOST_EVERY", 0)
        assert client.get("/v1/me", headers=bearer(provider.token("second"))).status_code == 200
    assert [each.path for each in provider.requests].count("/keys") == 2


def test_each_key_has_its_own_rate(site):
    slow, other = key_for(site.service, "slow", rate=2), key_for(site.service, "other")
    with client_of(site.service) as client:
        *_, refused = replies = [client.get("/v1/me", headers=slow) for _ in range(3)]
        assert ([each.status_code for each in replies], refused.headers["Retry-After"]) == ([200, 200, 429], "30")
        assert client.get("/v1/me", headers=other).is_success


@given(st.integers(1, 20), st.lists(st.floats(0, 30), max_size=80))
def test_nobody_gets_more_than_a_burst_and_their_rate_and_waiting_as_told_works(rate, gaps):
    now = [0.0]
    rates = RateLimiter(lambda: now[0])
    for served, gap in enumerate(gaps, start=1):
        now[0] += gap
        try:
            rates.count("a", rate)
        except RateLimitedError as refusal:
            now[0] += refusal.retry_after
            rates.count("a", rate)
        assert served <= rate * (1 + now[0] / 60) + 1e-6


def test_the_queue_is_bounded_in_length_and_in_time():
    admission = Admission(HttpServerOptions(concurrency=1, queue=2, queue_seconds=0.15))

    async def work():
        async with admission.place():
            await asyncio.sleep(0.1)

    async def crowd():
        return await asyncio.gather(*(work() for _ in range(4)), return_exceptions=True)

    assert [isinstance(each, OverloadedError) for each in asyncio.run(crowd())] == [False, False, True, True]
    assert (admission.serving, admission.waiting) == (0, 0)


def test_a_restricted_text_stays_closed_when_its_document_is_replaced_and_cannot_be_guessed(site):
    at, secret = "/v1/collections/default/documents/pay", {"text": "The director's salary is 900 dollars."}
    with client_of(site.service) as client:
        client.headers.update(key_for(site.service, "ed", user="ed", role="editor"))
        client.put(at, json=secret)
        turn = client.post("/v1/ask", json={"question": "What is the director's salary?"}).json()["turn_id"]
        assert "900 dollars" in client.get(f"/v1/turns/{turn}").text
        statuses = [client.put(at, json=secret | {"readers": ["hr"]}).json()["status"] for _ in range(2)]
        assert statuses == ["updated", "updated"]
        client.put(at, json={"text": "Salaries are not published.", "public": True})
        assert "900 dollars" not in client.get(f"/v1/turns/{turn}").text


def test_a_delegate_that_names_nobody_can_ask_but_has_no_history(shop):
    with client_of(shop.service) as client:
        client.headers.update(key_for(shop.service, "backend", delegate=True))
        assert client.post("/v1/ask", json=QUESTION).json()["status"] == "grounded"
        refused = [client.get(each) for each in ("/v1/turns", "/v1/sessions", "/v1/reports")]
        refused.append(client.post("/v1/ask", json=QUESTION | {"session_id": "s"}))
        assert {(each.status_code, "X-Groundwell-User" in each.text) for each in refused} == {(403, True)}


def test_no_caller_makes_a_failing_provider_be_asked_often(site, provider):
    provider.pages.clear()
    with client_of(site.open(access={"oidc": provider.settings})) as client:
        assert [client.get("/v1/sign-in").json()["provider"] for _ in range(5)] == [None] * 5
    assert len(provider.requests) == 1


def test_a_body_that_trickles_loses_its_place(monkeypatch):
    async def drip():
        await asyncio.sleep(0.02)
        return {"body": b"x", "more_body": True}

    async def read():
        receive = bodies._counted(drip, 1000)
        for _ in range(100):
            await receive()

    monkeypatch.setattr(bodies, "_STALLED_AFTER", 0.2)
    with pytest.raises(HTTPException, match="408"):
        asyncio.run(read())
