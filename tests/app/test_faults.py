"""The indexing job under hanging files, crashes, a full disk and rivals."""

import contextlib
import json
import random
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from sqlalchemy import event, func, select

from app.indexing import IndexRequest
from corpora.readers.limits import Limits
from groundwell.storage.tables import chunks, vectors
from tests.conftest import OPERATOR, Site
from tests.corpora.samples import pdf, workbook

COMMAND = [Path(sys.executable).with_name("groundwell"), "index", "docs", "--json"]
WORDS = ["apple", "banana", "cherry", "date", "elder", "fig", "grape", "hazel"]


def contents(site):
    """What a user can tell of a collection. Keyword scores are left out, since removed chunks sway them a while."""
    library = site.service.library
    texts = {
        each.id: library.document(OPERATOR, "default", each.id).text
        for each in library.documents(OPERATOR, "default", "", 10_000)
    }

    def hits(query, mode):
        found = site.search(query, mode=mode, limit=1000)
        return sorted(
            (hit.document_id, hit.start, hit.text, round(hit.score, 3) * (mode == "embedding")) for hit in found
        )

    return texts, [hits(word, "bm25") for word in WORDS], hits("fruit", "embedding")


def fresh_contents(site):
    fresh = Site(site.root / "fresh", site.models)
    with contextlib.closing(fresh):
        fresh.index(path=site.folder)
        found = contents(fresh)
    shutil.rmtree(fresh.root)
    return found


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"seconds": 2}, "longer than 2 s"),
        ({"memory_mb": 150}, "more than 150 MB"),
        ({"file_mb": 1}, "larger than 1 MB"),
    ],
)
def test_a_file_past_a_limit_is_named_and_the_rest_go_on(site, limits, cause):
    site.service = site.open(reading=Limits(**limits))
    report = site.index({"a.md": "Apples.", "huge.csv": "a,b,c\n" + "1,x,3\n" * 3_000_000, "z.md": "Zebras."})
    assert [(note.path, cause in note.reason) for note in report.failed] == [("huge.csv", True)]
    assert site.found("apples zebras") == ["a.md", "z.md"]


def test_every_reader_fits_a_worker(site):
    assert site.index({"a.pdf": pdf([(72, 700, "Apples.")]), "b.xlsx": workbook({"A": [["Bananas"]]})}).failed == []


class CrashError(BaseException):
    """Nothing in the job catches it, so the job stops as if it were killed."""


@contextlib.contextmanager
def crashing(site, statements):
    """Ends the job in the middle of whatever transaction its nth statement is in."""
    left = iter(range(statements))

    def count(*_):
        if next(left, None) is None:
            raise CrashError

    with site.service.database.read() as connection:
        engine = connection.engine
    event.listen(engine, "before_execute", count)
    with contextlib.suppress(CrashError):
        yield
    event.remove(engine, "before_execute", count)


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_edits_and_crashes_ends_as_a_fresh_index(site, seed, monkeypatch):
    monkeypatch.setattr("corpora.sync._BATCH_DOCUMENTS", 2)
    monkeypatch.setattr("retrieval.vectors._SHORT_TAIL", 3)
    generator = random.Random(seed)

    def sentence():
        return " ".join(generator.choices(WORDS, k=3)).capitalize() + "."

    site.index({"kept.md": sentence()})
    for _ in range(3):
        for _ in range(4):
            for _ in range(3):
                name = f"{generator.choice(['', 'sub/'])}{generator.randrange(5)}.md"
                path, action = site.folder / name, generator.choice(["write", "write", "delete", "rename", "rows"])
                if action == "write":
                    site.write({name: "\n\n".join(f"## {word}\n\n{sentence()}" for word in generator.sample(WORDS, 2))})
                elif action == "rows":
                    # Rows are dealt anew between two files, so that ids move from one to the other.
                    rows = [{"id": f"r{each}", "text": sentence()} for each in generator.sample(range(6), 4)]
                    site.write({"a.jsonl": rows[:2], "b.jsonl": rows[2:]})
                elif path.exists():
                    path.unlink() if action == "delete" else path.replace(site.folder / f"{generator.randrange(5)}.md")
            with crashing(site, generator.randrange(120)):
                site.index(prune=True)
            assert site.search("apple banana cherry")
        assert site.index(prune=True).failed == []
        assert contents(site) == fresh_contents(site)
    with site.service.database.read() as connection:
        stored = connection.scalar(select(func.count()).select_from(vectors))
        assert stored == connection.scalar(select(func.count(chunks.c.digest.distinct())))


def many_files():
    generator = random.Random(0)
    return {f"{number}.md": " ".join(generator.choices(WORDS, k=30)) for number in range(300)}


@pytest.mark.live
def test_after_kill_9_search_works_and_the_next_run_finishes(site):
    site.index({"first.md": "Zebras."})
    site.write(many_files())
    with subprocess.Popen(COMMAND, cwd=site.root, env=site.environment(), stderr=subprocess.DEVNULL) as job:
        while job.poll() is None and not site.found("apple"):
            pass
        job.kill()
    assert job.returncode == -signal.SIGKILL
    assert site.found("zebras") == ["first.md"]
    assert "keywords only" in json.loads(site.run("search", "apple", "--json").stdout)["notice"]
    site.index()
    assert contents(site) == fresh_contents(site)


@pytest.mark.live
def test_after_a_full_disk_search_works_and_the_next_run_finishes(site):
    site.index({"first.md": "Zebras."})
    site.close()
    site.write(many_files())

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    full = {
        "cwd": site.root,
        "env": site.environment(),
        "preexec_fn": fill_the_disk,
        "capture_output": True,
        "text": True,
    }
    job = subprocess.run(COMMAND, **full)
    assert job.returncode == 3
    assert "free space" in job.stderr
    assert "first.md" in subprocess.run([COMMAND[0], "search", "zebras"], **full).stdout
    site.service = site.open()
    site.index()
    assert contents(site) == fresh_contents(site)


@pytest.mark.live
def test_two_jobs_at_once_index_each_file_once(site):
    site.write(many_files())
    with subprocess.Popen(COMMAND, cwd=site.root, env=site.environment(), stdout=subprocess.PIPE) as rival:
        ours = site.service.indexer.run(IndexRequest([site.folder]), OPERATOR)
        theirs = json.load(rival.stdout)
    assert ours.added + theirs["added"] == 300
    assert contents(site) == fresh_contents(site)
