import math
from typing import get_args

import pytest

from groundwell import Principal
from retrieval.modes import Mode

MODES = get_args(Mode)
LEXICAL = ["hashLexical", "bm25", "hybrid"]


def test_hash_lexical_is_the_cosine_of_term_counts(site):
    rows = [{"id": "a", "text": "apple apple pear"}, {"id": "b", "text": "the apple"}, {"id": "c", "text": "fig"}]
    site.index({"a.jsonl": rows}, embedder="ngram")
    scores = {hit.document_id: hit.score for hit in site.search("apples and pears", mode="hashLexical")}
    assert scores == pytest.approx({"a": 3 / math.sqrt(10), "b": 1 / math.sqrt(2)}, rel=2**-8 if site.cluster else None)


@pytest.mark.embedded
def test_hashing_costs_nothing_until_it_is_used_and_takes_any_width(site):
    site.index({"a.jsonl": [{"id": at, "text": f"w{at}"} for at in range(1200)]}, embedder="ngram")
    assert not list(site.home.glob("indexes/*/hashed*"))
    assert site.search("w700", mode="hashLexical")[0].document_id == "700"
    assert site.search("w700", mode="hashLexical", service=site.open())[0].document_id == "700"
    narrow = site.search("w700", mode="hashLexical", limit=1000, service=site.open(retrieval={"hash_width": 64}))
    assert 10 < len(narrow) < 200
    assert "700" in [hit.document_id for hit in narrow]


def test_ngrams_and_the_lexical_modes_need_no_model(site):
    site.write({"a.md": "Refunds take a fortnight.", "b.md": "退款需要十四天。", "c.md": "Trains run late."})
    offline = {"GROUNDWELL_MODELS__CACHE": str(site.root / "no-models"), "HF_HUB_OFFLINE": "1"}
    assert site.run("index", "docs", "--embedder", "ngram", **offline).returncode == 0
    assert site.run("search", "refunds", "--mode", "hybrid", **offline).stdout.startswith("1. a.md")
    assert not (site.root / "no-models").exists()
    assert site.search("fortnigt", mode="embedding")[0].document_id == "a.md"
    assert all(site.search("退款", mode=mode)[0].document_id == "b.md" for mode in MODES)


def test_a_reader_of_five_chunks_among_many_gets_those_five_in_every_mode(site):
    rows = [{"id": f"p{at}", "text": f"budget budget {at}", "readers": ["all"]} for at in range(700)]
    own = [
        {
            "id": f"m{at}",
            "text": f"A long memo {at} on trains, with a budget.",
            "readers": ["few"],
            "metadata": {"n": at},
        }
        for at in range(5)
    ]
    site.index({"a.jsonl": rows + own}, embedder="ngram")
    for mode in MODES:
        assert site.found("budget", Principal(groups=frozenset({"few"})), mode) == [row["id"] for row in own]
        assert site.found("budget", mode=mode, filter={"n": {"gte": 3}}) == ["m3", "m4"]
        assert site.found("budget", Principal(), mode) == []


def test_identifiers_are_found_whole_and_by_parts(site):
    texts = {
        "ticket": "See INC-20488.",
        "cpp": "Written in C++.",
        "c": "Written in C.",
        "api": "Call File.readAsBytes.",
    }
    site.index({f"{name}.md": text for name, text in texts.items()}, embedder="ngram")
    wanted = {"inc20488": "ticket", "20488": "ticket", "ＩＮＣ－２０４８８": "ticket", "c++": "cpp"}
    for query, name in (wanted | dict.fromkeys(["File.readAsBytes", "readasbytes", "read bytes"], "api")).items():
        assert [site.search(query, mode=mode)[0].document_id for mode in LEXICAL] == [f"{name}.md"] * 3, query


def test_a_name_is_found_as_people_type_it(site):
    site.index({"a.md": "Set max_retry_count.", "b.md": "Søren", "c.md": "O’Brien", "d.md": "Łódź"}, embedder="ngram")
    assert [site.found(each) for each in ("maxRetryCount", "soren", "obrien", "lodz")] == [[f"{x}.md"] for x in "abcd"]


def test_each_language_is_stemmed_as_its_own(site):
    texts = {
        "es": "Los empleados pueden solicitar información sobre las vacaciones cuando hayan trabajado seis meses.",
        "de": "Die Häuser werden nur dann verkauft, wenn alle Verträge schon von uns unterschrieben worden sind.",
        "ru": "Сотрудники получают компенсацию за командировки в течение месяца.",
        "th": "พนักงานสามารถลาพักร้อนได้ปีละสิบวัน",
        "en": "The café sells a mod for the game.",
    }
    site.index({f"{name}.md": text for name, text in texts.items()}, embedder="ngram")
    wanted = {"trabajar": "es", "informacion": "es", "Haus": "de", "командировка": "ru", "พักร้อน": "th", "cafes": "en"}
    for query, name in wanted.items():
        assert [site.found(query, mode=mode) for mode in LEXICAL] == [[f"{name}.md"]] * 3, query
    assert site.found("modo") == []


def test_words_that_look_like_function_words_or_touch_another_script_count(site):
    texts = {
        "1.md": "The HR policy.",
        "2.md": "The IT policy.",
        "3.md": "酒店",
        "4.md": "酒吧",
        "5.md": "บริษัทแจกiPhoneให้",
    }
    site.index(texts, embedder="ngram")
    found = [site.search(query, mode="bm25")[0].document_id for query in ("IT policy", "酒吧", "iphone")]
    assert found == ["2.md", "4.md", "5.md"]
    assert site.search("???") == []


def test_an_english_question_finds_a_chinese_document(handbook):
    hits = handbook.search("What is the hotel limit for a business trip to Beijing?", limit=3)
    assert any("北京" in hit.text for hit in hits)


def test_what_the_encoder_cannot_read_is_ranked_by_its_keywords(site):
    texts = {"a.md": "退款需要十四天。", "b.md": "年假有二十天。", "c.md": "退货需要发票。", "d.md": "Trains run late."}
    site.index(texts, embedder=site.models.english.encoder)
    assert [hit.document_id for hit in site.search("退款")] == ["a.md", "c.md"]
    assert [hit.document_id for hit in site.search("railway delays")] == ["d.md"]
