"""The words that every part of Groundwell shares."""

from groundwell.errors import GroundwellError
from groundwell.evidence import Evidence
from groundwell.principal import Principal

__all__ = ["Evidence", "GroundwellError", "Principal"]
