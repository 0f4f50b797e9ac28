import asyncio

import pytest

from groundwell.errors import LlmUnavailableError
from inference.chat import Reply
from tests.conftest import ScriptedModel

VARIANTS = {
    "originalNaturalLanguage": "Holiday?",
    "keywordTerms": "the",
    "technicalTerms": ["annual", "leave"],
    "codeApiConfig": None,
    "synonymExpression": "vacation",
}


class Broken:
    def __init__(self, outcome):
        self.outcome, self.calls = outcome, 0

    async def reply(self, messages, shape=None, offer=None):
        self.calls += 1
        if self.outcome is None:
            await asyncio.Event().wait()
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return Reply(self.outcome)


@pytest.fixture
def site(site):
    texts = {"a.md": "Holiday is paid.", "b.md": "Annual leave is 25 days.", "c.md": "Trains run late."}
    site.index(texts, embedder="ngram")
    return site


def test_variants_find_more_and_the_query_as_typed_counts_most(site):
    service = site.open(ScriptedModel(Variants=VARIANTS))
    hits = site.search("holiday", service=service, mode="bm25", explain=True)
    assert [(hit.document_id, [each.variant for each in hit.explanation]) for hit in hits] == [
        ("a.md", ["original"]),
        ("b.md", ["technicalTerms"]),
    ]
    assert site.found("holiday", service=service, rewrite=False) == ["a.md"]
    weighted = site.open(ScriptedModel(Variants=VARIANTS), retrieval={"weights": {"technicalterms": 2}})
    assert site.search("holiday", service=weighted, mode="bm25")[0].document_id == "b.md"


def test_a_question_is_answered_from_what_a_variant_found(site):
    answer = site.ask("holiday", ScriptedModel("Annual leave is 25 days [2].", Variants=VARIANTS), mode="bm25")
    assert (answer.status, answer.evidence[1].source) == ("grounded", "b.md")


@pytest.mark.parametrize("outcome", ["Sure!", '{"keywordTerms": 7}', "[1]", LlmUnavailableError("down"), None])
def test_a_failed_rewrite_costs_only_its_variants(site, outcome):
    service = site.open(Broken(outcome), retrieval={"rewrite_timeout": 0.01})
    assert site.search("holiday", service=service) == site.search("holiday")


def test_a_model_that_is_always_too_slow_is_left_alone(site):
    llm = Broken(None)
    service = site.open(llm, retrieval={"rewrite_timeout": 0.01})
    assert [site.found("holiday", service=service) for _ in range(6)] == [["a.md"]] * 6
    assert llm.calls == 3
