import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from groundwell import Call, Principal
from groundwell.errors import ConflictError, ForbiddenError, LlmUnavailableError, NotFoundError
from tests.conftest import ADA, ScriptedModel, eventually

DIM, DONE = Call("dim", {"room": "lobby", "percent": 40}), "The lobby is at 40 percent [3]."
KEEPER = Principal(user="kim", groups=frozenset({"facilities"}))


@pytest.fixture
def lights(shop, loopback):
    loopback.pages["/rooms/lobby"] = lambda request: {"room": "lobby", "percent": json.loads(request.body)["percent"]}
    parameters = {"room": {}, "percent": {"type": "integer"}, "by": {"caller": "user"}}
    action = {"description": "Dim a room", "url": f"{loopback.url}/rooms/{{room}}", "parameters": parameters}

    def start(*replies, hours=1, **options):
        return shop.open(ScriptedModel(*replies), actions={"dim": action | options}, tools={"approval_hours": hours})

    return start


def waiting(shop, service, **request):
    answer = shop.ask("Dim the lobby", principal=ADA, service=service, **request)
    assert (answer.status, answer.answer, answer.approval.arguments) == ("needs_approval", None, DIM.arguments)
    return answer


def decide(service, answer, approved=True, principal=ADA):
    return asyncio.run(service.decide(answer.approval.id, approved, principal))


@pytest.mark.parametrize("stream", [False, True])
def test_approving_resumes_the_turn_after_a_restart(shop, lights, loopback, stream):
    paused = waiting(shop, lights(DIM), stream=stream)
    assert loopback.requests == []
    answer = decide(lights(DONE), paused)
    assert (answer.turn_id, answer.answer, answer.attempts) == (paused.turn_id, DONE, 1)
    assert [(each.method, json.loads(each.body)) for each in loopback.requests] == [
        ("POST", {"percent": 40, "by": "ada"})
    ]


def test_of_many_who_approve_at_once_one_runs_the_call(shop, lights, loopback):
    paused = waiting(shop, lights(DIM))

    async def race():
        deciding = (lights(DONE).decide(paused.approval.id, True, ADA) for _ in range(6))
        return await asyncio.gather(*deciding, return_exceptions=True)

    assert sorted(type(each).__name__ for each in asyncio.run(race())) == ["Answer"] + ["ConflictError"] * 5
    assert len(loopback.requests) == 1


def test_declining_runs_nothing_and_says_so(shop, lights, loopback):
    answer = decide(lights(DIM, "The lobby is dimmed [1]."), waiting(shop, lights(DIM)), approved=False)
    assert (answer.status, answer.message, loopback.requests) == (
        "acknowledged",
        "dim was not approved, and has not been run.",
        [],
    )


def test_a_deed_is_reported_even_if_no_draft_passes(shop, lights):
    answer = decide(lights("The lobby is at 90 percent [3]."), waiting(shop, lights(DIM)))
    assert (answer.status, answer.message) == ("acknowledged", "dim has been run.")


def test_a_turn_that_fails_after_its_call_can_be_finished_without_calling_again(shop, lights, loopback):
    paused = waiting(shop, lights(DIM))
    with pytest.raises(LlmUnavailableError):
        decide(lights(LlmUnavailableError("Down.")), paused)
    with pytest.raises(ConflictError):
        decide(lights(DONE), paused, approved=False)
    assert (decide(lights(DONE), paused).answer, len(loopback.requests)) == (DONE, 1)


def test_only_whom_the_tool_names_may_approve_and_only_the_asker_gets_the_reply(shop, lights):
    paused = waiting(shop, service := lights(DIM, DONE, approvers=["facilities"]))
    for stranger in (Principal(user="bo"), Principal("other", "kim", KEEPER.groups)):
        assert service.approvals.pending(stranger) == []
        with pytest.raises(NotFoundError):
            decide(service, paused, principal=stranger)
    with pytest.raises(ForbiddenError):
        decide(service, paused)
    assert [(each.approval, each.result) for each in service.approvals.pending(KEEPER)] == [(paused.approval, None)]
    reply = decide(service, paused, principal=KEEPER)
    assert (reply.status, reply.evidence) == ("acknowledged", [])
    record = service.approvals.get(ADA, paused.approval.id)
    assert (record.state, record.decided_by, record.result.answer) == ("finished", "user:kim", DONE)


def test_an_approval_expires(shop, lights, loopback):
    paused = waiting(shop, service := lights(DIM, hours=1e-9))
    with pytest.raises(ConflictError, match="expired"):
        decide(service, paused)
    assert (service.approvals.pending(ADA), loopback.requests) == ([], [])


@pytest.mark.parametrize("change", [{"approvers": ["facilities"]}, {"method": "GET"}])
def test_a_tool_that_has_changed_since_is_not_run(shop, lights, loopback, change):
    answer = decide(lights("NO_ANSWER", **change), waiting(shop, lights(DIM)))
    assert ("changed or removed" in answer.message, loopback.requests) == (True, [])


def test_a_turn_is_not_taken_up_without_its_model_or_by_one_that_is_barred(shop, lights):
    paused, remote = waiting(shop, lights(DIM)), {"model": "m", "remote": True}
    for service in (shop.service, shop.open(ScriptedModel(DONE), llm=remote, tools={"private_to_remote": False})):
        with pytest.raises(ConflictError, match="LLM has since"):
            decide(service, paused)


def test_evidence_that_was_restricted_since_reaches_no_prompt(shop, lights):
    paused = waiting(shop, service := lights(DIM, approvers=["facilities"]))
    shop.index(options={"readers": ["hr"]})
    with pytest.raises(ConflictError, match="restricted"):
        decide(service, paused, principal=KEEPER)


def test_over_http_a_call_that_was_started_when_the_server_died_never_runs_again(shop, loopback):
    loopback.pages["/open"] = lambda _: time.sleep(5) or {}
    shop.write({"settings.toml": f'[actions.door]\ndescription = "Opens"\nurl = "{loopback.url}/open"'}, shop.root)
    settings = {"GROUNDWELL_CONFIG": str(shop.root / "settings.toml")}
    key = {"Authorization": f"Bearer {shop.run('keys', 'create', 'a', '--user', 'ada').stdout.strip()}"}
    with shop.serving(**settings) as (client, server):
        assert client.get("/v1/tools").status_code == 401
        client.headers.update(key)
        assert {each["name"]: each["verdict"] for each in client.get("/v1/tools").json()["tools"]}["door"] == "approval"
        memory = client.post("/v1/memory", json={"text": "I like tea."}).json()
        assert client.get("/v1/memory", params={"query": "drinks"}).json() == {"memories": [memory]}
        assert [client.delete(f"/v1/memory/{memory['id']}").status_code for _ in range(2)] == [204, 404]
        paused = client.post("/v1/ask", json={"question": "Open the door", "arguments": {"door": {}}}).json()
        (listed,) = client.get("/v1/approvals").json()["approvals"]
        assert listed["approval"] == paused["approval"]
        with ThreadPoolExecutor() as beside:
            beside.submit(client.post, f"/v1/approvals/{listed['id']}", json={"approve": True})
            eventually(lambda: loopback.requests)
            server.kill()
    done = shop.run("approve", listed["id"], **settings)
    assert (done.returncode, "may have run" in done.stderr, len(loopback.requests)) == (2, True, 1)
