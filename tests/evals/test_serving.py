import json

import pytest

from evals.serving import inputs
from tests.corpora.samples import text_of

SENTENCES = [f"The shop sells {at} kinds of tea to all who come in." for at in range(30)]


def test_generated_inputs_have_their_size():
    assert text_of("a.pdf", inputs.pdf(SENTENCES, 3)).count("\f") >= 2
    assert "| A-40 |" in text_of("a.xlsx", inputs.sheet(SENTENCES, 40))
    case = inputs.audit_case(SENTENCES, 1000, 200)
    assert 900 < len(" ".join(case["evidence"])) <= 1000
    assert 100 < len(case["answer"]) <= 200
    assert not any(each in case["answer"] for each in SENTENCES)


@pytest.mark.live
def test_features_are_timed_at_two_sizes_and_load_is_served(site):
    site.write({f"{at}.md": f"# Topic {at}\n\n{each}" for at, each in enumerate(SENTENCES)})
    same = ("docs", "--passages=20", "--work=work", "--json")
    timings = json.loads(site.run("eval", "features", *same, "--only=editing").stdout)
    assert [each["size"] for each in timings if each["feature"] == "purge a document"] == [2, 20]
    report = json.loads(site.run("eval", "load", *same, "--no-peers", "--clients=4", "--seconds=6").stdout)
    assert report["embedded"] == len(SENTENCES) or report["job_outlasted_it"]
    assert report["searching"][0]["a_second"] > 0
    assert [each["failures"] for each in report["searching"] + report["while_indexing"]] == [{}] * 5
