"""A deposit without what its citation says about who made it."""

import re
from dataclasses import replace
from typing import Any

import msgspec

from retally.errors import refuse
from retally.spec import Spec
from retally.study import Deposit

_PROSE = {"title", "description", "event", "labelling", "cohort", "window", "action"}


def anonymised(deposit: Deposit) -> Deposit:
    """Drop the citation, and blank its authors, paper, DOI and address in the study's own prose."""
    citation = deposit.spec.citation
    if citation is None:
        return deposit
    if deposit.spec.publish == "originals":
        remedy = 'Set publish = "used" for an anonymous build.'
        raise refuse("the original study.toml has the citation in it.", remedy, deposit.id)
    names = sorted(
        filter(None, [*citation.authors, citation.paper, citation.doi, citation.url]), key=len, reverse=True
    )
    spaced = (r"\s+".join(map(re.escape, name.split())) for name in names if name.strip())
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(spaced) or '(?!)'})(?!\w)", re.IGNORECASE)

    def blank(text: str) -> str:
        return pattern.sub("(withheld)", text)

    def blank_prose(setting: Any, name: str = "") -> Any:
        if isinstance(setting, dict):
            return {key: blank_prose(inner, key) for key, inner in setting.items()}
        return blank(setting) if name in _PROSE and isinstance(setting, str) else setting

    def blank_spec(spec: Spec) -> Spec:
        return msgspec.convert(blank_prose(msgspec.to_builtins(spec)) | {"citation": None}, Spec)

    return replace(
        deposit,
        spec=blank_spec(deposit.spec),
        studies=tuple(replace(study, spec=blank_spec(study.spec)) for study in deposit.studies),
        claims=tuple(claim._replace(source=blank(claim.source)) for claim in deposit.claims),
        pages={name: blank(text) for name, text in deposit.pages.items()},
    )
