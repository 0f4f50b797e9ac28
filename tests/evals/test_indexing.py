import math

import pytest

from evals.datasets import read_judged
from evals.indexing import measure
from evals.ndcg import ndcg_at_10


def test_ndcg():
    assert ndcg_at_10(["x", "a"], {"a": 1}) == pytest.approx(1 / math.log2(3))
    assert ndcg_at_10(["a", "b"], {"a": 2, "b": 1}) == 1
    assert ndcg_at_10([*"0123456789", "a"], {"a": 1}) == 0


def test_our_own_run_is_timed_and_scored(site, monkeypatch):
    monkeypatch.setattr("evals.peers._PEERS", {"Absent": "no_such_package"})
    corpus = [{"_id": "a", "text": "Apples are red."}, {"_id": "b", "text": "Trains run late."}]
    queries = [{"_id": "q", "text": "fruit"}, {"_id": "r", "text": "railway"}]
    site.write(
        {"corpus.jsonl": corpus, "queries.jsonl": queries, "qrels/t.tsv": "query\tdoc\tscore\nq\ta\t1\nr\ta\t1\n"}
    )
    (timing,) = measure(site.service, read_judged(site.folder), site.home, None, lambda *_: None)
    assert (timing.system, timing.passages) == ("Groundwell", 2)
    assert timing.ndcg == pytest.approx((1 + 1 / math.log2(3)) / 2, abs=1e-4)
