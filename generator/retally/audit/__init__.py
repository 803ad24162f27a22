"""Checks a paper's claims against a deposit, and a published site against its own."""

from retally.audit import checksums
from retally.audit.claims import Audit, audit
from retally.audit.compare import Comparison, diff
from retally.audit.results_file import results_json
from retally.audit.verdicts import Checked, Verdict
from retally.audit.verification import verify

__all__ = [
    "Audit",
    "Checked",
    "Comparison",
    "Verdict",
    "audit",
    "checksums",
    "diff",
    "results_json",
    "verify",
]
