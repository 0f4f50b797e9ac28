"""Asks each case of a data set again, and compares what comes of it with what should."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from app.indexing import Progress
from app.regression.runs import CaseResult, Dashboard, Run, dashboard_of, keep_run, runs_of
from app.replay.cases import Behaviour, RegressionCase
from app.replay.live import Rehearsed, rehearse
from app.requests import AskRequest
from app.service import Service
from audit.auditor import Auditor
from audit.case import Case
from audit.options import AuditOptions
from audit.statements import wording
from groundwell import Evidence
from groundwell.errors import InvalidInputError, NotFoundError, SettingsError, explain


@dataclass(frozen=True, slots=True)
class Regressed:
    """`compared` has each case that failed, and what came of it."""

    dashboard: Dashboard
    compared: dict[str, tuple[RegressionCase, Behaviour | None]]


def read_cases(folder: Path) -> dict[str, RegressionCase]:
    cases = {}
    for file in sorted(folder.rglob("*.[jJ][sS][oO][nN]")):
        try:
            case = RegressionCase.model_validate_json(file.read_text(encoding="utf-8-sig"))
            AskRequest.model_validate(case.script.request)
            cases[file.relative_to(folder).with_suffix("").as_posix()] = case
        except UnicodeError as error:
            raise InvalidInputError(f"{file}: save it as UTF-8.") from error
        except ValidationError as error:
            raise InvalidInputError(f"{file} is no case: {explain(error.errors())}.") from error
    if not cases:
        raise NotFoundError(f"There is no case in {folder}. Make one with `groundwell promote`.")
    return cases


async def regress(
    service: Service, folder: Path, tenant: str, label: str, judged: bool, progress: Progress
) -> Regressed:
    cases, dataset = read_cases(folder), folder.resolve().name
    if judged and service.judge is None:
        raise SettingsError("--judge needs an LLM. Set GROUNDWELL_LLM__MODEL, or that of the judge.")
    auditor = Auditor(service.models, AuditOptions(mode="llm" if judged else "local"), service.judge, service.pool.run)
    runs = await service.read(lambda connection: runs_of(connection, tenant, dataset))
    passed = {each.name: [name for name, _ in each.spans] for run in runs for each in run.cases if not each.faults}
    results, compared = [], {}
    for name, case in cases.items():
        now = await rehearse(case.script, service.turn_parts)
        found = Behaviour.of(now.result).blanked(service.settings.replay.personal_data) if now.result else None
        if faults := await _faults(case, found, now, auditor):
            compared[name] = case, found
        results.append(
            CaseResult(
                name=name,
                tags=case.tags,
                faults=faults,
                regressed=bool(faults) and (name in passed or not case.known_to_fail),
                spans=[(each.name, round((each.end - each.start) / 1e6, 1)) for each in now.spans],
                steps_before=passed.get(name, case.steps),
            )
        )
        progress("Cases", len(results), len(cases))
    runs.append(Run(ran_at=datetime.now(UTC), label=label, cases=results))
    with service.database.write() as connection:
        keep_run(connection, tenant, dataset, runs[-1])
    return Regressed(dashboard_of(dataset, runs), compared)


async def _faults(case: RegressionCase, found: Behaviour | None, now: Rehearsed, auditor: Auditor) -> list[str]:
    if now.result is None or found is None:
        return [f"It fails with {now.error.code} at {now.error.step}." if now.error else "It fails."]
    expected, faults = case.expected, []
    if found.status != expected.status:
        codes = sorted({each.code for each in now.result.audit.issues}) if now.result.audit else []
        faults.append(f"It is {found.status}, not {expected.status}. {', '.join(codes)}".strip())
    if expected.calls is not None:
        wanted, made = (
            sorted((each.tool, json.dumps(each.arguments, sort_keys=True)) for each in calls or ())
            for calls in (expected.calls, found.calls)
        )
        before, after = (", ".join(tool for tool, _ in each) or "nothing" for each in (wanted, made))
        if wanted != made:
            faults.append(
                f"It calls {after}, not {before}." if before != after else f"It calls {after} with other arguments."
            )
    # The audit tells "14 days" from "30 days", and "may" from "may not", where a cosine would not.
    if expected.answer and found.answer and wording(expected.answer) != wording(found.answer):
        asked = Case(expected.answer, [Evidence(id=1, text=found.answer)], str(case.script.request.get("question", "")))
        if not (await auditor.begin().check(asked)).passed:
            faults.append("Its answer does not say what the expected one does.")
    return faults
