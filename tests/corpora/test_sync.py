import shutil
from pathlib import Path
from unittest import mock

import pytest
from sqlalchemy import func, select

from groundwell import Principal
from groundwell.errors import NotFoundError
from groundwell.storage.tables import vectors
from tests.corpora.samples import word

FILES = {"a.md": "Apples are red.", "b.txt": "Bananas are yellow.", "sub/c.md": "Cherries are dark."}


def counts(report):
    return report.added, report.updated, report.unchanged, report.removed


def rows(*ids):
    return [{"_id": each, "text": f"Row {each} is about fruit."} for each in ids]


def test_a_second_run_follows_the_folder(site):
    assert counts(site.index(FILES)) == (3, 0, 0, 0)
    assert counts(site.index()) == (0, 0, 3, 0)
    assert counts(site.index({"a.md": "Apples are green.", "b.txt": None, "d.md": "Dates."})) == (1, 1, 1, 1)
    assert site.found("red yellow") == []
    assert site.found("green dark dates") == ["a.md", "d.md", "sub/c.md"]
    assert site.found("fruit", mode="embedding") == ["a.md", "d.md", "sub/c.md"]


def test_chunk_ids_are_never_reused_and_old_vectors_go(site):
    site.index({"a.md": "Apples are red."})
    first = site.search("apples")[0].chunk_id
    site.index({"a.md": "Apples are green."})
    assert site.search("apples")[0].chunk_id != first
    with site.service.database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(vectors)) == 1


def test_losing_most_of_a_folder_needs_prune(site):
    site.index(FILES)
    report = site.index({"a.md": None, "b.txt": None})
    assert report.removed == 0
    assert "--prune" in report.failed[0].reason
    assert site.found("apples") == ["a.md"]
    assert site.index(prune=True).removed == 2


def test_a_refused_removal_stays_refused_though_the_folder_grows(site):
    site.index(FILES)
    site.write(dict.fromkeys(FILES) | {f"{number}.md": f"Note {number}." for number in range(4)})
    assert [site.index().removed for _ in range(3)] == [0, 0, 0]


def test_a_row_that_moved_from_a_broken_file_waits_for_it(site):
    site.index({"a.jsonl": rows("1", "2")})
    assert len(site.index({"a.jsonl": '{"_id": "2", "text": "Fruit."}\n{', "b.jsonl": rows("1")}).failed) == 2
    site.index({"a.jsonl": rows("2")})
    assert site.found("fruit") == ["1", "2"]


def test_renaming_everything_is_no_loss(site):
    site.index({"old/a.md": "Apples.", "old/b.md": "Bananas."})
    (site.folder / "old").rename(site.folder / "new")
    assert counts(site.index()) == (2, 0, 0, 2)


def test_a_folder_that_is_gone_is_an_error_unless_pruned(site):
    site.index(FILES)
    shutil.rmtree(site.folder)
    with pytest.raises(NotFoundError, match="no file or folder"):
        site.index()
    assert site.index(prune=True).removed == 3


def test_two_folders_with_one_path_keep_both_documents(site):
    site.index({"a.md": "Apples are red."})
    site.index({"a.md": "Apples are green."}, path=site.root / "other")
    assert site.found("apples") == ["a.md", "other/a.md"]
    assert counts(site.index(path=site.root / "other")) == (0, 0, 1, 0)


def test_a_path_within_an_indexed_folder_makes_no_duplicate(site):
    site.index(FILES)
    assert counts(site.index({"e.md": "Elderberries are dark."}, path=site.folder / "sub")) == (1, 0, 1, 0)
    assert counts(site.index(path=site.folder / "a.md")) == (0, 0, 1, 0)
    assert site.found("dark") == ["sub/c.md", "sub/e.md"]


def test_rows_keep_their_ids_when_they_move_between_files(site):
    site.index({"a.jsonl": rows("1", "2"), "b.jsonl": rows("3")})
    assert not site.index({"a.jsonl": rows("1", "3"), "b.jsonl": None, "c.jsonl": rows("2")}).failed
    assert site.found("fruit") == ["1", "2", "3"]


def test_rows_of_two_files_that_share_an_id_are_both_kept(site):
    site.index({"a.jsonl": rows("1"), "b.jsonl": rows("1"), "c.jsonl": rows("1")})
    assert site.found("fruit") == ["1", "docs-2/1", "docs/1"]


def test_a_half_readable_file_loses_no_row_and_fails_until_mended(site):
    site.index({"a.jsonl": rows("1", "2", "3")})
    site.write({"a.jsonl": '{"_id": "1", "text": "New fruit."}\n{"_id": "2", "te'})
    for _ in range(2):
        assert [note.path for note in site.index().failed] == ["a.jsonl"]
    assert site.found("fruit") == ["1", "2", "3"]


def test_hidden_files_and_links_are_left_out(site):
    site.write({"secret.md": "Apples are secret."}, site.root)
    (site.folder / "link.md").symlink_to(site.root / "secret.md")
    report = site.index({".hidden.md": "Apples.", "~$lock.md": "Apples.", "a.exe": "Apples.", "a.md": "Apples."})
    assert site.found("apples") == ["a.md"]
    assert sorted(note.path for note in report.skipped) == ["a.exe", "link.md"]


def test_other_languages_bring_the_multilingual_encoder(site):
    site.index(FILES)
    site.index({"假期.md": "员工每年享有二十五天带薪年假。"})
    assert site.search("How much paid holiday do employees get?", mode="embedding")[0].document_id == "假期.md"
    assert site.search("a red fruit", mode="embedding")[0].document_id == "a.md"


def test_nothing_is_read_or_embedded_twice(site):
    site.index({"a.txt": "Apples are red.", "b.md": "# B\n\n## One\n\nFirst.\n\n## Two\n\nSecond."})
    model = site.models.encoder(site.models.english.encoder).model
    with mock.patch.object(model, "run", wraps=model.run) as run:
        with mock.patch("subprocess.Popen") as start:
            site.index()
        start.assert_not_called()
        (site.folder / "a.txt").rename(site.folder / "renamed.txt")
        site.index({"b.md": "# B\n\n## One\n\nFirst.\n\n## Two\n\nChanged."})
    assert [text for call in run.call_args_list for text in call.args[0]] == ["B\n## Two\n\nChanged."]


def test_a_file_that_fails_keeps_its_last_version_and_gets_new_readers(site):
    site.index({"a.docx": word("Apples are red.")})
    assert site.index({"a.docx": b"PK broken"}, options={"readers": ["hr"]}).failed[0].path == "a.docx"
    assert (site.found("apples"), site.found("apples", Principal())) == (["a.docx"], [])


def test_nothing_goes_from_under_a_folder_that_cannot_be_listed(site):
    site.index(FILES)
    listing = Path.iterdir

    def refusing(folder):
        # Permissions do not stop root, as which tests often run.
        if folder.name == "sub":
            raise PermissionError(13, "Permission denied")
        return listing(folder)

    with mock.patch.object(Path, "iterdir", refusing):
        report = site.index(prune=True)
    assert (report.removed, [note.path for note in report.failed]) == (0, ["sub"])


def test_a_dry_run_tells_what_a_real_run_does_and_changes_nothing(site):
    assert counts(site.index(FILES, dry_run=True)) == (3, 0, 0, 0)
    assert site.service.library.collections(Principal()) == []
    site.index()
    plan = site.index({"a.md": "Green.", "b.txt": None, "d.md": "Dates."}, options={"readers": []}, dry_run=True)
    assert plan.planned == {"a.md": "updated", "b.txt": "removed", "d.md": "added"}
    assert site.found("red yellow dates", Principal()) == ["a.md", "b.txt"]
    assert counts(site.index()) == counts(plan)


def test_globs_metadata_and_url_are_remembered(site):
    files = {"A b.MD": "Fruit.", "b.txt": "Fruit.", "drafts/c.md": "Fruit.", "d.md": "---\nteam: it\n---\nFruit."}
    options = {
        "include": ["*.md"],
        "exclude": ["drafts/"],
        "metadata": {"team": "hr"},
        "base_url": "https://x.example/",
    }
    site.index(files, options=options)
    site.index({"e.md": "Fruit.", "drafts/f.md": "Fruit."})
    assert site.found("fruit") == ["A b.MD", "d.md", "e.md"]
    hits = site.search("fruit", filter={"team": "hr"}, diversify=False)
    assert sorted(hit.url for hit in hits) == ["https://x.example/A%20b.MD", "https://x.example/e.md"]
    assert site.index(options={"include": []}).added == 1


def test_another_encoder_embeds_again_and_vectors_never_mix(site):
    site.index(FILES)
    watcher = site.open()
    before = site.search("a red fruit", service=watcher, mode="embedding")
    site.index(embedder=site.models.multilingual.encoder)
    site.index({"d.md": "Dates are sweet."})
    after = site.search("a red fruit", service=watcher, mode="embedding")
    encoder = site.models.encoder(site.models.multilingual.encoder)
    expected = encoder.embed_passages([hit.text for hit in after]) @ encoder.embed_query("a red fruit")
    assert (len(before), len(after)) == (3, 4)
    assert [hit.score for hit in after] == pytest.approx(expected.tolist(), abs=1e-3)
