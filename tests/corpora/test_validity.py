import pytest

from corpora.validity import with_plain_validity


def policy(days, **fields):
    return "---\n" + "".join(f"{name}: {value}\n" for name, value in fields.items()) + f"---\nRefunds take {days} days."


@pytest.mark.parametrize("mode", ["bm25", "embedding", "hashLexical"])
def test_only_what_is_in_force_is_found(site, mode):
    site.index(
        {
            "old.md": policy(7, expires="2020-06-30"),
            "now.md": policy(14),
            "next.md": policy(30, effective_from="2999-01-01", supersedes="now.md"),
        }
    )
    assert site.found("refunds", mode=mode) == ["now.md"]
    assert site.found("refunds", mode=mode, in_force="2020-06-30") == ["now.md", "old.md"]
    assert site.found("refunds", mode=mode, in_force="2999-01-01") == ["next.md"]
    assert site.found("refunds", mode=mode, in_force=False) == ["next.md", "now.md", "old.md"]


def test_a_document_follows_its_successors_coming_and_going(site):
    site.index({"a.md": policy(14), "x.md": "Nothing."})
    for successor, found in [
        (None, ["a.md"]),
        (policy(30, supersedes="a.md"), ["b.md"]),
        (policy(30), ["a.md", "b.md"]),
        (policy(30, supersedes="[a.md, b.md]"), ["b.md"]),
    ]:
        site.index({"b.md": successor} if successor else {})
        assert site.found("refunds") == found
    site.index({"b.md": None})
    assert site.found("refunds") == ["a.md"]


@pytest.mark.parametrize(
    "written", ["2027-03-04", "2027/03/04", "4 March 2027", "March 4, 2027", "2027-03-04 10:00:00+01:00"]
)
def test_a_day_may_be_written_in_any_clear_way(written):
    assert with_plain_validity({"Effective-From": written}) == {"effective_from": "2027-03-04"}


@pytest.mark.parametrize("written", ["03/04/2027", "March 2027", "soon", "2027"])
def test_an_unclear_day_fails_its_file(site, written):
    (failure,) = site.index({"a.md": policy(14, expires=written)}).failed
    assert "YYYY-MM-DD" in failure.reason


def test_an_old_document_is_quoted_with_a_warning(site):
    site.index({"a.md": policy(14, as_of="2020-01-01", max_age_days=365)})
    answer = site.ask("How long do refunds take?")
    assert (answer.status, [each.code for each in answer.audit.issues]) == ("grounded", ["staleEvidence"])


def test_documents_that_disagree_are_both_quoted(site):
    site.index(
        {"a.md": f"# Terms\n\n{policy(14)[8:]} However, food is excluded.", "b.md": f"# Help\n\n{policy(30)[8:]}"}
    )
    answer = site.ask("How long do refunds take?").answer
    assert "14 days" in answer
    assert "30 days" in answer
