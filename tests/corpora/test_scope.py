from typing import get_args

import pytest

from app.indexing import IndexRequest
from app.requests import SearchRequest
from corpora.folders import FolderOptions
from groundwell import Principal
from groundwell.errors import ConflictError, NotFoundError
from retrieval.modes import Mode
from tests.conftest import OPERATOR

ANYONE, HR = Principal(), Principal(groups=frozenset({"hr"}))
MODES = get_args(Mode)


@pytest.mark.parametrize("mode", MODES)
def test_a_reader_gets_their_few_documents_among_many_better_ones(site, mode):
    secret = [{"id": f"s{each}", "text": "Salary bands.", "readers": ["board"]} for each in range(450)]
    mine = {"id": "mine", "text": "A long note on many things, one of them salary.", "readers": ["hr"]}
    site.index({"a.jsonl": [*secret, mine, {"id": "nobody", "text": "Salary bands.", "readers": []}]})
    assert site.found("salary bands", HR, mode) == ["mine"]
    assert site.found("salary bands", ANYONE, mode) == []
    assert "nobody" not in site.found("salary bands", mode=mode, limit=1000)


def test_readers_are_remembered_until_the_folder_is_made_public(site):
    site.index({"a.md": "Salary bands."})
    site.index(options={"readers": ["hr"]})
    site.index({"b.md": "Salary reviews."})
    assert (site.found("salary", ANYONE), site.found("salary", HR)) == ([], ["a.md", "b.md"])
    assert site.ask("What are the salary bands?", principal=ANYONE).evidence == []
    site.index(options={"readers": None})
    assert site.found("salary", ANYONE) == ["a.md", "b.md"]


def test_indexing_a_parent_does_not_open_a_restricted_folder(site):
    site.index({"a.md": "Salary bands."}, path=site.folder / "hr", options={"readers": ["hr"]})
    site.index({"hr/b.md": "Salary reviews.", "c.md": "Salary dates."}, options={"readers": None})
    assert site.found("salary", ANYONE) == ["c.md"]


def test_renaming_a_restricted_folder_does_not_open_it(site):
    site.index({"a.md": "Salary bands."}, path=site.folder / "hr", options={"readers": ["hr"]})
    site.index({"b.md": "Lunch."})
    (site.folder / "hr").rename(site.folder / "people")
    assert "--readers" in site.index().failed[0].reason
    assert site.found("salary", ANYONE) == []
    site.index(path=site.folder / "people", options={"readers": ["hr"]})
    assert not site.index().failed
    assert (site.found("salary", ANYONE), site.found("salary", HR)) == ([], ["people/a.md"])


def test_a_text_keeps_its_readers_through_a_pruned_rename(site):
    site.index({"a.md": "Salary bands."}, path=site.folder / "hr", options={"readers": ["hr"]})
    site.index({"b.md": "Lunch."})
    (site.folder / "hr").rename(site.folder / "people")
    site.index(prune=True)
    (site.folder / "people/a.md").rename(site.folder / "c.md")
    site.index()
    assert (site.found("salary", ANYONE), site.found("salary", HR)) == ([], ["c.md"])


def test_readers_reach_an_inner_folder_that_is_named_first(site):
    site.index({"a.md": "Salary bands."}, path=site.folder / "hr", options={"readers": None})
    request = IndexRequest([site.folder / "hr", site.folder], options=FolderOptions(readers=["hr"]))
    site.service.indexer.run(request, HR)
    assert site.found("salary", ANYONE) == []


def test_a_link_hands_its_readers_to_the_next_folder_that_it_points_at(site):
    link = site.root / "current"
    for version, options in (("v1", {"readers": ["hr"]}), ("v2", None)):
        site.write({"a.md": f"Salary bands {version}."}, site.root / version)
        link.unlink(missing_ok=True)
        link.symlink_to(site.root / version)
        site.index(path=link, options=options)
    assert (site.found("salary", ANYONE), site.found("v2", HR)) == ([], ["v2/a.md"])


def test_a_link_that_was_once_public_does_not_open_its_folder_again(site):
    link = site.root / "current"
    link.symlink_to(site.folder)
    site.index({"a.md": "Salary bands."}, path=link, options={"readers": None})
    site.index(options={"readers": ["hr"]})
    site.index(path=link)
    assert (site.found("salary", ANYONE), site.found("salary", HR)) == ([], ["a.md"])


def test_a_link_does_not_widen_the_readers_that_its_folder_was_given_since(site):
    link = site.root / "current"
    link.symlink_to(site.folder)
    site.index({"a.md": "Salary bands."}, path=link, options={"readers": ["hr", "staff"]})
    site.index(options={"readers": ["hr"]})
    with pytest.raises(ConflictError, match="--readers"):
        site.index(path=link)
    assert site.found("salary", Principal(groups=frozenset({"staff"}))) == []


def test_a_row_that_drops_its_readers_keeps_them_until_made_public(site):
    site.index({"a.jsonl": [{"id": "1", "text": "Salary.", "readers": ["hr"]}]})
    site.index({"a.jsonl": [{"id": "1", "text": "Salary bands."}]})
    assert site.found("salary", ANYONE) == []
    site.index(options={"readers": None})
    assert site.found("salary", ANYONE) == ["1"]


def test_tenants_do_not_see_each_other(site):
    site.index({"a.md": "Salary bands."})
    with pytest.raises(NotFoundError):
        site.search("salary", Principal(tenant="other", operator=True))


def test_filters(site):
    metadata = [
        {"team": "hr", "year": 2024, "tags": ["x", "y"], "draft": True, "on": "2024-05-01"},
        {"team": "it", "year": "2025", "tags": ["y"], "draft": False, "on": "2025-05-01"},
        {},
    ]
    site.index({"a.jsonl": [{"id": at, "text": "Policy.", "metadata": each} for at, each in enumerate(metadata)]})
    for conditions, expected in [
        ({"team": "hr"}, ["0"]),
        ({"team": {"in": ["hr", "it"]}, "year": {"gt": 2024}}, ["1"]),
        ({"tags": "y"}, ["0", "1"]),
        ({"draft": False}, ["1"]),
        ({"draft": 0}, []),
        ({"on": {"gte": "2024-01-01", "lt": "2025-01-01"}}, ["0"]),
        ({"team": "' OR 1=1 --"}, []),
        ({"team": {"in": []}}, []),
    ]:
        assert [site.found("policy", mode=mode, filter=conditions) for mode in MODES] == [expected] * len(MODES)


def test_a_number_may_be_given_as_text_and_a_day_takes_in_its_times(site):
    row = {"id": "a", "text": "Policy.", "metadata": {"year": 2025, "floor": "9", "at": "2025-03-01T10:00:00"}}
    site.index({"a.jsonl": [row]}, embedder="ngram")
    kept = [{"year": "2025"}, {"year": {"gte": "2025"}}, {"at": {"lte": "2025-03-01"}}, {"at": {"gt": "2025-03-01"}}]
    assert [site.found("policy", filter=each) for each in kept] == [["a"], ["a"], ["a"], []]
    for conditions, expected in [
        ({"at": "2025-03-01"}, ["a"]),
        ({"at": ["2025-02-28", "2025-03-02"]}, []),
        ({"at": {"gte": "2025"}}, ["a"]),
        ({"floor": {"gte": "10"}}, []),
        ({"floor": {"gt": "8.5", "lt": "10"}}, ["a"]),
        ({"floor": {"lt": "9.0"}}, []),
    ]:
        assert site.found("policy", filter=conditions) == expected


@pytest.mark.embedded
@pytest.mark.parametrize("wanted", [{"lt": 500}, {"in": [1, 2]}])
def test_a_filter_is_tested_on_one_chunk_without_reading_the_other_documents(site, wanted):
    site.index(
        {"a.jsonl": [{"id": str(at), "text": "Hi.", "metadata": {"lot": 1 + at % 2}} for at in range(300)]},
        embedder="ngram",
    )
    scope, steps = SearchRequest(query="a", filter={"lot": wanted}).search_for(OPERATOR).scope, []
    with site.service.database.read() as connection:
        connection.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 1)
        assert scope.admitted(connection, [300]).tolist() == [300]
    assert len(steps) < 400
