"""The paper's printed figures beside the recomputed ones."""

from collections import Counter
from collections.abc import Sequence

from retally.audit import Checked, Verdict
from retally.catalogue import metric_of
from retally.render.page import Page
from retally.render.tables import Aside, Cell, Column, Number, Piece, Styled, Table
from retally.render.working import where

ORDER = (Verdict.DIFFERS, Verdict.NOT_DERIVABLE, Verdict.CONSISTENT, Verdict.REPRODUCED)
_CAPTIONS = {
    Verdict.DIFFERS: "Printed figures that do not agree with the deposit.",
    Verdict.NOT_DERIVABLE: "Printed figures that the deposit cannot check, and what it would take.",
    Verdict.CONSISTENT: (
        "Printed figures that agree with reported or synthetic inputs, or lie within Monte Carlo error."
    ),
    Verdict.REPRODUCED: "Printed figures that are a correct rounding of the value from the observed records.",
}


def tally(claims: Sequence[Checked]) -> dict[Verdict, int]:
    counts = Counter(checked.verdict for checked in claims)
    return {verdict: counts[verdict] for verdict in ORDER if counts[verdict]}


def write(page: Page, claims: Sequence[Checked]) -> None:
    if claims:
        tables = {verdict: claims_table(claims, verdict) for verdict in tally(claims)}
        page.write("study/claims", counts=tally(claims), tables=tables)


def claims_table(claims: Sequence[Checked], verdict: Verdict, most: int | None = None) -> Table:
    chosen = [checked for checked in claims if checked.verdict == verdict][:most]
    has_remarks = any(checked.hint or checked.note for checked in chosen)
    rows: list[list[Cell]] = []
    for checked in chosen:
        key = checked.claim.key
        name: list[Piece] = [metric_of(key).title, *[Aside([where(key)])] * bool(key.coordinates())]
        ours = (
            "—"
            if checked.value.amount is None or (checked.value.quoted and verdict != Verdict.DIFFERS)
            else checked.recomputed
        )
        printed = Styled([checked.claim.printed], "is-wrong" * (verdict == Verdict.DIFFERS))
        remark = " ".join(filter(None, [checked.hint, checked.note]))
        rows.append(
            [name, printed, Number(key, checked.value, ours), *[remark] * has_remarks, checked.claim.source]
        )
    remarks = [Column("Remark", is_text=True)] * has_remarks
    columns = [
        Column("Claim"),
        Column("Printed"),
        Column("Recomputed"),
        *remarks,
        Column("Source", is_text=True),
    ]
    return Table(_CAPTIONS[verdict], columns, rows)
