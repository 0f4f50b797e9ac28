import random

import numpy as np
import pytest

from corpora.collections import find_collection
from corpora.embedding import Embedded
from corpora.scope import Scope
from groundwell import Principal
from retrieval.allowed import KeySet, Scopes
from retrieval.dense import CODED_FROM, DensePart
from retrieval.vectors import State


def test_short_codes_find_the_nearest_under_any_scope(tmp_path):
    generator = np.random.default_rng(0)
    # Like an encoder's vectors, these share a direction and have fewer degrees of freedom than dimensions.
    vectors = generator.normal(size=(CODED_FROM + 20, 24)) @ generator.normal(size=(24, 192)) + 5
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)
    queries, vectors = vectors[:20].astype(np.float32), vectors[20:]
    keys = generator.permutation(3 * CODED_FROM)[:CODED_FROM]
    DensePart(Embedded(keys, keys, keys > 0, vectors)).save(tmp_path)
    assert (tmp_path / "codes.faiss").exists()
    state = State(DensePart.load(tmp_path), live=KeySet().changed(keys))
    for kept in (CODED_FROM, CODED_FROM // 5, 5):
        allowed, found = KeySet().changed(keys[:kept]), 0
        for query in queries:
            exact = keys[np.argsort(-(vectors[:kept].astype(np.float32) @ query))[:10]]
            nearest = state.nearest(query, allowed, 50)
            assert allowed.holds(list(nearest)).all()
            found += len(set(exact) & set(list(nearest)[:10])) / len(exact)
        assert found / len(queries) >= 0.95


@pytest.mark.parametrize("seed", range(2))
def test_indexes_and_scopes_that_follow_changes_agree_with_new_ones(site, monkeypatch, seed):
    monkeypatch.setattr("retrieval.vectors._SHORT_TAIL", 6)
    generator, rows, watcher = random.Random(seed), {}, site.open()
    scopes, hr = Scopes(site.service.database), Principal(groups=frozenset({"hr"}))
    for step in range(8):
        for key in generator.sample(range(20), 5):
            text = " ".join(generator.choices(["apple", "pear", "fig", "plum"], k=4))
            rows[key] = {"id": key, "text": f"{text} {step} {key}", "metadata": {"odd": step % 2}}
        del rows[generator.choice(list(rows))]
        options = {"readers": generator.choice([None, ["hr"], ["it"]])}
        site.index({"a.jsonl": list(rows.values())}, options=options, embedder="ngram", prune=True)
        with site.service.database.read() as connection:
            collection = find_collection(connection, "default", "default")
        for scope in (Scope(hr), Scope(Principal())):
            followed, new = (each.allowed(scope, collection) for each in (scopes, Scopes(site.service.database)))
            held = [len(rows) if each is None else len(each) for each in (followed, new)]
            assert held[0] == held[1]
        for mode in ("embedding", "hashLexical"):
            request = {"mode": mode, "limit": 50, "filter": {"odd": 1}}
            expected = site.search("apple pear fig plum", hr, service=site.open(), **request)
            assert site.search("apple pear fig plum", hr, service=watcher, **request) == expected
            odd = [str(key) for key, row in rows.items() if row["metadata"]["odd"] and options["readers"] != ["it"]]
            assert sorted(hit.document_id for hit in expected) == sorted(odd)


def test_a_damaged_snapshot_is_made_again(site, monkeypatch):
    monkeypatch.setattr("retrieval.vectors._SHORT_TAIL", 1)
    site.index({"a.md": "Apples are red.", "b.md": "Trains run late."}, embedder="ngram")
    before = site.search("apples", mode="embedding")
    site.close()
    (file,) = site.home.glob("indexes/*/vectors/*/vectors.npy")
    whole = file.read_bytes()
    file.unlink()
    file.write_bytes(whole[:200])
    assert site.search("apples", mode="embedding", service=site.open()) == before
    assert file.read_bytes() == whole
