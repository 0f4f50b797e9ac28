import asyncio
import json

import pytest

from app.replay import desk
from evals.regress import regress
from groundwell import Call
from groundwell.errors import InvalidInputError
from tests.conftest import OPERATOR, ScriptedModel

QUESTION = "How long do refunds take?"


def promote(site, answer, name, correction=None):
    case = asyncio.run(desk.promote(site.service, OPERATOR, answer.turn_id, [], ["policy"], correction))
    site.write({f"{name}.json": case.model_dump_json()}, site.root / "cases")


def run(site, service=None):
    return asyncio.run(
        regress(service or site.service, site.root / "cases", "default", "", False, lambda *_: None)
    ).dashboard


@pytest.mark.parametrize(
    ("reply", "worse"), [("Refunds take 14 days [1].", False), ("The gym is upstairs [2].", True), ("NO_ANSWER", True)]
)
def test_an_answer_is_compared_by_meaning(shop, reply, worse):
    promote(shop, shop.ask(QUESTION), "refunds")
    assert bool(run(shop, shop.open(ScriptedModel(reply))).worse) == worse


def test_calls_and_their_arguments_are_compared_and_the_trace_shows_what_changed(shop, orders):
    def service(*calls):
        return shop.open(ScriptedModel(*calls, "Refunds take 14 days [1]."), sources=orders, audit={"mode": "local"})

    promote(shop, shop.ask(QUESTION, service=service(Call("order_status", {"order": "A-1001"}))), "order")
    assert run(shop, service(Call("order_status", {"order": "A-1002"}))).worse[0].faults == [
        "It calls order_status with other arguments."
    ]
    assert "- execute_tool order_status" in run(shop, service()).worse[0].trace_changes


def test_a_case_that_is_known_to_fail_is_a_regression_only_once_it_has_passed(shop):
    promote(shop, shop.ask("Where is the sauna?"), "sauna", "The sauna is in the cellar.")
    boards = []
    for files in ({}, {"sauna.md": "The sauna is in the cellar."}, {"sauna.md": "The sauna is on the roof."}):
        shop.index(files)
        boards.append(run(shop))
    assert [(len(each.failing), len(each.worse)) for each in boards] == [(1, 0), (0, 0), (0, 1)]
    assert [each.passed for each in boards[-1].runs] == [0, 1, 0]


def test_personal_data_is_in_no_case_and_fails_none(shop):
    shop.index({"refunds.md": "Refunds are approved by kim@shop.test."})
    shop.service = shop.open(replay={"personal_data": [r"\w+@shop\.test"]})
    promote(shop, shop.ask("Who approves refunds?"), "who")
    promote(shop, shop.ask("What does kim@shop.test approve?"), "what")
    assert not any("kim" in each.read_text() for each in (shop.root / "cases").iterdir())
    assert (run(shop).worse, "who" in [each.name for each in run(shop).failing]) == ([], False)


def test_the_commands_promote_a_turn_and_fail_on_a_regression(shop):
    assert shop.run("promote", shop.ask(QUESTION).turn_id, "cases/refunds.json", "--tag", "<b>").returncode == 0
    shop.index({"refunds.md": "Refunds are issued within 30 days."})
    done = shop.run("eval", "regress", "cases", "--json")
    assert (done.returncode, json.loads(done.stdout)["tags"]) == (1, [{"name": "<b>", "passed": 0, "cases": 1}])
    page = (shop.root / "regression.html").read_text()
    assert all(each in page for each in ("within 14 days", "within 30 days", "&lt;b&gt;", "Slowest spans"))


def test_a_misspelt_case_is_refused_even_if_it_is_known_to_fail(shop):
    promote(shop, shop.ask(QUESTION), "refunds", "Refunds take 14 days.")
    case = (shop.root / "cases/refunds.json").read_text()
    shop.write({"Other.JSON": case.replace('"question"', '"qestion"')}, shop.root / "cases")
    with pytest.raises(InvalidInputError, match=r"Other\.JSON is no case"):
        run(shop)
