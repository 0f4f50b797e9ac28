"""A reply for a protocol that knows nothing of audits. No word of a failed draft is in it."""

import re
from urllib.parse import quote

from pydantic import BaseModel

from app.replies import Answer, Approval, Status
from app.turn.wording import Wording
from audit.report import AuditReport, IssueCode
from groundwell import Evidence

_MARKUP = re.compile(r"[\\`*_\[\]<>|!#~&]")
_LOADS = re.compile(r"(?<=!)(?=\[)|(?<=<)(?=[a-z][^>]*=|script|style)", re.IGNORECASE)
"""Where an image begins, or a tag that has any attribute."""


class PlainAnswer(BaseModel, frozen=True):
    """`text` is Markdown, with its sources. `citations` is the evidence that it cites, and `issues` why it has none."""

    text: str
    turn_id: str
    status: Status
    citations: list[Evidence]
    audit: AuditReport | None
    issues: list[IssueCode]
    approval: Approval | None


def plain(answer: Answer, question: str) -> PlainAnswer:
    say, cited = Wording(question, None), answer.cited if answer.answer else []
    # A chat window would fetch an image that a document had put into an answer.
    parts = [_LOADS.sub("\u200b", answer.answer) if answer.answer else _as_text(answer.message or "")]
    parts += [say("decide_at", id=answer.approval.id)] if answer.approval else []
    parts += [f"_{_as_text(answer.notice)}_"] if answer.notice else []
    parts += (
        ["\n".join([f"**{say('sources')}**", *(f"- [{item.id}] {_source(item)}" for item in cited)])] if cited else []
    )
    return PlainAnswer(
        text="\n\n".join(parts),
        turn_id=answer.turn_id,
        status=answer.status,
        citations=cited,
        audit=answer.audit if answer.answer else None,
        issues=list(dict.fromkeys(each.code for each in answer.audit.issues)) if answer.audit else [],
        approval=answer.approval,
    )


def without_sources(text: str) -> str:
    """An earlier reply, as a client sends it back."""
    return re.split(r"\n\n\*\*\w+\*\*\n- \[\d+\] ", text)[0]


def _source(item: Evidence) -> str:
    name = "memory" if item.channel == "memory" else item.source
    label = _as_text(f"{item.place} ({name})" if item.place else name) + (f", p. {item.page}" if item.page else "")
    return f"[{label}]({quote(item.url, safe=':/?&=#%+@')})" if item.url and re.match("https?://", item.url) else label


def _as_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
