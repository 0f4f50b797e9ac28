"""The earlier exchanges of a conversation, as a model is shown them. They are never evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from app.requests import Said
from app.sessions.subject import carried_over
from audit.claims import without_markers
from groundwell.text.segments import segments
from groundwell.text.terms import content_terms
from inference.chat import Message
from inference.prompts import Prompts, inert

REACH = 100
"""The exchanges that a turn looks back over."""
_VERBATIM = 4
_SUMMARISED = 8
_LONGEST_GIST = 200
_READ = 500
"""The characters of a message by which it is judged."""


@dataclass(frozen=True, slots=True)
class Exchange:
    """`query` is the question with its subject. `turn` is the stored turn's key."""

    question: str
    query: str
    answer: str = ""
    turn: int | None = None


@dataclass(frozen=True, slots=True)
class Recollection:
    """`session` is a key, and `attachments` has one for each name. `exchanges` are in order."""

    session: int | None = None
    exchanges: list[Exchange] = field(default_factory=list)
    attachments: dict[str, int] = field(default_factory=dict)


def recollection_of(history: Sequence[Said], question: str) -> Recollection:
    """From the messages of a caller that keeps them itself."""
    exchanges: list[Exchange] = []
    for said in history[-2 * REACH :]:
        if said.role == "user":
            earlier = exchanges[-1].query if exchanges else ""
            exchanges.append(
                Exchange(
                    said.content, carried_over(said.content, earlier) if len(said.content) < _READ else said.content
                )
            )
        elif exchanges:
            last = exchanges.pop()
            exchanges.append(Exchange(last.question, last.query, f"{last.answer}\n{said.content}".strip()))
    return Recollection(exchanges=worth_recalling(exchanges, question))


def worth_recalling(exchanges: Sequence[Exchange], question: str) -> list[Exchange]:
    """The last few, and of the older ones the first and those that share most with the question."""
    older, asked = exchanges[:-_VERBATIM], set(content_terms(question))

    def worth(at: int) -> tuple[bool, int, int]:
        return (
            at == 0,
            len(asked.intersection(content_terms(f"{older[at].query[:_READ]} {older[at].answer[:_READ]}"))),
            at,
        )

    chosen = sorted(sorted(range(len(older)), key=worth)[-_SUMMARISED:])
    return [*(older[at] for at in chosen), *exchanges[-_VERBATIM:]]


def as_messages(exchanges: Sequence[Exchange], question: str, prompts: Prompts) -> list[Message]:
    """In pairs. Older exchanges are summarised by their openings, so no model is called and nothing is stored."""
    messages = []
    if older := [(_gist(each.query), _gist(each.answer)) for each in exchanges[:-_VERBATIM]]:
        messages += [
            Message("user", prompts.render("summary", question=question, exchanges=older)),
            Message("assistant", "OK"),
        ]
    for each in exchanges[-_VERBATIM:]:
        # The numbers of an old answer's evidence mean other evidence now.
        answer = " ".join(without_markers(each.answer).split()) or "(no answer)"
        messages += [Message("user", inert(each.question)), Message("assistant", inert(answer))]
    return messages


def _gist(text: str) -> str:
    plain = without_markers(text[: 4 * _LONGEST_GIST])
    first = next((each.span.of(plain) for each in segments(plain)), "")
    return " ".join(first.split())[:_LONGEST_GIST]
