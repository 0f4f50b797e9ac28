import pytest

POLICY = (
    "Refunds are approved within 14 days of the return reaching our warehouse, and the money goes back to the card "
    "that paid for the order, after the team has checked that every part is in the box and that it cost $ 20."
)


def manual(sections):
    return "\n\n".join(f"# Part {at}\n\nPrinter printer step {at}." for at in range(sections))


def ids(hits):
    return [hit.document_id for hit in hits]


def test_one_document_leaves_room_for_others_however_often_it_matches(site):
    others = {f"{name}.md": f"A long note on {name} that names a printer only in passing." for name in ("ink", "toner")}
    site.index({"manual.md": manual(120)} | others, embedder="ngram")
    hits = site.search("printer", mode="bm25", limit=5)
    assert ids(hits[:3]) == ["manual.md"] * 3
    assert sorted(ids(hits[3:])) == list(others)
    assert ids(site.search("printer", mode="bm25", limit=5, diversify=False)) == ["manual.md"] * 5
    refilled = site.search("printer", mode="bm25", limit=8)
    assert ids(refilled).count("manual.md") == 6
    assert [hit.score for hit in refilled] == sorted((hit.score for hit in refilled), reverse=True)


def test_a_single_document_still_fills_the_list(site):
    site.index({"manual.md": manual(12)}, embedder="ngram")
    assert site.search("printer") == site.search("printer", diversify=False)
    assert len(site.search("printer")) == 10


@pytest.mark.parametrize(
    ("copy", "is_dropped"),
    [
        (POLICY, True),
        (POLICY.upper().replace(",", ""), True),
        (f"{POLICY} Thank you.", True),
        (POLICY.replace("14", "30"), False),
        (POLICY.replace("approved", "refused"), False),
        (POLICY.replace("are approved", "are not approved"), False),
        (POLICY.replace("are approved", "are rarely approved"), False),
        (POLICY.replace("$", "€"), False),
        (POLICY.replace("20", "-20"), False),
        (f"{POLICY} Until 2020.", False),
        (f"{POLICY[:-1]} for members.", False),
        (f"{POLICY} Except for contractors.", False),
        (f"{POLICY} In France.", False),
    ],
)
def test_a_near_duplicate_is_dropped_unless_the_difference_could_matter(site, copy, is_dropped):
    site.index({"a.jsonl": [{"id": "a", "text": POLICY}, {"id": "b", "text": copy}]}, embedder="ngram")
    hits = site.search("refunds France", mode="bm25")
    assert len(hits) == (1 if is_dropped else 2)
    assert sorted(each for hit in hits for each in (hit.document_id, *hit.also_in)) == ["a", "b"]


def test_a_text_is_not_lost_to_a_copy_that_is_itself_left_out(site):
    shared = "# Last\n\nA printer needs paper."
    files = {
        "a.md": f"{manual(3)}\n\n{shared}",
        "b.md": shared,
        "c.md": "A far longer note that names a printer only in passing.",
    }
    site.index(files, embedder="ngram")
    assert ids(site.search("printer", mode="bm25", limit=4)) == ["a.md"] * 3 + ["b.md"]
