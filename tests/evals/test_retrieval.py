import json
import math

import pytest


def test_each_mode_is_scored(site):
    corpus = [{"_id": "a", "text": "Apples are red."}, {"_id": "b", "text": "Red trains are red."}]
    site.write(
        {"corpus.jsonl": corpus, "queries.jsonl": [{"_id": "q", "text": "red"}], "qrels/t.tsv": "q\td\ts\nq\ta\t1\n"}
    )
    done = site.run("eval", "retrieval", "docs", "--embedder", "ngram", "--no-peers", "--json")
    scores = {each["system"]: each["ndcg"] for each in json.loads(done.stdout)}
    assert list(scores) == ["hashLexical", "bm25", "hybrid", "embedding", "hybridEmbedding"]
    assert scores["bm25"] == pytest.approx(1 / math.log2(3), abs=1e-4)


@pytest.mark.live
def test_speed_and_recall_are_measured_at_two_sizes(site):
    site.write({f"{at}.md": f"# Topic {at}\n\nThe shop sells {at} kinds of tea." for at in range(30)})
    report = json.loads(site.run("eval", "speed", "docs", "--passages=20", "--large=60", "--no-peers", "--json").stdout)
    assert [(each["passages"], each["queries"]) for each in report["timings"]] == [(20, 19)] * 2 + [(60, 19)] * 2
    whole = [each for each in report["recalls"] if each["filter"] == "none"]
    assert [(each["kept"], each["recall"]) for each in whole] == [(20, 1)] + [(60, 1)] * 3
