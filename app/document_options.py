"""What a caller says of a document that they put or upload."""

from dataclasses import replace
from typing import Annotated, Self

from pydantic import (
    BeforeValidator,
    Field,
    model_validator,
)

from app.requests import Request
from corpora.document import Document, Metadata, group_names, storable, storable_metadata
from corpora.readers.markdown import as_markdown_document
from corpora.readers.source import Source

MAX_DOCUMENT_ID = 1000
MAX_DOCUMENT_TEXT = 10_000_000
MAX_UPLOAD_FILES = 1000


class DocumentOptions(Request, frozen=True):
    """With neither `readers` nor `public`, a document keeps the readers that it has."""

    title: str | None = Field(None, max_length=1000)
    metadata: Annotated[Metadata, BeforeValidator(storable_metadata)] = Field({})
    readers: Annotated[list[str], BeforeValidator(group_names)] | None = None
    public: bool = False

    @model_validator(mode="after")
    def _not_both(self) -> Self:
        if self.public and self.readers is not None:
            raise ValueError("give readers or public, not both")
        return self

    def applied_to(self, document: Document) -> Document:
        """The document's own metadata wins. Where both name readers, only those that both name may read."""
        named = [set(each) for each in (self.readers, document.readers) if each is not None]
        readers = sorted(set.intersection(*named)) if named else None
        title = storable(self.title or document.title)
        return replace(
            document,
            title=title,
            title_is_name=document.title_is_name and not self.title,
            metadata=self.metadata | document.metadata,
            readers=readers,
        )


class PutDocument(DocumentOptions, frozen=True):
    text: str = Field(max_length=MAX_DOCUMENT_TEXT)

    def document(self, document_id: str) -> Document:
        return as_markdown_document(Source(document_id, b""), storable(self.text)).documents[0]
