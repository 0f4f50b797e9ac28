"""How the default mode weighs keywords against meaning. docs/retrieval.md gives the formula and what it was set on."""

import numpy as np
from numpy.typing import NDArray

from corpora.embedding import Embedded
from retrieval.fusion import Ranking

PLACE_WEIGHT = 0.1
"""Of BM25 over a chunk's title and headings, added to that over all of it."""
_MEANING_WEIGHT = 1.5
_RIVALS = 4
_DECISIVE_LEAD = 10.0
_FEEDBACK_TEMPERATURE = 0.05
_DOCUMENT_TEMPERATURE = 0.05

Scores = NDArray[np.float32]


def blended(bm25: Ranking, floor: float, rows: Embedded, query: NDArray[np.float32], embedded: float) -> Ranking:
    """The chunks of `bm25` and of `rows`, scored from 0 to 1.

    `floor` is the most that a chunk outside `bm25` can score by its keywords. `rows` has the vectors that may be
    used, and `embedded` is the share of the collection that has one: the nearest of a few may be far off.
    """
    known = len(rows.keys)
    with_vector = rows.keys.tolist()
    keys = with_vector + sorted(bm25.keys() - with_vector)
    keywords = np.array([bm25.get(key, floor) for key in keys], dtype=np.float32)
    # The document of a chunk without a vector is not at hand, so it stands for one of its own.
    documents = np.unique(np.concatenate([rows.documents, -np.array(keys[known:], int)]), return_inverse=True)[1]
    weight = _MEANING_WEIGHT * embedded * _doubt(_highest(keywords, documents))
    keywords /= keywords.max() or 1
    vectors = rows.vectors.astype(np.float32)

    cosines = np.vecdot(vectors, query)
    meaning = (cosines + _highest(cosines, documents[:known])[documents[:known]]) / 2
    scores = keywords + weight * _completed(meaning, keywords)
    scores += weight * _completed(_feedback(vectors, scores[:known]), keywords)
    scores = _with_their_documents(scores, documents)

    scores = (scores - scores.min()) / np.ptp(scores) if np.ptp(scores) else np.ones_like(scores)
    order = np.lexsort((keys, -scores))
    return dict(zip(np.array(keys)[order].tolist(), scores[order].tolist(), strict=True))


def _doubt(by_document: Scores) -> float:
    """1 where several documents match the keywords alike, and near 0 where one is far ahead: it is then the one."""
    first, *rivals = np.sort(by_document)[: -_RIVALS - 2 : -1].tolist()
    lead = first - sum(rivals) / len(rivals) if rivals else 0.0
    return float(np.exp(-(lead**2) / (_DECISIVE_LEAD * first))) if first > 0 else 1.0


def _feedback(vectors: NDArray[np.float32], scores: Scores) -> Scores:
    """Each chunk's likeness to the best ones. What resembles them is likely to be relevant too, in other words."""
    shares = np.exp((scores - scores.max()) / _FEEDBACK_TEMPERATURE)
    return np.asarray(np.vecdot(vectors, np.einsum("c,cd->d", shares / shares.sum(), vectors)))


def _completed(meaning: Scores, keywords: Scores) -> Scores:
    """A chunk without a vector is taken to be as near in meaning as its keywords suggest."""
    if len(meaning) == len(keywords):
        return meaning
    return np.concatenate([meaning, meaning.min() + np.ptp(meaning) * keywords[len(meaning) :]])


def _with_their_documents(scores: Scores, documents: NDArray[np.intp]) -> Scores:
    """A document that matches in several places gains a little, and all its chunks with it."""
    shares = np.exp((scores - _highest(scores, documents)[documents]) / _DOCUMENT_TEMPERATURE)
    return np.asarray(scores + _DOCUMENT_TEMPERATURE * np.log(np.bincount(documents, shares))[documents])


def _highest(scores: Scores, documents: NDArray[np.intp]) -> Scores:
    highest = np.full(documents.max() + 1, -np.inf, dtype=np.float32)
    np.maximum.at(highest, documents, scores)
    return highest
