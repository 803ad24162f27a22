"""What a study can deposit in place of per-case records."""

from msgspec import field

from retally.spec.section import Section


class Counts(Section, frozen=True):
    reference: dict[str, int] = field(default_factory=dict)
