"""The check that an export answers as its reference does."""

import numpy as np
from numpy.typing import NDArray

from inference.manifest import Input, Task

_PASSAGES = (
    "Refunds are issued within 14 days of the return reaching our warehouse.",
    "The supplier pays the buyer a penalty for late delivery, unless a strike caused the delay.",
    "Model: X200; Price: $1,249.00; Weight: 2.4 kg",
    "Cells treated with the inhibitor divided more slowly than controls, although the effect faded after "
    "three days, and no change was seen in animals that lacked the receptor. The authors conclude that the "
    "pathway matters early in development and call for a larger trial with a longer follow-up.",
    "员工每年享有二十五天带薪年假，未休的年假不能折算为现金。",
    "La oficina de Madrid abre a las nueve y cierra a las seis.",
)
_STATEMENTS = (
    "How long does a refund take?",
    "Refunds take two weeks.",
    "Refunds are never issued.",
    "The buyer pays a penalty.",
    "X200 price",
    "The inhibitor slowed cell division.",
    "员工有多少天年假？",
    "The office opens at nine.",
)
_MIN_COSINE = 0.98
_MIN_CORRELATION = 0.99
_MIN_SAME_LABEL = 0.95


def probes(task: Task) -> list[Input]:
    """Inputs of many lengths and kinds, so that a length baked into the trace shows."""
    if task == "embed":
        return [*_PASSAGES, *_STATEMENTS]
    pairs = [(statement, passage) for statement in _STATEMENTS for passage in _PASSAGES]
    return [*pairs, *((passage, statement) for statement, passage in pairs)]


def disagreement(task: Task, expected: NDArray[np.float32], found: NDArray[np.float32]) -> str | None:
    """How the export's outputs differ from the reference's, or None where they agree."""
    if task == "embed":
        lengths = np.linalg.norm(expected, axis=1) * np.linalg.norm(found, axis=1)
        checks = [("mean cosine", ((expected * found).sum(axis=1) / lengths).mean(), _MIN_COSINE)]
    else:
        checks = [
            ("correlation", np.corrcoef(expected.ravel(), found.ravel())[0, 1], _MIN_CORRELATION),
            ("share of equal labels", (expected.argmax(1) == found.argmax(1)).mean(), _MIN_SAME_LABEL),
        ]
    for name, value, least in checks:
        if not value >= least:
            return f"{name} {value:.3f} is under {least}"
    return None
