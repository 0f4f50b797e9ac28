import pytest

from audit.auditor import Auditor
from audit.options import AuditOptions
from groundwell.errors import LlmUnavailableError
from tests.conftest import ScriptedModel

GYM = "The gym is on the second floor. The sauna is closed."
TRUE, FALSE = "You'll find the gym on the second floor.", "The gym is on the second floor and is open all night."


def ruling(fact, verdict, quote=""):
    return {"fact": fact, "verdict": verdict, "quote": quote}


@pytest.fixture
def judged(audit, models):
    def run(answer, *rulings, facts=(), mode="llm", llm=None, evidence=(GYM,)):
        extraction = {"facts": [{"sentence": 1, "fact": each} for each in facts]}
        llm = llm or ScriptedModel(Extraction=extraction, Rulings={"rulings": rulings})
        report = audit(answer, *evidence, auditor=Auditor(models, AuditOptions(mode=mode), llm))
        return report.passed, report.claims[0].decided_by, llm

    return run


def test_the_judge_can_refuse_and_uphold(judged):
    assert judged(TRUE, ruling(1, "unsupported"))[:2] == (False, "judge")
    assert judged(FALSE, ruling(1, "supported", "the gym is on the second floor"))[:2] == (True, "judge")


@pytest.mark.parametrize(
    "quote",
    [
        "",
        "The gym is open all night.",
        "gym",
        "The sauna is closed.",
        "The gym is on the second floor. It is open all night.",
    ],
)
def test_a_quote_that_is_not_there_or_beside_the_point_counts_for_nothing(judged, quote):
    assert judged(FALSE, ruling(1, "supported", quote))[:2] == (False, "verifier")


def test_a_quote_must_be_in_what_the_claim_cites(judged):
    evidence = ("The sauna is closed.", "The gym is near the lift.")
    assert not judged("The gym is open all night [1].", ruling(1, "supported", evidence[1]), evidence=evidence)[0]


def test_what_the_extraction_skipped_is_still_ruled_on(judged):
    first = "The gym is on the second floor."
    passed, _, llm = judged(FALSE, ruling(1, "supported", first), ruling(2, "unsupported"), facts=[first])
    assert not passed
    assert f"2. {FALSE}" in llm.shaped_prompts[-1][1].text
    assert not judged(FALSE, ruling(1, "supported", first), facts=[first])[0]


def test_the_judge_cannot_overrule_a_value(judged):
    passed, layer, llm = judged("The gym is on the 9th floor.", ruling(1, "supported", GYM))
    assert (passed, layer, llm.shaped_prompts) == (False, "facts", [])


class Broken:
    async def reply(self, messages, shape=None):
        raise LlmUnavailableError("down")


@pytest.mark.parametrize(
    "llm", [ScriptedModel(Rulings="nonsense"), ScriptedModel(Rulings={"rulings": [ruling(9, "unsupported")]}), Broken()]
)
def test_nonsense_or_silence_leaves_the_local_verdict(judged, llm):
    assert judged(TRUE, llm=llm)[:2] == (True, "verifier")
    assert judged(FALSE, llm=llm)[:2] == (False, "verifier")


def test_a_cascade_asks_only_about_what_is_unsure(audit, models):
    claims = [
        TRUE,
        FALSE,
        "The sauna is open.",
        "The gym is upstairs.",
        "The sauna is shut for now.",
        "The gym is near the sauna.",
    ]
    unsure = []
    for claim in claims:
        llm = ScriptedModel()
        support = audit(claim, GYM, auditor=Auditor(models, AuditOptions(), llm)).support
        unsure.append(0.15 <= support <= 0.85)
        assert len(llm.shaped_prompts) == 2 * unsure[-1]
    assert any(unsure)
    assert not all(unsure)


def test_local_mode_never_asks(judged):
    assert judged(TRUE, ruling(1, "unsupported"), mode="local")[2].shaped_prompts == []


def test_facts_beyond_those_that_are_ruled_on_are_not_lost(judged):
    goods = ["pens", "ink", "paper", "glue", "tape", "clips", "files", "rulers", "firearms"]
    answer = f"The shop sells {', '.join(goods)}."
    *_, llm = judged(answer, facts=[f"The shop sells {each}." for each in goods], evidence=["The shop sells pens."])
    assert "firearms" in llm.shaped_prompts[-1][1].text


def test_the_judge_cannot_overrule_a_value_in_a_question(audit, models):
    llm = ScriptedModel(Rulings={"rulings": [ruling(1, "supported", "Refunds are issued within 14 days.")]})
    auditor = Auditor(models, AuditOptions(mode="llm"), llm)
    assert not audit("Yes.", question="Are refunds issued within 90 days?", auditor=auditor).passed


def test_a_judge_that_upholds_everything_is_ignored(judged):
    rulings = [ruling(number, "supported", "The gym is on the second floor.") for number in (1, 2)]
    assert judged(FALSE, *rulings)[:2] == (False, "verifier")
