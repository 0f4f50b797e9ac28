import asyncio
import json

import pytest

from app.replay import desk
from app.replay.recording import Recording
from app.service import Service
from app.settings import Settings
from groundwell import Call
from groundwell.errors import ForbiddenError, LlmUnavailableError, PromptTooLongError
from tests.app.test_outcomes import turns
from tests.conftest import ADA, OPERATOR, ScriptedModel

QUESTION, RIGHT, WRONG = "How long do refunds take?", "Refunds take 14 days [1].", "Refunds take 30 days [1]."


def recorded(site):
    return asyncio.run(desk.recording_of(site.service, OPERATOR, turns(site)[0].id))


def replay(site, recording):
    return asyncio.run(desk.replay(site.service, recording))


def export(service, answer, *included):
    return asyncio.run(desk.export(service, OPERATOR, answer.turn_id, list(included)))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "replies", [(), (WRONG, RIGHT), (WRONG,), (PromptTooLongError("Long."), RIGHT), (Call("current_time"), RIGHT)]
)
def test_a_turn_replays_without_its_model_or_its_documents(shop, replies, stream):
    shop.index({"long.md": " ".join(f"Form {n} is long." for n in range(40))})
    shop.ask("Where is the gym?", session_id="s")
    answer = shop.ask(QUESTION, ScriptedModel(*replies) if replies else None, stream=stream, session_id="s")
    shop.index({"refunds.md": "Refunds take a year."})
    report = replay(shop, recorded(shop))
    assert (report.divergence, report.result, report.as_recorded, len(turns(shop))) == (None, answer, [], 2)


def test_the_judges_replies_and_the_settings_are_the_recorded_ones(shop):
    model = ScriptedModel(RIGHT, Rulings={"rulings": [{"fact": 1, "quote": "", "verdict": "unsupported"}]})
    shop.write({"instructions.jinja": "Be brief."}, shop.root / "prompts")
    answer = shop.ask(
        QUESTION, service=shop.open(model, audit={"mode": "llm"}, prompts={"folder": shop.root / "prompts"})
    )
    assert (answer.status, answer.audit.claims[0].decided_by) == ("rejected", "judge")
    assert replay(shop, recorded(shop)).model_dump(include={"diverged", "as_recorded"}) == {
        "diverged": False,
        "as_recorded": [],
    }


def test_a_failure_replays(shop):
    with pytest.raises(LlmUnavailableError):
        shop.ask(QUESTION, ScriptedModel(WRONG, LlmUnavailableError("Down.")))
    report = replay(shop, recorded(shop))
    assert (report.diverged, report.error.step) == (False, "draft.2")


def test_an_action_is_not_taken_again_in_a_replay_or_live(shop, loopback):
    loopback.pages["/"] = {"paid": True}
    actions = {"pay": {"description": "Pays", "url": loopback.url}}
    paused = shop.ask("Pay", service=(service := shop.open(actions=actions)), arguments={"pay": {}})
    assert replay(shop, recorded(shop)).result == paused
    answer = asyncio.run(service.decide(paused.approval.id, True, OPERATOR))
    live = asyncio.run(desk.replay_live(service, recorded(shop)))
    assert (replay(shop, recorded(shop)).result, live.diverged, len(loopback.requests), len(turns(shop))) == (
        answer,
        False,
        1,
        1,
    )


@pytest.mark.parametrize(
    ("old", "new", "step"),
    [
        ("Be sure", "Be certain", "draft.1"),
        ('"text":"Refunds take 30 days [1].","cut_off"', f'"text":"{RIGHT}","cut_off"', "audit.1"),
    ],
)
def test_the_first_divergence_is_shown(shop, old, new, step):
    shop.write({"instructions.jinja": "Be sure."}, shop.root / "prompts")
    shop.ask(QUESTION, service=shop.open(ScriptedModel(WRONG, RIGHT), prompts={"folder": shop.root / "prompts"}))
    report = replay(shop, Recording.model_validate_json(recorded(shop).model_dump_json().replace(old, new)))
    assert (report.diverged, report.divergence.step) == (True, step)


def test_live_asks_todays_index(shop):
    shop.ask(QUESTION)
    shop.index({"refunds.md": "Refunds are issued within 3 days."})
    assert (
        asyncio.run(desk.replay_live(shop.service, recorded(shop))).divergence.replayed
        == "Refunds are issued within 3 days."
    )


def test_a_masked_bundle_replays_in_an_empty_home(shop):
    shop.index(
        {"refunds.md": "Refunds are approved by kim.lee@shop.test. The portal's key is sk-abcDEF0123456789abcDEF."}
    )
    model = ScriptedModel("Refunds are approved by Bo [2].", "Refunds are approved by kim.lee@shop.test [2].")
    answer = shop.ask(
        "Does Kim.Lee@shop.test approve refunds?", model, data={"password": "hunter2", "phone": 4915112345678}
    )
    patterns = json.dumps([r"[\w.]+@[\w.]+\w", r"\b49\d{11}\b"])
    done = shop.run(
        "replay", answer.turn_id, "--export", "bundle.json", "--json", GROUNDWELL_REPLAY__PERSONAL_DATA=patterns
    )
    assert json.loads(done.stdout)["result"] == answer.model_dump(mode="json")
    bundle = (shop.root / "bundle.json").read_text().lower()
    assert not any(each in bundle for each in ("kim.lee", "sk-abcdef", "hunter2", "4915112345678"))
    report = json.loads(shop.run("replay", "bundle.json", "--json", GROUNDWELL_HOME=str(shop.root / "empty")).stdout)
    assert (report["diverged"], report["result"]["status"]) == (False, "grounded")
    assert report["result"]["answer"].removesuffix(" [2].") in report["result"]["evidence"][1]["text"]


def test_names_are_masked_too_and_a_short_secret_spoils_nothing(shop):
    service = shop.open(replay={"personal_data": [r"\w+@shop\.test"]})
    service.sessions.change(OPERATOR, "s", "attachments", "di@shop.test.txt", lambda _: "Hello.")
    answer = shop.ask(f"{QUESTION} token=3", session_id="s", data={"al@shop.test": 1, "credentials": {"pin": "abc"}})
    bundle = export(service, answer, "di@shop.test.txt")
    assert not any(each in bundle.model_dump_json() for each in ("@shop.test", '"abc"'))
    assert bundle.reply.answer == answer.answer == "Refunds are issued within 14 days. [3]"


def test_a_replay_fetches_no_model(shop):
    shop.ask(QUESTION, ScriptedModel(RIGHT))
    bare = Service(Settings(home=shop.root / "bare", models={"cache": shop.root / "empty"}))
    shop.ask(QUESTION)
    report = asyncio.run(desk.replay(bare, recorded(shop)))
    bare.close()
    assert (report.diverged, report.as_recorded, (shop.root / "empty").exists()) == (False, ["quote"], False)


def test_restricted_evidence_leaves_only_by_name(shop):
    shop.index({"pay.md": "---\nreaders: hr\n---\nThe bonus is 9,000 euros."})
    answer = shop.ask(QUESTION)
    with pytest.raises(ForbiddenError, match=r"--include: pay\.md\."):
        export(shop.service, answer)
    with pytest.raises(ForbiddenError):
        asyncio.run(desk.promote(shop.service, OPERATOR, answer.turn_id, ["gym.md"], [], None))
    assert "9,000" in export(shop.service, answer, "pay.md").model_dump_json()
    assert "9,000" not in export(shop.service, shop.ask(QUESTION, principal=ADA)).model_dump_json()


def test_a_bundles_templates_cannot_run_code(shop):
    shop.ask(QUESTION, ScriptedModel(RIGHT))
    recording = recorded(shop)
    recording.templates.own["instructions.jinja"] = "{{ cycler.__init__.__globals__.os.getcwd() }}"
    assert "unsafe" in replay(shop, recording).error.message
