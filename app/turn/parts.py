"""What all turns share."""

from dataclasses import dataclass
from typing import Literal

from app.plan.planner import Planner
from app.quoting.quoter import Quoter
from app.sessions.follow_up import Resolver
from app.sessions.store import Sessions
from app.tools.catalogue import Catalogue
from app.turn.drafter import Drafter
from audit.auditor import Auditor
from groundwell.pool import Pool
from inference.models import ModelSet
from inference.prompts import Prompts


@dataclass(frozen=True, slots=True)
class Setup:
    """The settings that shape a turn's own work. `judge` is a model's name, and `prompts` the templates' version."""

    release: str
    prompts: str
    mode: Literal["local", "llm", "cascade"]
    strictness: float
    calibration: str | None
    judge: str | None
    english: ModelSet
    multilingual: ModelSet


@dataclass(frozen=True, slots=True)
class Outside:
    """All that a replay must not touch."""

    sessions: Sessions
    planner: Planner
    catalogue: Catalogue
    drafter: Drafter | None
    resolver: Resolver | None
    approval_hours: float


@dataclass(frozen=True, slots=True)
class Parts:
    setup: Setup
    pool: Pool
    prompts: Prompts
    quoter: Quoter
    auditor: Auditor
    outside: Outside | None
