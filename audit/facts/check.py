"""Runs the checks of the first layer on one claim."""

from datetime import datetime

from audit.claims import Claim
from audit.dossier import Dossier
from audit.facts.exact import ValueCheck
from audit.facts.flags import check_flags
from audit.facts.outcome import Facts
from audit.facts.schedule import check_schedule
from audit.facts.tables import check_tables


def check_facts(claim: Claim, evidence: Dossier, question: str, now: datetime) -> Facts:
    """The particular checks come first: a value that one of them has settled is not checked again."""
    facts = Facts()
    check_schedule(claim, evidence, facts)
    check_tables(claim, evidence, facts)
    check_flags(claim.statement, evidence, facts)
    ValueCheck(claim, evidence, question, now, facts).run()
    return facts
