"""Audits an answer claim by claim. It fails closed: what cannot be checked does not pass."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from pydantic import BaseModel

from audit.case import Case, Finding
from audit.conclusion import conclude
from audit.examination import Examination
from audit.judge import Judge
from audit.options import AuditOptions
from audit.report import AuditReport, Issue
from audit.verifier.calibration import read_calibration
from audit.verifier.meaning import Reader
from groundwell.errors import ModelUnavailableError
from inference.chat import ChatModel, Message, Reply
from inference.models import Models
from inference.prompts import Prompts

Offload = Callable[[Callable[[], Any]], Awaitable[Any]]
Through = Callable[[ChatModel, Sequence[Message], type[BaseModel]], Awaitable[Reply]]


def _directly(llm: ChatModel, messages: Sequence[Message], shape: type[BaseModel]) -> Awaitable[Reply]:
    return llm.reply(messages, shape)


class Auditor:
    """`judge` is the LLM of the third layer. `offload` runs the first two, which are synchronous, off the loop."""

    def __init__(
        self,
        models: Models,
        options: AuditOptions,
        judge: ChatModel | None = None,
        offload: Offload = asyncio.to_thread,
        prompts: Prompts | None = None,
    ) -> None:
        self._models = models
        self._options = options
        self._judge = judge if options.mode != "local" else None
        self._offload = offload
        self._prompts = prompts or Prompts()

    def begin(self, strictness: float | None = None, through: Through = _directly) -> "Audit":
        """For one answer, which may be checked again and again as it grows. The judge is asked `through` that."""
        options = self._options if strictness is None else self._options.model_copy(update={"strictness": strictness})
        judge = Judge(partial(through, self._judge), options, self._prompts) if self._judge else None
        return Audit(Reader(self._models), judge, options, self._offload)


class Audit:
    def __init__(self, reader: Reader, judge: Judge | None, options: AuditOptions, offload: Offload) -> None:
        self._reader = reader
        self._judge = judge
        self._options = options
        self._offload = offload

    async def check(self, case: Case) -> AuditReport:
        try:
            examination, findings = await self._offload(lambda: self._examine(case))
        except ModelUnavailableError as error:
            return AuditReport.of([], [Issue(code="auditUnavailable", message=str(error))])
        if self._judge:
            findings = await self._judge.review(findings, case.question)
        return conclude(case, examination.evidence, findings, self._options.strictness)

    def _examine(self, case: Case) -> tuple[Examination, list[Finding]]:
        examination, calibration = Examination(case), read_calibration(self._options.calibration)
        return examination, examination.findings(self._reader, calibration, self._options.strictness)
