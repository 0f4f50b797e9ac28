"""Picks the passages that bear on a question from documents that are in no index."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from corpora.chunking import Chunker
from corpora.document import Document
from groundwell import Evidence
from groundwell.text.language import language_of
from groundwell.text.terms import content_terms
from inference.models import Models

_SHORTLIST = 12


def best_passages(
    question: str, documents: Sequence[tuple[Evidence, Document]], most: int, models: Models
) -> list[Evidence]:
    """Each document comes with what its passages share. Shared words make a shortlist, which a cross-encoder orders."""
    cut = Chunker(models.encoder(models.english.encoder))([document for _, document in documents])
    passages = [
        replace(
            shared,
            title=document.title,
            headings=chunk.headings,
            text=chunk.text,
            page=chunk.page,
            rows=chunk.rows,
            start=chunk.start,
            end=chunk.end,
        )
        for (shared, document), chunks in zip(documents, cut, strict=True)
        for chunk in chunks
    ]
    asked = set(content_terms(question))
    common = [asked.intersection(content_terms(f"{each.place}\n{each.text}")) for each in passages]
    holders = Counter(term for terms in common for term in terms)
    weights = [math.fsum(math.log(1 + len(passages) / holders[term]) for term in terms) for terms in common]
    shortlist = [passages[at] for at in sorted(range(len(passages)), key=lambda at: -weights[at])[: _SHORTLIST + most]]
    reranker = models.reranker({language_of(question), *(language_of(each.text) for each in shortlist)})
    logits = reranker.relevance(question, [f"{each.place}\n{each.text}" for each in shortlist])
    scored = [replace(each, score=1 / (1 + math.exp(-logit))) for each, logit in zip(shortlist, logits, strict=True)]
    return sorted(scored, key=lambda each: -(each.score or 0))[:most]
