import json

from evals.answers import as_keywords


def test_each_kind_of_question_is_scored(site):
    corpus = [
        {"_id": "a", "title": "Refunds", "text": "Refunds are issued within 14 days."},
        {"_id": "b", "title": "Laptops", "text": "Laptops are replaced every four years."},
    ]
    questions = [
        {"question": "When are refunds issued?", "answers": ["14 days"], "doc_ids": ["a"]},
        {"question": "How often are laptops replaced?", "answers": ["not what it says"], "doc_ids": ["b"]},
        {"question": "Who won the World Cup?", "answers": [], "doc_ids": []},
    ]
    site.write({"shop/corpus.jsonl": corpus, "shop/questions.jsonl": questions})
    scores = {score["kind"]: score for score in json.loads(site.run("eval", "answers", "docs", "--json").stdout)}
    assert (scores["answerable"]["answered"], scores["answerable"]["has_gold"]) == (1.0, 0.5)
    assert (scores["off-topic"]["questions"], scores["off-topic"]["abstained"]) == (2, 1.0)
    assert (scores["unanswerable"]["questions"], scores["unanswerable"]["abstained"]) == (1, 1.0)


def test_questions_become_keywords():
    assert as_keywords("How many points did the Panthers give up?") == "points panthers give up"
    assert as_keywords("员工的年假是什么？").replace(" ", "") == "员工年假"
