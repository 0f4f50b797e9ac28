import re
import tomllib
from typing import get_args

import pytest
from pydantic import BaseModel

from app.settings import Settings, load_settings
from groundwell import Call, Principal
from groundwell.errors import InvalidInputError, NotFoundError, SettingsError
from tests.conftest import ADA, EXAMPLES, ScriptedModel, states

STATUS, RIGHT = "The status of order A-1003 is processing [3].", "Refunds are issued within 14 days [1]."
LOOK_UP = Call("order_status", {"order": "A-1003"})
SKILLS = {
    "billing": {
        "description": "Invoices",
        "rules": [r"\bINV-\d+"],
        "examples": ["How do I pay an invoice?", "Cancel the order"],
    },
    "delivery": {"description": "Parcels", "examples": ["Where is my parcel?", "Cancel this order"]},
    "payroll": {"description": "Pay", "readers": ["hr"], "rules": ["salary"]},
}


@pytest.mark.parametrize(
    ("question", "skill"),
    [
        ("Where is my parcel INV-7?", "billing"),
        ("Has my parcel arrived?", "delivery"),
        ("How can invoices be paid?", "billing"),
        ("Is the gym upstairs?", None),
        ("What is my salary?", None),
    ],
)
def test_rules_come_before_examples(shop, question, skill):
    assert shop.ask(question, principal=ADA, service=shop.open(skills=SKILLS)).skill == skill


@pytest.mark.parametrize(
    ("choice", "skill", "asks"),
    [
        (None, None, True),
        ({"skill": "billing", "confidence": 0.9}, "billing", False),
        ({"skill": "billing", "confidence": 0.3}, None, True),
        ({"skill": "payroll", "confidence": 1}, None, True),
    ],
)
def test_in_doubt_the_model_chooses_or_the_user_is_asked(shop, choice, skill, asks):
    model = choice and ScriptedModel("NO_ANSWER", Choice=choice)
    answer = shop.ask("Cancel my order", principal=ADA, service=shop.open(model, skills=SKILLS))
    assert (answer.skill, answer.status == "needs_clarification") == (skill, asks)
    assert not asks or answer.message == "Which do you mean: billing (Invoices); delivery (Parcels)?"


def test_a_skill_is_only_for_its_readers(shop):
    with pytest.raises(NotFoundError, match=r"skills are: billing, delivery\."):
        shop.ask("Pay?", principal=ADA, service=shop.open(skills=SKILLS), skill="payroll")


def test_a_skill_sets_the_instructions_and_collections(shop):
    shop.index({"a.md": "Refunds of fees take 3 days."}, shop.root / "more", collection="bank")
    model = ScriptedModel("NO_ANSWER")
    service = shop.open(
        model, skills={"both": {"description": "x", "instructions": "Be terse.", "collections": ["bank", "default"]}}
    )
    answer = shop.ask("How long do refunds take?", service=service, skill="both")
    assert [each.source for each in answer.evidence] == ["a.md", "refunds.md", "gym.md"]
    assert model.prompts[0][0].text.endswith("Be terse.")
    with pytest.raises(InvalidInputError, match="reads only"):
        shop.ask("How long do refunds take?", service=service, skill="both", collection="other")


def with_skill(shop, orders, model, question="Where is my parcel?", stream=False, llm=None, **skill):
    service = shop.open(model, sources=orders, skills={"s": {"description": "x"} | skill}, llm=llm or {})
    return shop.ask(question, service=service, skill="s", stream=stream)


@pytest.mark.parametrize("skill", [{"forbidden": ["order_status"]}, {"forbidden": ["data"]}, {"tools": ["knowledge"]}])
def test_a_forbidden_tool_is_neither_shown_nor_run(shop, orders, skill):
    answer = with_skill(
        shop, orders, model := ScriptedModel(LOOK_UP, RIGHT), "Where is A-1003?", strategy="react", **skill
    )
    assert states(answer) == [("order_status", "denied")]
    assert model.offers[0].tools
    assert "order_status" not in repr(model.offers)


@pytest.mark.parametrize(
    ("question", "answer"), [("Where is parcel A-1003?", STATUS), ("Who approves expenses?", None)]
)
def test_a_model_that_overlooks_a_source_is_shown_it_without_the_passages(shop, orders, question, answer):
    model, sources = (
        ScriptedModel("NO_ANSWER", LOOK_UP, STATUS),
        {"order_status": orders["order_status"] | {"pattern": None}},
    )
    assert with_skill(shop, sources, model, question).answer == answer
    assert [each.text for each in model.prompts[1]] == [question]


def test_a_misspelt_tool_in_a_skill_is_an_error(shop, orders):
    with pytest.raises(SettingsError, match="order_statsu"):
        with_skill(shop, orders, None, forbidden=["order_statsu"])


def test_a_required_read_runs_before_the_model_which_then_needs_no_tools(shop, orders):
    model = ScriptedModel("The status of order A-1003 is processing [1].")
    answer = with_skill(
        shop, orders, model, "Where is A-1003?", llm={"tools": False}, required=["order_status", "current_time"]
    )
    assert (answer.status, states(answer)) == ("grounded", [("order_status", "done"), ("current_time", "done")])
    assert [each.tools for each in model.offers] == [()]


@pytest.mark.parametrize("stream", [False, True])
def test_a_required_tool_that_is_not_called_is_forced(shop, orders, stream):
    answer = with_skill(
        shop, orders, model := ScriptedModel(RIGHT, LOOK_UP, STATUS), stream=stream, required=["order_status"]
    )
    assert answer.answer == STATUS
    assert (model.offers[1].forced, [each.name for each in model.offers[1].tools]) == (True, ["order_status"])


@pytest.mark.parametrize("replies", [(RIGHT,), ()])
def test_where_nobody_gives_a_required_argument_the_user_is_asked(shop, orders, replies):
    answer = with_skill(shop, orders, ScriptedModel(*replies) if replies else None, required=["order_status"])
    assert (answer.status, answer.message) == (
        "needs_clarification",
        "To answer this I need to know: order (The order's number, such as A-1001).",
    )


@pytest.mark.parametrize(("url", "is_barred"), [("https://llm.test/v1", True), ("http://localhost:1/v1", False)])
def test_private_results_can_be_barred_from_a_remote_model(shop, orders, url, is_barred):
    shop.service.remember("My order is for Timbuktu.", ADA)
    model, sources = ScriptedModel(LOOK_UP, "NO_ANSWER"), {"order_status": orders["order_status"] | {"required": False}}
    service = shop.open(model, sources=sources, llm={"base_url": url, "model": "m"}, tools={"private_to_remote": False})
    shop.ask("Where is my order A-1003?", principal=ADA, service=service, data={"pin": 7391})
    sent = repr(model.prompts + model.shaped_prompts)
    assert [each not in sent for each in ("processing", "Timbuktu", "7391")] == [is_barred] * 3


def test_each_channel_can_be_switched_off_alone(shop):
    for off, left in {
        "knowledge": {"data", "memory"},
        "data": {"knowledge", "memory"},
        "memory": {"data", "knowledge"},
    }.items():
        answer = shop.ask(
            "Refunds?", principal=Principal(user="u"), service=shop.open(**{off: {"enabled": False}}), data={"a": 1}
        )
        assert {each.channel for each in answer.tools} == left


def test_the_example_settings_load_and_name_every_setting(site, monkeypatch):
    monkeypatch.setenv("GROUNDWELL_CONFIG", str(file := EXAMPLES / "groundwell.toml"))
    monkeypatch.setenv("GROUNDWELL_ACTIONS__SET_LIGHT__HEADERS__AUTHORIZATION", "Bearer 7")
    assert load_settings().actions["set_light"].headers["authorization"].get_secret_value() == "Bearer 7"
    written = {name: value for name, value in tomllib.loads(file.read_text()).items() if name != "home"}
    assert {"order_status", "set_light", "disk_space", "find_ticket"} <= set(site.open(**written).catalogue.names)

    def names(kind):
        own = kind.model_fields if isinstance(kind, type) and issubclass(kind, BaseModel) else {}
        inner = [*get_args(kind), *(each.annotation for each in own.values())]
        return {*own, *(name for each in inner for name in names(each))}

    assert names(Settings) - set(re.findall(r"\w+(?= =|[.\]])", file.read_text())) == set()
