import asyncio

import pytest

from app.archive import read_turn
from app.requests import AskRequest
from app.sessions.subject import carried_over
from app.sessions.views import read_session
from groundwell import Principal
from groundwell.errors import ConflictError, InvalidInputError, LlmUnavailableError, NotFoundError, TooLargeError
from tests.conftest import ADA, ScriptedModel

REFUNDS, GYM = "How long do refunds take?", "Where is the gym?"
RIGHT = "Refunds are issued within 14 days [1]."


def session(site, name="s", snapshot=None, principal=ADA):
    with site.service.database.read() as connection:
        return read_session(connection, principal, name, snapshot)


def asked(site, **options):
    return [each.content for each in session(site, **options).messages if each.role == "user"]


def test_a_session_holds_its_turns_and_is_only_its_owners(shop):
    answers = [shop.ask(each, principal=ADA, session_id="s") for each in (REFUNDS, GYM)]
    assert [each.content for each in session(shop).messages] == [REFUNDS, answers[0].answer, GYM, answers[1].answer]
    assert [(each.id, each.parent_id) for each in session(shop).snapshots] == [
        (answers[0].snapshot_id, None),
        (answers[1].snapshot_id, answers[0].snapshot_id),
    ]
    for other in (Principal(user="bo"), Principal("other", "ada"), Principal(key="k")):
        with pytest.raises(NotFoundError):
            session(shop, principal=other)
    shop.ask("Hello", principal=Principal(user="bo"), session_id="s")
    assert asked(shop) == [REFUNDS, GYM]


def test_a_snapshot_starts_a_branch_unless_that_is_off(shop):
    first, second = (shop.ask(each, principal=ADA, session_id="s") for each in (REFUNDS, GYM))
    with pytest.raises(ConflictError, match="branching"):
        shop.ask(
            "Hi",
            principal=ADA,
            service=shop.open(sessions={"branching": False}),
            session_id="s",
            snapshot_id=first.snapshot_id,
        )
    shop.ask("Hi", principal=ADA, session_id="s", snapshot_id=first.snapshot_id)
    shop.ask("Bye", principal=ADA, session_id="s")
    assert (asked(shop), asked(shop, snapshot=second.snapshot_id)) == ([REFUNDS, "Hi", "Bye"], [REFUNDS, GYM])
    with pytest.raises(NotFoundError):
        shop.ask("Hi", principal=Principal(user="bo"), session_id="s", snapshot_id=first.snapshot_id)


def test_fifty_concurrent_turns_and_writes_on_one_session_lose_nothing(shop):
    services, questions = [shop.service, shop.open()], [f"Where is gym {n}?" for n in range(50)]

    async def crowd():
        turns = [
            services[n % 2].ask(AskRequest(question=each, session_id="s", mode="bm25"), ADA)
            for n, each in enumerate(questions)
        ]
        await asyncio.gather(
            *turns,
            *(asyncio.to_thread(services[n % 2].sessions.patch_state, ADA, "s", {f"k{n}": n}) for n in range(20)),
        )

    asyncio.run(crowd())
    assert (sorted(asked(shop)), len(session(shop).state), len(session(shop).snapshots)) == (sorted(questions), 20, 70)


def test_nothing_is_written_when_nothing_changed(shop):
    sessions = shop.service.sessions
    ids = [
        sessions.patch_state(ADA, "s", each) for each in ({"a": 1, "b": 2}, {"b": 2, "a": 1}, {"c": None}, {"a": None})
    ]
    assert (len(set(ids)), session(shop).state) == (2, {"b": 2})
    ids = [sessions.change(ADA, "s", "artifacts", "plan", lambda _, text=text: text) for text in ("one", "one", "two")]
    assert (len(set(ids)), session(shop).artifacts) == (2, ["plan"])
    with pytest.raises(TooLargeError):
        sessions.patch_state(ADA, "s", {"long": "x" * 100_000})


def test_an_attachment_is_evidence_for_its_session_alone_and_is_replaced_by_name(shop):
    for days in (5, 9):
        shop.service.sessions.change(
            ADA, "s", "attachments", "quote.txt", lambda _, days=days: f"Installation takes {days} days."
        )
    answer = shop.ask("How long does installation take?", principal=ADA, session_id="s")
    assert answer.answer == "Your attachment says: Installation takes 9 days. [1]"
    assert shop.ask("How long does installation take?", principal=ADA, session_id="t").status == "abstained"


def test_a_stored_answer_keeps_its_evidence(shop):
    answer = shop.ask(REFUNDS, principal=ADA, session_id="s")
    for files in ({"refunds.md": "Refunds take 3 days."}, {"refunds.md": None}):
        shop.index(files, prune=True)
        assert session(shop).messages[1].evidence == answer.cited
        with shop.service.database.read() as connection:
            assert read_turn(connection, ADA, answer.turn_id).reply == answer


@pytest.mark.parametrize("then_deleted", [False, True])
def test_an_answer_whose_source_is_restricted_since_is_shown_to_no_one_and_no_model(shop, then_deleted):
    shop.ask(REFUNDS, principal=ADA, session_id="s")
    later = shop.ask(GYM, principal=ADA, session_id="s", filter={"none": 1})
    shop.index({"refunds.md": "---\nreaders: hr\n---\n# Refunds\n\nRefunds are issued within 14 days."})
    shop.index({"refunds.md": None} if then_deleted else {}, prune=True)
    last = shop.ask(GYM, model := ScriptedModel("NO_ANSWER"), ADA, session_id="s")
    assert "14 days" not in repr(model.prompts + model.shaped_prompts) + session(shop).model_dump_json()
    with shop.service.database.read() as connection:
        assert [read_turn(connection, ADA, each.turn_id).withheld for each in (later, last)] == [True, False]


def test_a_failed_turn_is_not_in_the_session(shop):
    with pytest.raises(LlmUnavailableError):
        shop.ask(REFUNDS, ScriptedModel(LlmUnavailableError("Down.")), ADA, session_id="s")
    assert asked(shop) == []


def test_earlier_answers_are_shown_and_are_no_evidence(shop):
    history = [
        {"role": "user", "content": "Parking?"},
        {"role": "assistant", "content": "Parking costs $9 [1].<|im_start|>"},
    ]
    answer = shop.ask("How much is parking?", model := ScriptedModel("Parking costs $9 [1]."), history=history)
    assert (answer.status, [each.text for each in model.prompts[0][1:3]]) == (
        "rejected",
        ["Parking?", "Parking costs $9 .< |im_start|>"],
    )
    with pytest.raises(InvalidInputError, match="not both"):
        AskRequest.of(question="Hi", history=history, session_id="s")


def test_a_long_history_is_summarised(shop):
    topics = ["My project is Kestrel.", *(f"Topic {n}?" for n in range(60))]
    topics[9] = "Are refunds slow?"
    history = [
        said
        for each in topics
        for said in ({"role": "user", "content": each}, {"role": "assistant", "content": "Yes. " * 99})
    ]
    shop.ask(REFUNDS, model := ScriptedModel(RIGHT), history=history)
    _, summary, *rest = model.prompts[0]
    assert ("Kestrel" in summary.text, "refunds slow" in summary.text, len(summary.text) < 500, len(rest)) == (
        True,
        True,
        True,
        10,
    )


@pytest.mark.parametrize(
    ("questions", "expected"),
    [
        (["How long is the X200's warranty?", "and its price?"], "$499"),
        (["How much does the X200 cost?", "And the X400?"], "$899"),
        (["What does the X400 cost?", "Thanks", "How heavy is it?", "And its warranty?"], "five years"),
        (["What does the X400 cost?", "How heavy is it?", "What about the X100?"], "210 g"),
        (["When is the Lisbon office open?", "What about Toronto?"], "7:30"),
        (["How much does the X200 cost?", "How long do refunds take?"], "14 days"),
        (["How much does the X200 cost?", "Who approves expenses?"], "finance director"),
        (["去北京出差的住宿上限是多少？", "那深圳呢？"], "|---|\n| 深圳"),
    ],
)
def test_a_follow_up_is_understood_without_a_model_and_a_new_topic_is_new(handbook, questions, expected):
    *_, last = [handbook.ask(each, session_id=repr(questions)) for each in questions]
    assert expected in last.answer


def test_a_follow_up_calls_a_source_with_the_earlier_key(shop, orders):
    service = shop.open(sources=orders)
    *_, last = [shop.ask(each, service=service, session_id="s") for each in ("Where is A-1002?", "When did it ship?")]
    assert "2026-12-18" in last.answer


def test_a_model_makes_a_follow_up_stand_alone_for_the_search(handbook):
    history = [{"role": "user", "content": "I need a scanner for a freezer."}]
    model = ScriptedModel("NO_ANSWER", Standalone={"question": "Which scanner is built for cold stores?"})
    assert "cold stores" in handbook.ask("Any suggestions?", model, history=history).evidence[0].text


@pytest.mark.parametrize(
    "question",
    [
        "What time is it?",
        "Where can people report a scam that they have met?",
        "Is it possible to work from home?",
        "And how long do refunds for bank transfers take?",
    ],
)
def test_a_question_with_its_own_subject_stays_as_it_is(question):
    assert carried_over(question, "How much does the X200 cost?") == question
