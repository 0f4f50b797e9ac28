import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrieval.fusion import fused, fused_variants, normalised, ranked

rankings = st.dictionaries(st.integers(1, 12), st.integers(-5, 5).map(float)).map(lambda each: ranked(each.items()))
fusions = st.sampled_from(["scoreAndRank", "rrf"])


def test_a_mean_bears_ties_and_empty_rankings():
    assert normalised({1: 3.0, 2: 3.0}) == {1: 1.0, 2: 1.0}
    assert fused([({1: 1.0, 2: 0.5}, 1), ({2: 1.0}, 1), ({}, 1)]) == {2: 0.75, 1: 0.5}


def test_a_chunk_gets_its_normalised_score_and_its_reciprocal_rank_from_each_variant():
    variants = [({1: 9.0, 2: 5.0, 3: 1.0}, 3), ({2: 0.2}, 1)]
    assert fused_variants(variants, "scoreAndRank") == pytest.approx(
        {1: 3 * (1 + 1 / 61) / 4, 2: (3 * (0.5 + 1 / 62) + 1 + 1 / 61) / 4, 3: 3 / 63 / 4}
    )
    assert list(fused_variants(variants, "rrf")) == [2, 1, 3]


@given(rankings, rankings, fusions)
def test_the_scale_of_a_variant_does_not_matter(first, second, fusion):
    rescaled = {key: score * 1024 + 7 for key, score in second.items()}
    assert fused_variants([(first, 1), (second, 0.5)], fusion) == fused_variants([(first, 1), (rescaled, 0.5)], fusion)


@given(rankings, fusions)
def test_one_ranking_keeps_its_order_and_its_ties(ranking, fusion):
    assert fused_variants([(ranking, 1)], fusion) == ranking
    both = fused_variants([(ranking, 1), ({}, 1), (ranking, 0.2)], fusion)
    assert list(both) == list(ranking)
    assert len(set(both.values())) == len(set(ranking.values()))
