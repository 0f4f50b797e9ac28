"""The states of a turn: who acts in each, and which may follow it."""

from groundwell.tracing import Actor

_ANSWERING = {"quote", "draft", "gate", "salvage"}
_CALLING = {"tool", "approval"}
_STATES: dict[str, tuple[Actor, set[str]]] = {
    "new": ("code", {"open"}),
    "open": ("code", {"recall"}),
    "recall": ("code", {"resolve", "plan"}),
    "resolve": ("model", {"plan"}),
    "plan": ("code", _CALLING | _ANSWERING),
    "tool": ("tool", _CALLING | _ANSWERING),
    "approval": ("code", {"decision"}),
    "decision": ("code", _CALLING | _ANSWERING),
    "quote": ("code", {"audit"}),
    "draft": ("model", _CALLING | {"draft", "gate", "audit", "salvage"}),
    "gate": ("model", _CALLING | {"draft", "gate", "audit", "salvage"}),
    "audit": ("code", {"draft", "gate", "audit", "salvage"}),
    "salvage": ("code", set()),
}
"""A turn may end in any of them."""


def state_of(step: str) -> str:
    """A step is a state and, where that recurs, a number: "draft.2"."""
    return step.partition(".")[0]


def actor_of(step: str) -> Actor:
    return _STATES[state_of(step)][0]


class Machine:
    def __init__(self) -> None:
        self.step = "new"

    def enter(self, step: str) -> None:
        if state_of(step) not in _STATES[state_of(self.step)][1]:
            raise RuntimeError(f"A turn cannot go from {self.step} to {step}.")
        self.step = step
