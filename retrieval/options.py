"""What the operator can set about searching."""

from typing import Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field

Variant = Literal[
    "original",
    "originalNaturalLanguage",
    "keywordTerms",
    "technicalTerms",
    "codeApiConfig",
    "synonymExpression",
    "followUp",
]
"""The query as it was typed, its five rewritings, and what it comes to within its conversation."""

Fusion = Literal["scoreAndRank", "rrf"]
_REWRITTEN_WEIGHT = 0.2


def _in_its_own_case(name: str) -> str:
    """Names from the environment come in lower case."""
    return {each.lower(): str(each) for each in get_args(Variant)}.get(name.lower(), name)


class RetrievalOptions(BaseModel, frozen=True, extra="forbid"):
    hash_width: int = Field(2**18, ge=2, le=2**24)
    per_source: int = Field(3, ge=1)
    rewrite: bool = True
    rewrite_timeout: float = Field(5, gt=0)
    fusion: Fusion = "scoreAndRank"
    weights: dict[Annotated[Variant, BeforeValidator(_in_its_own_case)], Annotated[float, Field(ge=0, le=1000)]] = {}

    def weight(self, variant: Variant) -> float:
        """By default the five rewritings together count as much as the query itself."""
        return self.weights.get(variant, 1.0 if variant in ("original", "followUp") else _REWRITTEN_WEIGHT)
