import asyncio

import pytest

from audit.auditor import Auditor
from audit.case import Case
from audit.options import AuditOptions
from groundwell import Evidence

POLICY = (
    "Refunds are issued within 14 days. Gift cards cannot be exchanged for cash. Shipping is free for orders over "
    "$50. Expenses are approved by the team manager. Standard delivery takes 5 days and express delivery takes 2 "
    "days. The head office is in Lyon."
)
TABLE = "| Site | Seats | Rooms |\n|---|---|---|\n| Lyon | 80 | 6 |\n| Porto | 45 | 4 |"


@pytest.fixture
def audit(models):
    """Evidence is a text, or the fields of one."""

    def run(answer, *items, auditor=None, strictness=None, **case):
        fields = [each if isinstance(each, dict) else {"text": each} for each in items or [POLICY]]
        evidence = [Evidence(id=number, **each) for number, each in enumerate(fields, start=1)]
        begun = (auditor or Auditor(models, AuditOptions())).begin(strictness)
        return asyncio.run(begun.check(Case(answer, evidence, **case)))

    return run


def codes(report):
    return [issue.code for issue in report.issues]
