import asyncio
import io
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from app.access.keys import NewKey
from app.archive import list_turns, read_trace, read_turn
from app.backup import back_up, restore
from app.document_options import DocumentOptions
from app.models import build_models
from app.requests import ReportRequest, TurnQuery
from app.sessions.views import read_item, read_session
from app.settings import Settings
from groundwell import Principal
from groundwell.errors import ConflictError, InvalidInputError
from tests.conftest import ADA, OPERATOR, Site, eventually

HOMES = Path(__file__).parents[1] / "data/homes"
PAY = {"pay": {"description": "Pays", "url": "http://pay.test/"}}


def fill(site):
    """With one of everything that a home can hold."""
    files = {
        "refunds.md": "Refunds are issued within 14 days.",
        "pay.md": "---\nreaders: hr\nteam: people\n---\n年终奖是九千元。",
    }
    site.index(files, embedder="ngram")
    site.ask("How long do refunds take?", principal=ADA, session_id="s")
    site.service.sessions.patch_state(ADA, "s", {"step": 2})
    site.service.sessions.change(ADA, "s", "attachments", "a.txt", lambda _: "Setup takes 9 days.")
    site.service.remember("I like tea.", ADA)
    site.ask("Pay", principal=ADA, service=site.open(actions=PAY), arguments={"pay": {}})
    for name in ("app", "old"):
        site.service.keys.create("default", NewKey(name=name, user="ada", groups="hr"))
    site.service.keys.revoke("default", "old")


def check(site):
    service = site.service
    assert (site.found("refunds", mode="hybridEmbedding")[-1], site.found("年终奖", ADA)) == ("refunds.md", [])
    assert site.found("年终奖", Principal(groups=frozenset({"hr"})), filter={"team": "people"}) == ["pay.md"]
    assert [each.text for each in service.memories.all(ADA)] == ["I like tea."]
    assert [(each.name, each.groups, bool(each.revoked_at)) for each in service.keys.all(None)] == [
        ("app", ("hr",), False),
        ("old", ("hr",), True),
    ]
    assert service.report(ReportRequest(), OPERATOR).summary.statuses == {"grounded": 1, "needs_approval": 1}
    with service.database.read() as connection:
        session = read_session(connection, ADA, "s", None)
        assert (session.state, session.messages[1].evidence[0].text) == (
            {"step": 2},
            "Refunds are issued within 14 days.",
        )
        assert read_item(connection, ADA, "s", "attachments", "a.txt") == "Setup takes 9 days."
        paused, answered = list_turns(connection, ADA, TurnQuery()).turns
        assert read_turn(connection, ADA, answered.id).drafts[0].audit.passed
        assert read_trace(connection, ADA, answered.trace_id).spans
        approval = read_turn(connection, ADA, paused.id).reply.approval
    with pytest.raises(ConflictError, match="expired"):
        asyncio.run(service.decide(approval.id, True, ADA))


@pytest.fixture
def restored(tmp_path, models):
    sites = []

    def from_backup(file):
        restore(file, tmp_path / "restored/home")
        sites.append(Site(tmp_path / "restored", models))
        return sites[0]

    yield from_backup
    for each in sites:
        each.close()


@pytest.mark.parametrize("file", sorted(HOMES.glob("*.zip")), ids=lambda file: file.stem)
def test_a_home_of_each_stored_format_opens_whole(restored, file):
    check(restored(file))


def test_the_commands_back_up_and_restore_and_list_the_keys(site, models):
    fill(site)
    assert [site.run("backup", "a.zip").returncode for _ in range(2)] == [0, 2]
    refused = site.run("restore", "a.zip")
    assert (refused.returncode, "not empty" in refused.stderr) == (2, True)
    done = site.run("restore", "a.zip", GROUNDWELL_HOME=str(site.root / "new/home"))
    assert (done.returncode, "app: tenant default" in done.stdout, "old:" in done.stdout) == (0, True, False)
    check(copy := Site(site.root / "new", models))
    copy.close()


def test_a_backup_that_is_made_while_writing_holds_all_that_was_acknowledged(shop, restored):
    stop, written = threading.Event(), []

    def write():
        while not stop.is_set():
            shop.service.sessions.patch_state(ADA, "s", {"last": len(written)})
            written.append(1)

    (writer := threading.Thread(target=write)).start()
    before = eventually(lambda: len(written) > 20 and len(written))
    with shop.service.indexer.turn_at(shop.service.indexer.writer("default", "default").collection):
        job = shop.service.jobs.submit(
            OPERATOR, "default", [("late.md", io.BytesIO(b"Parking is free."))], DocumentOptions()
        )
        back_up(shop.home, shop.root / "a.zip")
    stop.set()
    writer.join()
    copy = restored(shop.root / "a.zip")
    with copy.service.database.read() as connection:
        assert read_session(connection, ADA, "s", None).state["last"] >= before - 1
    copy.service.jobs.resume()
    eventually(lambda: copy.service.jobs.get(OPERATOR, job.id).state == "done")
    assert copy.found("parking") == ["late.md"]


def test_a_damaged_backup_leaves_the_home_empty(shop):
    back_up(shop.home, file := shop.root / "a.zip")
    whole = file.read_bytes()
    for damaged in (whole[:-100], whole[:500] + b"\0" * 50 + whole[550:]):
        file.write_bytes(damaged)
        with pytest.raises(InvalidInputError, match="damaged"):
            restore(file, shop.root / "new")
        assert list((shop.root / "new").iterdir()) == []


if __name__ == "__main__":
    # Keeps a home of today's format: python -m tests.app.test_backup 0002
    with tempfile.TemporaryDirectory() as folder:
        fill(made := Site(Path(folder), build_models(Settings())))
        back_up(made.home, HOMES / f"{sys.argv[1]}.zip")
        made.close()
