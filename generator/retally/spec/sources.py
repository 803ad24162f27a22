"""How to read a study's files, and what a raw response must look like."""

from typing import Literal

from msgspec import field

from retally.spec.section import Section


class Source(Section, frozen=True):
    files: str
    latency_unit: Literal["ms", "s"] = "ms"
    fields: dict[str, str] = field(default_factory=dict)


class Contract(Section, frozen=True):
    first_label_on_tie: bool = False
