"""A home that is moved to the cluster, and how alike the two then rank."""

import random
from contextlib import closing
from typing import get_args

import pytest
from sqlalchemy import text, update

from app.document_options import DocumentOptions
from corpora.document import Document
from groundwell import Principal
from groundwell.storage.tables import approvals, schema
from retrieval.cluster import indexes, vectors
from retrieval.modes import Mode
from tests.app.test_backup import check, fill
from tests.conftest import OPERATOR, SAMPLE, Site, eventually

pytestmark = pytest.mark.cluster


@pytest.fixture
def home(site, models):
    """The embedded tier, in the same folder as `site`."""
    with closing(Site(site.root, models, embedded=True)) as embedded:
        yield embedded


def rows(site):
    with site.service.database.read() as connection:
        return {each.name: sorted(map(repr, connection.execute(each.select()))) for each in schema.sorted_tables}


def test_a_home_moves_whole_and_only_once(site, home):
    fill(home)
    with home.service.database.write() as connection:
        connection.execute(update(approvals).values(expires_at=0))
    assert "groundwell move" in site.run("keys", "create", "early").stderr
    assert site.run("move").stdout == "Moved.\n"
    assert rows(site) == rows(home)
    check(site)
    again = site.run("move")
    assert (again.returncode, "already holds" in again.stderr) == (2, True)
    assert site.run("backup", "a.zip").returncode == home.run("worker").returncode == 2


def test_a_job_that_was_waiting_is_done_after_the_move_and_no_key_is_used_again(site, home):
    home.index({"a.md": "Apples.", "b.md": "Bananas."}, embedder="ngram")
    (gone,) = home.search("bananas", mode="bm25")
    home.service.library.delete(OPERATOR, "default", "b.md")
    home.service.indexer.steps.close()
    with (home.folder / "b.md").open("rb") as file:
        job = home.service.jobs.submit(OPERATOR, "default", [("b.md", file)], DocumentOptions())
    assert site.run("move").returncode == 0
    with site.working():
        eventually(lambda: site.service.jobs.get(OPERATOR, job.id).state == "done")
    assert int(site.search("bananas", mode="bm25")[0].chunk_id) > int(gone.chunk_id)


def test_both_tiers_score_the_handbook_alike(site, home):
    home.index(path=SAMPLE)
    assert site.run("move").returncode == 0
    for query in ("How long do refunds take?", "X300 battery price", "去北京出差的住宿上限", "parental leave"):
        for mode in get_args(Mode):
            ours, theirs = (each.search(query, mode=mode, limit=3) for each in (site, home))
            assert ours[0].chunk_id == theirs[0].chunk_id
            assert [hit.score for hit in ours] == pytest.approx([hit.score for hit in theirs], abs=0.02, rel=0.02)


@pytest.mark.parametrize("most_spelt_out", [5, 10_000])
def test_filters_and_readers_keep_their_recall_on_a_graph(site, home, monkeypatch, most_spelt_out):
    monkeypatch.setattr(vectors, "GRAPH_FROM", 100)
    monkeypatch.setattr(indexes, "_MOST_SPELT_OUT", most_spelt_out)
    generator = random.Random(0)
    words = ["".join(generator.choices("abcdefghijklmnop", k=6)) for _ in range(200)]
    notes = [
        {"id": at, "text": " ".join(["common", *generator.choices(words, k=generator.randint(4, 30))]), "lot": at % 100}
        | ({"readers": ["hr"]} if at % 3 else {})
        for at in range(1500)
    ]
    for each in (home, site):
        each.index({"notes.jsonl": notes}, embedder="ngram")
    with site.service.database.read() as connection:
        assert connection.scalar(text(f"SELECT has_graph FROM {vectors.SCHEMA}.tables"))
    for principal in (OPERATOR, Principal()):
        for lots in (100, 25, 2):
            for mode in ("bm25", "hashLexical", "embedding"):
                asked = {"mode": mode, "filter": {"lot": {"lt": lots}}, "diversify": False}
                ours, theirs = (each.search(f"common {words[lots]}", principal, **asked) for each in (site, home))
                assert [hit.score for hit in ours] == pytest.approx([hit.score for hit in theirs], rel=0.03)
                assert all(int(hit.document_id) % 100 < lots for hit in ours)
                assert principal.operator or all(int(hit.document_id) % 3 == 0 for hit in ours)


def test_what_sqlite_takes_postgresql_takes(site):
    long = random.Random(0).randbytes(20_000).hex()
    for name, metadata in {"a": {"note": long}, "B": {}}.items():
        site.service.library.put(
            OPERATOR, "default", name, Document(title="", text="Apples.", metadata=metadata), public=False
        )
    assert site.found("apples", filter={"note": long}) == ["a"]
    assert site.found("apples", filter={"note": "\0"}) == []
    assert [each.id for each in site.service.library.documents(OPERATOR, "default", "", 5)] == ["B", "a"]
    site.service.sessions.patch_state(OPERATOR, "s", {"a\0": "\\u0000\0"})
