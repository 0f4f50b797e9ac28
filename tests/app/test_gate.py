import asyncio
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.requests import AskRequest
from app.turn.drafting import continued, whole_sentences
from groundwell import Principal
from groundwell.errors import LlmUnavailableError
from inference.chat import Reply
from tests.conftest import ScriptedModel, Site

FIRST, SECOND, THIRD = "Refunds take 14 days [1].", "Refunds go to your card [1].", "Returns are free [1]."
WRONG = "Refunds cost $5 [1]."
WAIT = object()


class Writer(ScriptedModel):
    """Writes each draft a word at a time. At WAIT it goes on only once one more sentence is released."""

    def __init__(self, *drafts):
        super().__init__()
        self.drafts, self.events, self.finished = drafts, [], []
        self.released = asyncio.Semaphore(0)

    def listen(self, event):
        self.events.append(event)
        if event.name == "sentence":
            self.released.release()

    async def stream(self, messages, offer):
        self.prompts.append(messages)
        for part in self.drafts[min(len(self.prompts), len(self.drafts)) - 1]:
            if isinstance(part, Exception):
                raise part
            if part is WAIT:
                await asyncio.wait_for(self.released.acquire(), 60)
            else:
                for word in re.findall(r"\s*\S+", part):
                    yield Reply(word)
                    await asyncio.sleep(0)
        self.finished.append(len(self.prompts))

    @property
    def heard(self):
        return [getattr(each, "text", each.name) for each in self.events if each.name in ("sentence", "retract")]


@pytest.fixture(scope="module")
def shop(tmp_path_factory, models):
    site = Site(tmp_path_factory.mktemp("shop"), models)
    site.index({"refunds.md": "Refunds are issued within 14 days. Refunds go to your card. Returns are free."})
    yield site
    site.close()


def stream(shop, writer, reasons_inline=False):
    service = shop.open(writer, audit={"mode": "local"}, llm={"reasons_inline": reasons_inline})
    request = AskRequest(question="How do refunds work?", stream=True, rewrite=False)
    return asyncio.run(service.ask(request, Principal(), listener=writer.listen))


def test_a_sentence_is_released_while_the_next_is_written(shop):
    writer = Writer([f"{FIRST} Refunds go", WAIT, " to your card [1]."])
    answer = stream(shop, writer)
    assert writer.heard == [FIRST, f" {SECOND}"]
    assert (answer.status, answer.answer, answer.attempts) == ("grounded", f"{FIRST} {SECOND}", 1)
    assert [each.name for each in writer.events[1:4]] == ["status", "evidence", "status"]


@pytest.mark.parametrize("repeats", ["", f"{FIRST} "])
def test_a_failure_stops_the_model_and_it_goes_on_from_what_was_released(shop, repeats):
    writer = Writer([f"{FIRST} Refunds", WAIT, " cost $5 [1]. Also", WAIT, " never reached."], [repeats + SECOND])
    answer = stream(shop, writer)
    assert (answer.answer, answer.attempts, writer.finished) == (f"{FIRST} {SECOND}", 2, [2])
    assert "".join(writer.heard) == answer.answer
    assert f"the user already has it:\n{FIRST}" in writer.prompts[1][-1].text


def test_with_nothing_to_add_the_released_text_is_the_answer(shop):
    writer = Writer([f"{FIRST} Refunds", WAIT, " cost $5 [1]."], ["NO_ANSWER"])
    assert (stream(shop, writer).answer, writer.heard) == (FIRST, [FIRST])


def test_when_every_attempt_fails_the_released_text_is_retracted(shop):
    writer = Writer([f"{FIRST} Refunds", WAIT, " cost $5 [1]."], [WRONG])
    answer = stream(shop, writer)
    assert (answer.status, answer.answer, answer.attempts) == ("rejected", None, 4)
    assert writer.heard == [FIRST, "retract"]


def test_a_model_that_drops_leaves_what_had_passed(shop):
    writer = Writer([f"{FIRST} Refunds", WAIT, LlmUnavailableError("gone")])
    answer = stream(shop, writer)
    assert (answer.outcome, answer.answer, writer.heard) == ("interrupted", FIRST, [FIRST])
    assert (answer.error.code, answer.error.actor, answer.error.step) == ("llm_unavailable", "model", "gate.1")
    with pytest.raises(LlmUnavailableError):
        stream(shop, Writer(["Refunds", LlmUnavailableError("gone")]))


@pytest.mark.parametrize("opening", ["<think>", ""])
def test_reasoning_is_never_released(shop, opening):
    writer = Writer([f"{opening}{THIRD} {WRONG} {SECOND}</think>\n{FIRST}"])
    answer = stream(shop, writer, reasons_inline=None)
    assert (answer.answer, answer.attempts, writer.heard) == (FIRST, 1, [FIRST])


def test_a_model_is_held_back_until_it_has_been_seen_not_to_reason(shop):
    writer = Writer([f"{FIRST} {WRONG} {SECOND}"], [f"{FIRST} Refunds go", WAIT, " to your card [1]."])
    answer = stream(shop, writer, reasons_inline=None)
    assert (answer.attempts, writer.finished, writer.heard) == (2, [1, 2], [FIRST, f" {SECOND}"])
    assert "already has" not in writer.prompts[1][-1].text


def test_a_sentence_waits_for_its_citation(shop):
    writer = Writer([f"Refunds take 14 days. {SECOND} Returns", WAIT, " are free."])
    answer = stream(shop, writer)
    assert (answer.attempts, "".join(writer.heard)) == (1, answer.answer)


@pytest.mark.parametrize(
    ("written", "whole"),
    [
        ("It costs 3.", ""),
        ("It costs 3. [1", ""),
        ("It costs 3. [1] Then", "It costs 3. [1]"),
        ("Steps:\n\n1. Open it [1].\n2. Cl", "Steps:\n\n1. Open it [1]."),
        ("| A | B |\n| x", ""),
        ("退款需要14天[1]。退", "退款需要14天[1]。"),
    ],
)
def test_only_ended_sentences_are_audited(written, whole):
    assert whole_sentences(written) == whole


@given(
    st.lists(st.sampled_from([FIRST, WRONG, " ", "\n", "- ", "[", "1", "]", ".", "|", "```", "好。"]), max_size=10).map(
        "".join
    )
)
def test_what_is_ready_or_kept_is_always_a_beginning(text):
    assert text.startswith(whole_sentences(text))
    assert continued(FIRST, text).startswith(FIRST)
