import random
import shutil
from typing import get_args

import pytest
from filelock import FileLock
from rank_bm25 import BM25Okapi

from corpora.document import Document
from corpora.edits import put_documents
from corpora.scope import Scope
from retrieval.modes import Mode
from tests.conftest import OPERATOR


def test_bm25_scores_match_an_independent_implementation(site):
    generator = random.Random(0)
    corpus = [[f"w{generator.randrange(60)}" for _ in range(generator.randint(5, 30))] for _ in range(200)]
    site.index({"a.jsonl": [{"id": at, "text": " ".join(words)} for at, words in enumerate(corpus)]})
    expected = BM25Okapi(corpus, k1=1.2, b=0.75).get_scores(["w7"])
    # The two differ in the formula for a term's weight, which is one factor for all of its hits.
    ratios = [hit.score / expected[int(hit.document_id)] for hit in site.search("w7", mode="bm25")]
    assert len(ratios) == 10
    assert max(ratios) == pytest.approx(min(ratios), rel=0.005)


def test_the_default_mode_finds_by_meaning_and_by_identifier(site):
    site.index({"a.md": "Staff get 25 days of holiday.", "b.md": "INC-20488 is closed.", "c.md": "INC-20499 is open."})
    assert site.search("employee vacation allowance")[0].document_id == "a.md"
    assert site.search("INC-20499")[0].document_id == "c.md"
    assert site.search("employee vacation allowance", rerank=True, limit=1)[0].document_id == "a.md"


@pytest.mark.parametrize("query", ['"unclosed AND (', "terms:* OR key:[0 TO 9]", "???", "the", "😀", "a " * 4000])
def test_any_text_is_a_valid_query(handbook, query):
    assert len(handbook.search(query, limit=3)) == 3
    assert all(len(handbook.search(query, mode=mode, limit=3)) <= 3 for mode in get_args(Mode))


@pytest.mark.parametrize(
    "damage",
    [
        shutil.rmtree,
        lambda folder: [each.write_text("junk") for each in folder.rglob("*.term")],
        lambda folder: [each.write_text("x") for each in folder.rglob("*.*") if each.is_file()],
    ],
)
@pytest.mark.embedded
def test_indexes_are_rebuilt_from_the_database(site, damage):
    site.index({"a.md": "Apples are red.", "b.md": "Bananas."})
    site.index({"b.md": "Bananas are yellow."})
    before = site.search("yellow fruit")
    site.close()
    damage(site.home / "indexes")
    site.service = site.open()
    assert [hit.chunk_id for hit in site.search("yellow fruit")] == [hit.chunk_id for hit in before]
    assert site.found("yellow") == ["b.md"]


def test_an_open_service_follows_what_another_indexes(site):
    site.index({"a.md": "Apples are red.", "b.md": "Bananas.", "c.md": "Cherries."})
    watcher = site.open()
    for files, expected in [
        ({}, "abc"),
        ({"d.md": "Dates."}, "abcd"),
        ({"a.md": None}, "bcd"),
        ({"e.md": "Figs."}, "bcde"),
    ]:
        site.index(files)
        hits = site.search("fruit", service=watcher, mode="embedding")
        assert sorted(hit.document_id[0] for hit in hits) == list(expected)


@pytest.mark.embedded
def test_a_stale_index_serves_no_deleted_text_and_says_that_it_is_behind(site):
    site.index({"a.md": "Apples are red.", "b.md": "Bananas are red."})
    (keywords,) = (site.home / "indexes").glob("*/keywords-*/")
    shutil.copytree(keywords, site.root / "stale")
    site.index({"a.md": None})
    shutil.rmtree(keywords)
    shutil.copytree(site.root / "stale", keywords)
    with FileLock(f"{keywords}.lock"):
        result = site.result("red", service=site.open(), mode="bm25")
    assert [hit.document_id for hit in result.hits] == ["b.md"]
    assert "under way" in result.notice


def test_a_few_early_vectors_do_not_push_aside_the_keywords(site):
    site.index({"old.md": "Trains run late."})
    writer = site.service.indexer.writer("default", "default")
    texts = {"a": "Apples.", "b": "Apples and pears.", "c": "Pears.", "d": "Figs."}
    put_documents(
        writer, Scope(OPERATOR), {key: Document(title="", text=text) for key, text in texts.items()}, public=False
    )
    result = site.result("apples")
    assert [hit.document_id for hit in result.hits] == ["a", "b", "old.md"]
    assert "keywords only" in result.notice


def test_a_hit_is_explained_by_each_list_that_holds_it(site):
    site.index({"a.md": "Apples are red.", "b.md": "Trains run late."})
    first, second = site.search("apples", explain=True, rerank=True)
    assert [(each.mode, each.rank) for each in first.explanation] == [
        ("bm25", 1),
        ("embedding", 1),
        ("hybridEmbedding", 1),
        ("rerank", 1),
    ]
    assert first.explanation[1].score == pytest.approx(site.search("apples", mode="embedding")[0].score)
    assert [each.mode for each in second.explanation] == ["embedding", "hybridEmbedding", "rerank"]
    assert site.search("apples")[0].explanation is None


@pytest.mark.embedded
def test_indexes_of_a_later_copy_of_the_database_are_not_trusted(site, monkeypatch):
    monkeypatch.setattr("retrieval.vectors._SHORT_TAIL", 1)
    site.index({"a.md": "Apples."}, embedder="ngram")
    for files, copy in [({"b.md": "Bananas."}, "out"), ({"b.md": None, "c.md": "Cherries."}, "back")]:
        site.close()
        shutil.copy(*[site.home / "groundwell.db", site.root / "backup"][:: 1 if copy == "out" else -1])
        site.service = site.open()
        site.index(files)
    assert (site.found("cherries"), site.found("bananas")) == (["c.md"], [])
    best = site.search("Cherries.", mode="embedding")[0]
    assert (best.document_id, best.score) == ("c.md", pytest.approx(1, abs=0.01))


def test_a_filter_keeps_the_scores_and_the_best_hits_wherever_its_chunks_lie(site):
    chance = random.Random(0)
    texts = [" ".join(chance.choices(["tea", "milk", "sugar", "cup"], k=chance.randint(1, 30))) for _ in range(600)]
    site.index(
        {"a.jsonl": [{"id": str(at), "text": each, "metadata": {"at": at}} for at, each in enumerate(texts)]},
        embedder="ngram",
    )

    def scores(limit, **more):
        return {
            int(each.document_id): each.score
            for each in site.search("tea cup", mode="bm25", diversify=False, limit=limit, **more)
        }

    every = scores(600)
    for kept in ([0], [599], range(100, 250), [*range(50), *range(500, 600)], range(0, 600, 7), range(400)):
        found = scores(10, filter={"at": list(kept)})
        assert found == pytest.approx({at: every[at] for at in found if at in kept})
        assert list(found.values()) == pytest.approx(
            sorted((every[at] for at in kept if at in every), reverse=True)[:10]
        )
