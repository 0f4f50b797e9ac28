import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from app.archive import read_turn
from app.requests import ReportRequest
from app.sessions.views import read_session
from groundwell import Call, Principal
from groundwell.errors import LlmUnavailableError, NotFoundError
from groundwell.storage.tables import snapshots
from tests.conftest import ADA, OPERATOR, ScriptedModel, eventually

BO = Principal(user="bo")


@pytest.fixture
def talkative(shop):
    """With content in its traces."""
    return lambda *replies, **settings: shop.open(
        ScriptedModel(*replies) if replies else None, traces={"content": True}, **settings
    )


def report(site):
    return site.service.report(ReportRequest(), OPERATOR)


def test_deleting_a_session_erases_its_text(shop, talkative):
    service = talkative("Zanzibar is far [1].")
    service.sessions.change(ADA, "s", "attachments", "a", lambda _: "Quixotic plans.")
    shop.ask("Is Zanzibar far?", principal=ADA, service=service, session_id="s")
    shop.ask("Is Tahiti far?", principal=BO, session_id="s")
    asyncio.run(service.delete_session(ADA, "s"))
    assert [word in shop.stored_bytes() for word in (b"Zanzibar", b"Quixotic", b"Tahiti")] == [False, False, True]
    assert report(shop).summary.answers == 2


def test_erasing_a_user_erases_their_turns_sessions_and_memories(shop, talkative):
    zelda = Principal(user="zelda@example.test")
    for message, session in (("Remember that I live in Zanzibar.", "s"), ("Is Quixote about?", None)):
        shop.ask(message, principal=zelda, service=talkative(), session_id=session)
    shop.ask("Is Tahiti far?", principal=Principal("other", zelda.user), data={"a": 1})
    assert shop.run("erase", "--user", zelda.user).returncode == 0
    assert [word in shop.stored_bytes() for word in (b"Zanzibar", b"Quixote", b"Tahiti")] == [False, False, True]
    shop.service.eraser.user("other", zelda.user)
    assert b"zelda" not in shop.stored_bytes()


@pytest.mark.parametrize("deleted_first", [False, True])
def test_purging_a_document_erases_its_text_and_no_other(shop, talkative, deleted_first):
    shop.index({"vault.md": "The vault's code word is xylophone."})
    shop.search("vault", mode="hashLexical")
    shop.ask("What is the vault's code word?", principal=ADA, service=talkative(), session_id="s")
    model = talkative(
        Call("knowledge_search", {"query": "xylophone"}),
        "It is xylophone and 7.",
        "Refunds are issued within 14 days [1].",
    )
    kept = shop.ask("How long do refunds take?", principal=ADA, service=model, session_id="s")
    shop.ask("Where is the gym?", principal=ADA, service=talkative("NO_ANSWER"), session_id="s", mode="bm25")
    if deleted_first:
        shop.index({"vault.md": None}, prune=True)
    assert b"xylophon" in shop.stored_bytes()
    shop.service.delete_document(OPERATOR, "default", "vault.md", purge=True)
    assert b"xylophon" not in shop.stored_bytes()
    assert (shop.found("refunds"), shop.found("vault"), shop.found("gym", mode="embedding")) == (
        ["refunds.md"],
        [],
        ["gym.md", "refunds.md"],
    )
    with shop.service.database.read() as connection:
        said = [each.content for each in read_session(connection, ADA, "s", None).messages]
        assert said[:4] == ["What is the vault's code word?", None, "How long do refunds take?", kept.answer]
        assert read_turn(connection, ADA, kept.turn_id).reply.cited == kept.cited
    with pytest.raises(NotFoundError):
        shop.service.delete_document(OPERATOR, "default", "none.md", purge=True)


def test_a_document_of_a_deleted_collection_can_be_purged(shop):
    shop.ask("How long do refunds take?")
    shop.service.library.drop(OPERATOR, "default")
    shop.service.delete_document(OPERATOR, "default", "refunds.md", purge=True)
    assert b"14 days" not in shop.stored_bytes()


def test_a_purge_reaches_what_a_resumed_turn_read_before_it_failed(shop, talkative, loopback):
    actions = {"pay": {"description": "Pays", "url": loopback.url}}
    service = talkative(
        Call("pay"), Call("knowledge_search", {"query": "vault"}), LlmUnavailableError("Down."), actions=actions
    )
    paused = shop.ask("Pay", principal=ADA, service=service)
    shop.index({"vault.md": "The vault's code word is xylophone."})
    with pytest.raises(LlmUnavailableError):
        asyncio.run(service.decide(paused.approval.id, True, ADA))
    shop.service.delete_document(OPERATOR, "default", "vault.md", purge=True)
    assert b"xylophon" not in shop.stored_bytes()


def test_forgetting_reaches_the_later_turns_of_a_session(shop, talkative):
    shop.ask("Remember that I live in Zanzibar.", principal=ADA, service=talkative(), session_id="s")
    shop.ask(
        "How long do refunds take?",
        principal=ADA,
        service=talkative("Refunds are issued within 14 days [1]."),
        session_id="s",
    )
    shop.ask("And is it far?", principal=ADA, session_id="t")
    shop.service.memories.forget(ADA)
    assert b"anzibar" not in shop.stored_bytes()
    assert [each.answer for each in report(shop).entries if each.answer] == ["Refunds are issued within 14 days [1]."]


def test_a_subject_that_was_carried_over_is_erased_with_its_memory(shop):
    for message in ("Remember that I live in Zanzibar.", "Is it far?", "And its climate?"):
        shop.ask(message, principal=ADA, session_id="s")
    shop.service.memories.forget(ADA)
    assert b"anzibar" not in shop.stored_bytes()


def test_turns_are_kept_until_their_period_ends(shop):
    shop.ask("Is Zanzibar far?", principal=ADA, session_id="s")
    assert [shop.open(sessions={"retention_days": days}).eraser.expired() for days in (None, 1, 1e-9)] == [0, 0, 1]
    assert (b"Zanzibar" in shop.stored_bytes(), report(shop).summary.answers) == (False, 0)


def test_a_purge_reaches_an_answer_that_came_back_as_history(shop):
    shop.index({"vault.md": "The vault's code word is xylophone."})
    asked = "What is the vault's code word?"
    said = f"{shop.ask(asked, principal=ADA).answer}\n\nSources: vault.md"
    history = [{"role": "user", "content": f"{asked}\n"}, {"role": "assistant", "content": said}]
    shop.index({"hours.md": "The pool opens at noon."}, path=shop.root / "other", collection="other")
    echoing, apart = (
        shop.ask("When does the pool open?", principal=ADA, collection="other", history=each) for each in (history, [])
    )
    shop.service.delete_document(OPERATOR, "default", "vault.md", purge=True)
    assert b"xylophon" not in shop.stored_bytes()
    with shop.service.database.read() as connection:
        kept = [read_turn(connection, ADA, each.turn_id) for each in (echoing, apart)]
    assert [(each.answer, len(each.drafts)) for each in kept] == [(apart.answer, 0), (apart.answer, 1)]


def test_a_replaced_attachment_ends_with_its_period_in_a_session_that_goes_on(shop):
    def attach(name, text):
        shop.service.sessions.change(ADA, "s", "attachments", name, lambda _: text)

    attach("a", "Zanzibar is far.")
    attach("b", "Tahiti is further.")
    with shop.service.database.write() as connection:
        connection.execute(update(snapshots).values(made_at=0))
    attach("a", None)
    shop.open(sessions={"retention_days": 1}).eraser.expired()
    assert [word in shop.stored_bytes() for word in (b"Zanzibar", b"Tahiti")] == [False, True]
    assert "further" in shop.ask("Is Tahiti further?", principal=ADA, session_id="s").answer


@pytest.mark.embedded
def test_an_erasure_that_waits_for_a_reader_lets_others_write(shop):
    database = shop.service.database
    with ThreadPoolExecutor() as threads:
        with database.read() as connection:
            connection.execute(snapshots.select())
            shop.ask("Is Zanzibar far?", principal=ADA)
            erasing = threads.submit(shop.service.eraser.user, "default", "ada")
            eventually(lambda: not shop.service.report(ReportRequest(), OPERATOR).unanswered)
            shop.service.sessions.patch_state(BO, "s", {"a": 1})
            assert not erasing.done()
        assert erasing.result() == 1
    assert b"Zanzibar" not in shop.stored_bytes()
