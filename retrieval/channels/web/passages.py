"""Reads fetched pages, and picks the passages that bear on a question."""

import math
import mimetypes
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from urllib.parse import urlsplit

from corpora.chunking import Chunker
from corpora.document import Document, Reading
from corpora.readers.kinds import is_readable
from corpora.readers.limits import Limits
from groundwell import Evidence
from groundwell.text.language import language_of
from groundwell.text.terms import content_terms
from inference.models import Models
from retrieval.channels.reading import read_files
from retrieval.channels.web.guard import Page

_SHORTLIST = 12


def read_pages(pages: Sequence[Page], limits: Limits) -> list[Reading]:
    return read_files([(_file_name(page), page.body) for page in pages], limits)


def best_passages(
    question: str, documents: Sequence[tuple[str, Document]], most: int, now: datetime, models: Models
) -> list[Evidence]:
    """Each document comes with its URL. Shared words make a shortlist, which a cross-encoder orders."""
    cut = Chunker(models.encoder(models.english.encoder))([document for _, document in documents])
    passages = [
        Evidence(
            channel="web",
            trust="external",
            source=url,
            url=url,
            title=document.title,
            headings=chunk.headings,
            as_of=now,
            text=chunk.text,
            page=chunk.page,
            rows=chunk.rows,
            start=chunk.start,
            end=chunk.end,
        )
        for (url, document), chunks in zip(documents, cut, strict=True)
        for chunk in chunks
    ]
    asked = set(content_terms(question))
    shared = [asked.intersection(content_terms(f"{each.place}\n{each.text}")) for each in passages]
    holders = Counter(term for terms in shared for term in terms)
    weights = [math.fsum(math.log(1 + len(passages) / holders[term]) for term in terms) for terms in shared]
    shortlist = [passages[at] for at in sorted(range(len(passages)), key=lambda at: -weights[at])[: _SHORTLIST + most]]
    reranker = models.reranker({language_of(question), *(language_of(each.text) for each in shortlist)})
    logits = reranker.relevance(question, [f"{each.place}\n{each.text}" for each in shortlist])
    scored = [replace(each, score=1 / (1 + math.exp(-logit))) for each, logit in zip(shortlist, logits, strict=True)]
    return sorted(scored, key=lambda each: -(each.score or 0))[:most]


def _file_name(page: Page) -> str:
    """The media type chooses the reader, and failing that the address does."""
    declared = f"page{mimetypes.guess_extension(page.media_type) or ''}"
    return next((each for each in (declared, urlsplit(page.url).path) if is_readable(each)), "page.html")
