"""What is said to the model, and how its reply is read."""

from collections.abc import Sequence

from audit.remarks import says_it_cannot_tell
from audit.report import AuditReport
from groundwell import Evidence
from inference.chat import Message, Reply
from inference.prompts import render

NO_ANSWER = "NO_ANSWER"


def first_messages(question: str, evidence: Sequence[Evidence]) -> list[Message]:
    return [
        Message("system", render("instructions", no_answer=NO_ANSWER)),
        Message("user", render("question", question=question, evidence=evidence)),
    ]


def feedback(question: str, draft: Reply, report: AuditReport, kept: str) -> list[Message]:
    """To follow the first messages. Only the newest failure is shown, so the prompt does not grow.

    The model is to go on from `kept`, the beginning of the draft that the user already has.
    """
    return [
        Message("assistant", draft.text or "(nothing)"),
        Message("user", render("feedback", question=question, report=report, kept=kept, no_answer=NO_ANSWER)),
    ]


def declines(draft: Reply) -> bool:
    """Whether the model says that the evidence has no answer, as told to or in one sentence of its own."""
    return NO_ANSWER in draft.text or says_it_cannot_tell(draft.text)
