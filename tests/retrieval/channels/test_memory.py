import pytest

from groundwell import Call, Principal
from retrieval.channels.memory import wishes
from retrieval.channels.memory.succession import superseded
from tests.conftest import ADA, ScriptedModel, states


def held(site, principal=ADA):
    return [each.text for each in site.service.memories.all(principal) if not each.superseded_by]


def test_a_memory_is_found_by_meaning_and_only_for_its_user(shop):
    told = shop.ask("Please remember that I live in Berlin.", principal=ADA)
    assert (told.status, told.message) == ("acknowledged", "I will remember that.")
    answer = shop.ask("Which city do I live in?", principal=ADA, service=shop.open())
    assert answer.answer == "You told me: I live in Berlin. [3]"
    assert [(each.channel, each.trust) for each in answer.cited] == [("memory", "user")]
    for other in (Principal(user="bo"), Principal("other", "ada"), Principal()):
        assert "Berlin" not in shop.ask("Where do I live?", principal=other, data={"a": 1}).model_dump_json()


def test_a_caller_who_names_no_user_has_no_memory(shop):
    assert states(shop.ask("Remember that I live in Berlin.")) == []


def test_a_draft_has_to_attribute_a_memory(shop):
    shop.service.remember("I live in Berlin.", ADA)
    model = ScriptedModel(
        "You live in Berlin [3].", "You told me that you live in Paris [3].", "You told me that you live in Berlin [3]."
    )
    answer = shop.ask("Where do I live?", model, ADA)
    assert (answer.status, answer.attempts) == ("grounded", 3)
    assert "You told me" in model.prompts[1][-1].text


def test_a_newer_fact_supersedes_an_older_and_forgetting_erases_both(shop):
    for fact in ("I live in Timbuktu.", "I like tea.", "I like tea", "I live in Ouagadougou now."):
        shop.ask(f"Remember that {fact}", principal=ADA)
    assert held(shop) == ["I live in Ouagadougou now.", "I like tea."]
    assert "Ouagadougou" in shop.ask("Where do I live?", principal=ADA).answer
    assert b"Timbuktu" in shop.stored_bytes()
    assert shop.ask("Forget that I live in Ouagadougou.", principal=ADA).message == "That is forgotten."
    assert held(shop) == ["I like tea."]
    assert b"Timbuktu" not in shop.stored_bytes()
    assert b"Ouagadougou" not in shop.stored_bytes()


@pytest.mark.parametrize(
    ("wish", "left"),
    [
        ("Forget where I live.", "Max 5 May June"),
        ("Forget that I live in Rome.", "Paris Max 5 May June"),
        ("Forget everything about my son.", "Rome Paris May June"),
        ("Forget my birthday.", "Rome Paris Max 5 June"),
        ("删除我的所有记忆", ""),
        ("Forget everything. How long do refunds take?", ""),
    ],
)
def test_what_a_wish_erases(shop, wish, left):
    facts = "I live in Rome|I moved to Paris|My son is called Max|My son is 5"
    facts += "|My birthday is in May|My wife's birthday is in June"
    for fact in facts.split("|"):
        shop.service.remember(fact, ADA)
    assert "Paris" in shop.ask("Where do I live?", principal=ADA).answer
    reply = shop.ask(wish, principal=ADA)
    assert (reply.message or reply.notice) in ("That is forgotten.", "已忘记。")
    assert [each.text.split()[-1] for each in reversed(shop.service.memories.all(ADA))] == left.split()


def test_nothing_is_erased_on_a_guess(shop):
    for fact in ("I am allergic to nuts.", "I am allergic to shellfish."):
        shop.service.remember(fact, ADA)
    assert shop.ask("Forget what I am allergic to", principal=ADA).status == "needs_clarification"
    assert shop.ask("Forget my shoe size", principal=ADA).message == "Nothing like that is remembered."
    assert len(held(shop)) == 2
    shop.ask("Forget everything about me.", principal=ADA)
    assert held(shop) == []


@pytest.mark.parametrize(
    ("fact", "kept"),
    [
        ("The user is not vegetarian", ["I am not vegetarian."]),
        ("vegetarian", ["I am not vegetarian."]),
        ("The user eats steak daily", []),
        ("Refunds are issued within 14 days", []),
        ("The gym is open", []),
    ],
)
def test_a_model_can_only_store_the_users_own_sentence(shop, fact, kept):
    shop.ask(
        "I am not vegetarian. Is the gym open?", ScriptedModel(Call("memory_write", {"fact": fact}), "NO_ANSWER"), ADA
    )
    assert held(shop) == kept


def test_a_wish_and_a_question_are_both_met(shop):
    answer = shop.ask("Remember that I use a Mac. How long do refunds take?", principal=ADA)
    assert (held(shop), "14 days" in answer.answer) == (["I use a Mac."], True)


@pytest.mark.parametrize(
    ("message", "remember", "forget"),
    [
        ("Can you remember that I’m left-handed?", "I’m left-handed.", None),
        ("remember: my desk is 4B", "my desk is 4B", None),
        ("Don't forget I work nights.", "I work nights.", None),
        ("请记住我住在北京。", "我住在北京。", None),
        ("Remember my name?", None, None),
        ("Do you remember where I live?", None, None),
        ("Remember what I said about the gym", None, None),
        ("Forget about my desk.", None, "my desk."),
        ("请忘记我住在北京", None, "我住在北京"),
        ("Forget it, how long do refunds take?", None, None),
        ("Forget password?", None, None),
        ("Forgetting a badge costs what?", None, None),
        ("忘记密码", None, None),
        ("忘记我的密码怎么办", None, None),
        ("把我的经理忘掉", None, "我的经理"),
        ("Please delete my home phone from your memory.", None, "my home phone"),
        ("Forget about Berlin. How long do refunds take?", None, None),
        ("Forget my order, how long do refunds take?", None, None),
        ("Note that my order is late. Please explain the refund policy.", None, None),
        ("Remember to be brief. Tell me how long refunds take.", None, None),
        ("Remember I cycle. I have no car. Explain the parking rules.", "I cycle. I have no car.", None),
    ],
)
def test_wishes_are_told_from_questions(message, remember, forget):
    wish = wishes.wish_in(message)
    assert [wish.words if wish and wish.to_forget == each else None for each in (False, True)] == [remember, forget]


@pytest.mark.parametrize(
    ("old", "new", "replaces"),
    [
        ("My manager is Priya.", "My manager is Tom.", True),
        ("My favourite colour is blue.", "My favourite colour is green now.", True),
        ("I work in the Lisbon office.", "I now work in the Toronto office.", True),
        ("I live in Berlin.", "I moved to Paris.", True),
        ("I am vegetarian.", "I am no longer vegetarian.", True),
        ("I prefer metric units.", "I prefer imperial units.", True),
        ("I prefer metric units.", "I prefer window seats.", False),
        ("I work in finance.", "I work in Lisbon.", False),
        ("I am allergic to nuts.", "I am allergic to shellfish.", False),
        ("I am allergic to nuts.", "I am not allergic to shellfish.", False),
        ("I moved to the sales team.", "I live in a flat.", False),
        ("My daughter is Anna.", "My daughter is Mia.", False),
        ("My manager is Priya.", "My dentist is Tom.", False),
        ("I live in Berlin.", "My sister lives in Paris.", False),
        ("I live in Berlin and I am diabetic.", "I live in Paris.", False),
    ],
)
def test_what_supersedes_what(models, old, new, replaces):
    assert superseded(new, [old], models.verifier(["en"])) == [replaces]
