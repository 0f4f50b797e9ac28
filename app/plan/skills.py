"""A named set of instructions, collections and tools."""

from typing import Annotated, Literal

from pydantic import Field

from retrieval.channels.options import Owned, Pattern

SkillName = Annotated[str, Field(pattern=r"^\w[\w-]{0,63}$")]
Strategy = Literal["direct", "react", "planAndExecute"]


class Skill(Owned, frozen=True):
    """In `tools` and `forbidden`, a channel's name stands for its tools. With no `tools`, all are allowed."""

    description: str = Field(min_length=1)
    instructions: str = ""
    collections: tuple[str, ...] = ()
    tools: tuple[str, ...] | None = None
    required: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    rules: tuple[Pattern, ...] = ()
    examples: tuple[str, ...] = ()
    strategy: Strategy | None = None

    def allows(self, tool: str, channel: str | None) -> bool:
        listed = self.tools is None or not {tool, channel}.isdisjoint((*self.tools, *self.required))
        return listed and {tool, channel}.isdisjoint(self.forbidden)


GENERAL = Skill(description="Anything else.")
