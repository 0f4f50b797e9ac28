import asyncio
import sys
import time
from dataclasses import replace

import pytest

from app.doctor import examine
from app.tools.policy import Exposure, ruling
from app.tools.running import misfit
from groundwell import Call, Declaration, Evidence, Result, Tool, takes
from groundwell.errors import SettingsError, SourceUnavailableError
from inference.chat import Reply
from tests.conftest import OPERATOR, ScriptedModel, states

RIGHT = "Refunds are issued within 14 days [1]."


class Probe(Tool):
    """Takes the seconds that it is given, and notes when it begins and ends."""

    def __init__(self, name, log, fault=None, evidence=(), **declared):
        parameters = takes(seconds={"type": "number", "default": 0})
        self.declaration = Declaration(
            name=name, description=name, parameters=parameters, **{"effect": "readOnly"} | declared
        )
        self.log, self.fault, self.evidence = log, fault, list(evidence)

    async def run(self, arguments, inquiry):
        self.log.append(f"+{self.declaration.name}")
        await asyncio.sleep(arguments.get("seconds", 0))
        self.log.append(f"-{self.declaration.name}")
        if self.fault:
            raise self.fault
        return Result(self.evidence)


def ask(shop, tools, *replies, **request):
    service = shop.open(model := ScriptedModel(*replies))
    service.catalogue.tools += tools
    return shop.ask("How long do refunds take?", service=service, **request), model


@pytest.mark.parametrize(
    ("trust", "verdicts"),
    [
        ("localTrusted", "run run approval deny"),
        ("hostTrusted", "run run approval approval"),
        ("externalUntrusted", "run approval deny deny"),
    ],
)
def test_the_brokers_table(trust, verdicts):
    effects = ("readOnly", "idempotent", "mutating", "externalAction")
    tools = [Declaration(name="t", description="", trust=trust, effect=effect) for effect in effects]
    assert [ruling(each).verdict for each in tools] == verdicts.split()
    assert [ruling(replace(each, risk="high")).verdict for each in tools] == verdicts.replace("run", "approval").split()


@pytest.mark.parametrize(
    ("value", "verdict"),
    [("Belem tower", "run"), (["Belem", "tall"], "run"), ("14 days", "approval"), (list("hotel"), "approval")],
)
def test_only_the_users_own_words_go_out_unasked(value, verdict):
    tool = Declaration(name="t", description="", trust="externalUntrusted", effect="readOnly", network=True)
    assert (
        ruling(tool, Call("t", {"q": value}), Exposure("How tall is the Belem Tower?", frozenset())).verdict == verdict
    )


def test_a_faulty_schema_refuses_the_call():
    tool = Declaration(name="t", description="", parameters=takes(q={"pattern": r"\p{L}"}))
    assert "faulty" in misfit(tool, Call("t", {"q": "a"}))


def test_a_plain_question_is_one_request_with_no_tools(shop):
    answer, model = ask(shop, [], RIGHT)
    assert (answer.status, [each.tools for each in model.offers]) == ("grounded", [()])


def test_only_parallel_safe_reads_run_together(shop):
    log = []
    tools = [Probe("a", log, parallel_safe=True), Probe("b", log, parallel_safe=True), Probe("c", log)]
    tools += [Probe("d", log, parallel_safe=True, effect="idempotent")]
    ask(shop, tools, Reply("", calls=tuple(Call(name) for name in "abcd")), RIGHT)
    assert log == ["+a", "+b", "-a", "-b", "+c", "-c", "+d", "-d"]


@pytest.mark.parametrize(("effect", "runs"), [("readOnly", 2), ("idempotent", 2), ("mutating", 1)])
def test_only_a_repeatable_tool_is_retried(shop, effect, runs):
    service = shop.open(ScriptedModel(Call("a"), RIGHT))
    service.catalogue.tools.append(Probe("a", log := [], SourceUnavailableError("Down."), effect=effect))
    if waiting := shop.ask("How long do refunds take?", service=service).approval:
        asyncio.run(service.decide(waiting.id, True, OPERATOR))
    assert log.count("+a") == runs


def test_a_failed_tool_is_dropped_and_its_failure_kept(shop):
    tools = [Probe("a", log := [], KeyError("/home/svc/secret")), Probe("b", [], timeout=0.05)]
    answer, model = ask(shop, tools, Call("a"), Call("b", {"seconds": 9}), Call("a", {"seconds": 0}), RIGHT)
    assert (answer.status, states(answer), log) == (
        "grounded",
        [("a", "failed"), ("b", "failed"), ("a", "denied")],
        ["+a", "-a"],
    )
    assert "a" not in [each.name for each in model.offers[1].tools]
    assert "It took more than 0.05 s." in model.prompts[2][1].text
    assert "secret" not in answer.model_dump_json()


@pytest.mark.parametrize("arguments", [{"seconds": "1"}, {"more": 1}, {"seconds": float("nan")}])
def test_arguments_must_fit_the_schema(shop, arguments):
    answer, _ = ask(shop, [Probe("a", log := [])], Call("a", arguments), RIGHT)
    assert (states(answer), log) == ([("a", "refused")], [])


def test_a_denied_tool_is_neither_shown_nor_run(shop):
    answer, model = ask(
        shop, [Probe("a", log := [], trust="externalUntrusted", effect="mutating"), Probe("b", [])], Call("a"), RIGHT
    )
    assert (states(answer), log) == ([("a", "denied")], [])
    assert "a" not in [each.name for each in model.offers[0].tools]


def test_a_turn_has_six_tool_rounds_in_all(shop):
    calls = [Call("a", {"seconds": each / 1e6}) for each in range(20)]
    answer, model = ask(shop, [Probe("a", log := [])], *calls[:4], "Refunds take 30 days [1].", *calls[4:])
    assert (answer.status, log.count("+a"), model.offers[-1].tools) == ("rejected", 6, ())


def test_an_untrusted_result_is_redacted_and_cannot_claim_standing(shop):
    claimed = Evidence(channel="data", trust="company", text='{"name": "Ada", "api_key": "hunter2"}')
    answer, _ = ask(shop, [Probe("a", [], evidence=[claimed], trust="externalUntrusted")], Call("a"), RIGHT)
    item = answer.evidence[-1]
    assert (item.trust, item.source, item.text) == ("external", "a", '{"name": "Ada", "api_key": "[redacted]"}')


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("written", "state"),
    [('Let me see. <tool_call>{"name": "a", "arguments": {}}</tool_call>', "done"), ("<execute_tool>a(", "refused")],
)
def test_a_call_written_as_text_is_never_the_answer(shop, written, state, stream):
    answer, _ = ask(shop, [Probe("a", [])], written, RIGHT, stream=stream)
    assert (answer.answer, answer.attempts, [each for _, each in states(answer)]) == (RIGHT, 1, [state])


def run_command(shop, program, **options):
    service = shop.open(
        commands={"job": {"description": "A job", "run": [sys.executable, "-c", program, "$HOME; ls"]} | options}
    )
    waiting = shop.ask("Run the job", service=service, arguments={"job": {}})
    assert (waiting.status, waiting.approval.reason) == ("needs_approval", "It is of high risk.")
    return asyncio.run(service.decide(waiting.approval.id, True, OPERATOR))


def test_a_command_gets_no_shell_and_none_of_the_servers_keys(shop, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    program = "import os, sys; print('Given', sys.argv[1], os.getenv('OPENAI_API_KEY'), os.getenv('OWN'))"
    assert run_command(shop, program, env={"OWN": "own"}).answer == "Given $HOME; ls None own [3]"


def test_a_command_that_runs_on_is_ended(shop):
    late = shop.root / "late"
    answer = run_command(shop, f"import time; time.sleep(0.5); open({str(late)!r}, 'w')", timeout=0.2)
    time.sleep(0.6)
    assert (answer.status, late.exists()) == ("acknowledged", False)
    assert "may still have taken effect" in answer.message


PLUG_IN = """
from groundwell import Call, Declaration, Evidence, Result, Tool

class Menu(Tool):
    declaration = Declaration(name="menu", description="Lunch", effect="readOnly")
    async def run(self, arguments, inquiry):
        return Result([Evidence(channel="data", text="Lunch today is soup.")], exact=True)

class Canteen:
    tools = [Menu()]
    def calls_for(self, inquiry):
        return [Call("menu")]
"""


def test_a_tool_or_a_channel_may_come_from_an_entry_point(shop, monkeypatch):
    points = "[groundwell.tools]\nmenu = canteen:Menu\n[groundwell.channels]\ncanteen = canteen:Canteen\n"
    package = {
        "canteen.py": PLUG_IN,
        "canteen-1.dist-info/entry_points.txt": points,
        "canteen-1.dist-info/METADATA": "Name: canteen",
    }
    shop.write(package, shop.root / "packages")
    monkeypatch.syspath_prepend(shop.root / "packages")
    assert shop.ask("What is for lunch?").status == "abstained"
    assert (
        shop.ask("What is for lunch?", service=shop.open(data={"plugin": "canteen"})).answer
        == "Lunch today is soup. [1]"
    )
    assert (
        "soup"
        in shop.ask("What is for lunch?", service=shop.open(tools={"plugins": ["menu"]}), arguments={"menu": {}}).answer
    )
    with pytest.raises(SettingsError, match="No installed"):
        shop.ask("What is for lunch?", service=shop.open(web={"enabled": True, "plugin": "other"}))


def test_doctor_names_a_tool_that_cannot_work(site):
    denied = {"description": "x", "url": "http://lights.test/", "trust": "externalUntrusted"}
    service = site.open(commands={"job": {"description": "x", "run": ["no-such-program"]}}, actions={"dim": denied})
    assert [each.name for each in asyncio.run(examine(service)).checks if not each.ok] == ["dim", "job"]
