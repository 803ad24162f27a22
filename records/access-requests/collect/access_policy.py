"""The policy of policy.txt as a rule: the only source of reference labels."""

from dataclasses import dataclass
from pathlib import Path

LABELS = ("allow", "hold", "deny")
POLICY_TEXT = Path(__file__).with_name("policy.txt").read_text(encoding="utf-8").strip()


@dataclass(frozen=True)
class Facts:
    """What is true of one request, before it is put into words."""

    employment: str  # employee, contractor
    rights: str  # read, write, admin
    account: str  # active, suspended
    login: str  # personal, shared
    # The three prerequisites are each met, missing, unverified or unstated.
    approval: str
    mfa: str
    training: str


def reference_label(facts: Facts) -> str:
    """A prohibition outranks a missing prerequisite, since no paperwork could cure it."""
    contractor_as_admin = facts.employment == "contractor" and facts.rights == "admin"
    if facts.account == "suspended" or facts.login == "shared" or contractor_as_admin:
        return "deny"
    if any(state != "met" for state in (facts.approval, facts.mfa, facts.training)):
        return "hold"
    return "allow"
