import pytest

EVIDENCE = [{"text": "I work in the Lisbon office.", "trust": "user"}, "The gym opens at 7:00."]


@pytest.mark.parametrize(
    ("answer", "passed"),
    [
        ("You told me that you work in the Lisbon office [1].", True),
        ("You work in the Lisbon office, as you mentioned [1]. The gym opens at 7:00 [2].", True),
        ("You told me: “I work in the Lisbon office.” [1]", True),
        ("You said you work in the Lisbon office. The gym opens at 7:00 [2].", True),
        ("You work in the Lisbon office [1].", False),
        ("I work in the Lisbon office.", False),
        ("You told me that you work in the Toronto office [1].", False),
        ("You told me that the gym opens at 7:00 [2].", False),
        ("You told me: the gym opens at 7:00. [1]", False),
    ],
)
def test_the_users_word_supports_only_that_the_user_said_so(audit, answer, passed):
    assert audit(answer, *EVIDENCE).passed == passed
