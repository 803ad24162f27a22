"""Files to studies: tables of text (readers), one long table (layout), verdicts (assemble)."""

from retally.deposit.loading import from_frame, load
from retally.deposit.publishing import publish

__all__ = ["from_frame", "load", "publish"]
