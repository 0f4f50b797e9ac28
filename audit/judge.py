"""The third layer: an LLM splits sentences into facts, and then rules on each with a quote."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel

from audit.case import Finding
from audit.conclusion import support_of
from audit.options import AuditOptions
from audit.statements import Statement, wording, words_in
from audit.verifier.meaning import premise_of
from audit.verifier.wording import TURNING
from groundwell.errors import LlmUnavailableError
from groundwell.text.terms import content_terms, has_cjk, words
from inference.chat import Message, Reply, Shape, parsed
from inference.prompts import Prompts

_UNSURE = (0.15, 0.85)
_RULED = 0.97
"""The support of a claim that the judge upholds, unless it has more already."""
_SENTENCES_AT_ONCE = 12
_FACTS_EACH = _STATEMENTS_EACH = 8
_SHORTEST_QUOTE = 8
_INVENTED = ", except during the lantern festival."
"""Makes a false fact of a true one. A small model upholds whatever has a quote near it, and this shows that."""
_log = logging.getLogger("groundwell.audit")


class Fact(BaseModel):
    sentence: int
    fact: str


class Extraction(BaseModel):
    facts: list[Fact]


class Ruling(BaseModel):
    fact: int
    quote: str
    verdict: Literal["supported", "contradicted", "unsupported"]


class Rulings(BaseModel):
    rulings: list[Ruling]


@dataclass(frozen=True, slots=True)
class _Decision:
    verdict: str
    statements: Sequence[Statement]


class Judge:
    """Remembers its decisions, so that a growing answer costs only its new sentences. Use one for one answer."""

    def __init__(
        self,
        ask: Callable[[Sequence[Message], type[BaseModel]], Awaitable[Reply]],
        options: AuditOptions,
        prompts: Prompts,
    ) -> None:
        self._request = ask
        self._render = prompts.render
        self._options = options
        self._decided: dict[tuple[str, tuple[int, ...]], _Decision | None] = {}

    async def review(self, findings: Sequence[Finding], question: str) -> list[Finding]:
        """Only what the verifier decided is open to review. Where the judge has no valid ruling, that stands."""
        wanted = {_key(each): each for each in self._open(findings) if _key(each) not in self._decided}
        pending = list(wanted.values())
        for at in range(0, len(pending), _SENTENCES_AT_ONCE):
            batch = pending[at : at + _SENTENCES_AT_ONCE]
            self._decided |= zip(map(_key, batch), await self._decide(batch, question), strict=True)
        return [
            _ruled(each, self._decided.get(_key(each))) if each.decided_by == "verifier" else each for each in findings
        ]

    def _open(self, findings: Sequence[Finding]) -> list[Finding]:
        weighed = [each for each in findings if each.decided_by == "verifier" and not each.issues]
        if self._options.mode == "llm":
            return weighed
        low, high = _UNSURE[0], max(_UNSURE[1], self._options.strictness)
        failing = support_of([each.support for each in weighed]) < self._options.strictness
        return [each for each in weighed if low <= each.support <= (_RULED if failing else high)]

    async def _decide(self, findings: Sequence[Finding], question: str) -> list[_Decision | None]:
        sentences = [_sentence(each) for each in findings]
        extraction = await self._ask("extract", Extraction, question=question, sentences=sentences)
        facts = [
            (at, fact)
            for at, sentence in enumerate(sentences)
            for fact in _facts(
                sentence, [each.fact for each in (extraction.facts if extraction else ()) if each.sentence == at + 1]
            )
        ]
        shown = [_shown(each) for each in findings]
        passages = dict.fromkeys(premise_of([each]) for statements in shown for each in statements)
        control = f"{next(iter(passages), '').rstrip('.。')[:200]}{_INVENTED}"
        reply = await self._ask("judge", Rulings, passages=passages, facts=[*(fact for _, fact in facts), control])
        rulings = {each.fact: each for each in (reply.rulings if reply else ())}
        if (ruled := rulings.get(len(facts) + 1)) and ruled.verdict == "supported":
            _log.warning("The judge upheld a fact that was invented to test it, so its rulings are ignored.")
            rulings = {}
        decisions: list[list[_Decision | None]] = [[] for _ in findings]
        for number, (at, fact) in enumerate(facts, start=1):
            decisions[at].append(_valid(rulings.get(number), fact, shown[at]))
        return [_combined(each) for each in decisions]

    async def _ask(self, template: str, shape: type[Shape], **values: object) -> Shape | None:
        messages = [
            Message("system", self._render(f"{template}_instructions")),
            Message("user", self._render(template, **values)),
        ]
        try:
            reply = parsed(await self._request(messages, shape), shape)
        except LlmUnavailableError as error:
            _log.warning("The judge gave no reply. %s If the settings name a judge, that goes for those.", error)
            return None
        if reply is None:
            _log.warning("The judge's reply was not the JSON asked for, and is ignored.")
        return reply


def _key(finding: Finding) -> tuple[str, tuple[int, ...]]:
    return _sentence(finding), finding.claim.cited


def _sentence(finding: Finding) -> str:
    claim = finding.claim
    return (
        f"It is not true that {claim.statement}"
        if claim.polarity == "no"
        else f"{claim.lead_in} {claim.statement}".strip()
    )


def _facts(sentence: str, extracted: list[str]) -> list[str]:
    """If the extraction left out a word that matters, the whole sentence is ruled on too."""
    extracted = extracted[:_FACTS_EACH]
    kept = {word.stem for fact in extracted for word in words_in(fact)}
    skipped = any(word.stem not in kept for word in words_in(sentence) if word.content or word.stem in TURNING)
    return list(dict.fromkeys([*extracted, sentence] if skipped or not extracted else extracted))


def _shown(finding: Finding) -> list[Statement]:
    likeliest = finding.evidence.likeliest(finding.claim.statement)
    return list(dict.fromkeys([*finding.statements, *likeliest]))[:_STATEMENTS_EACH]


def _valid(ruling: Ruling | None, fact: str, shown: Sequence[Statement]) -> _Decision | None:
    """A quote counts only if it is in the claim's own evidence and, in the same script, shares a word with it."""
    if ruling is None or ruling.verdict == "unsupported":
        return _Decision("unsupported", ()) if ruling else None
    quote = wording(ruling.quote.strip("\"'“” "))
    related = has_cjk(fact) != has_cjk(quote) or not set(content_terms(fact)).isdisjoint(content_terms(ruling.quote))
    if len(quote.encode()) < _SHORTEST_QUOTE or not words(quote) or not related:
        return None
    holders = [each for each in shown if quote in wording(premise_of([each]))]
    if not holders:  # It may run over several sentences, each of them whole.
        holders = [each for each in shown if wording(each.text) in quote]
        if sum(len(wording(each.text)) + 1 for each in holders) < len(quote):
            return None
    return _Decision(ruling.verdict, holders[:3])


def _combined(decisions: Sequence[_Decision | None]) -> _Decision | None:
    """One failed fact fails the sentence. It passes only if every fact does."""
    ruled = [each for each in decisions if each]
    if failed := [each for each in ruled if each.verdict != "supported"]:
        return min(failed, key=lambda each: each.verdict)
    statements = list(dict.fromkeys(statement for each in ruled for statement in each.statements))
    return _Decision("supported", statements) if len(ruled) == len(decisions) else None


def _ruled(finding: Finding, decision: _Decision | None) -> Finding:
    if decision is None or finding.issues:
        return finding
    upheld = decision.verdict == "supported"
    return replace(
        finding,
        support=max(finding.support, _RULED) if upheld else min(finding.support, 1 - _RULED),
        statements=decision.statements,
        opposed=decision.verdict == "contradicted",
        decided_by="judge",
    )
