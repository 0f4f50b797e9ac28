"""What one file may cost."""

from pydantic import BaseModel, Field


class Limits(BaseModel, frozen=True, extra="forbid"):
    """`seconds` is for a file, or for each page of one that has pages."""

    seconds: float = Field(60, gt=0)
    memory_mb: int = Field(1200, ge=100)
    file_mb: int = Field(200, gt=0)
    ocr_languages: str | None = Field(None, pattern=r"^\w+(\+\w+)*$")
