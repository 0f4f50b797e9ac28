"""The words that every part of Groundwell shares."""

from groundwell.errors import GroundwellError
from groundwell.evidence import Evidence
from groundwell.principal import Audience, Principal
from groundwell.tools import Call, Channel, Declaration, Inquiry, Result, Tool, takes

__all__ = [
    "Audience",
    "Call",
    "Channel",
    "Declaration",
    "Evidence",
    "GroundwellError",
    "Inquiry",
    "Principal",
    "Result",
    "Tool",
    "takes",
]
