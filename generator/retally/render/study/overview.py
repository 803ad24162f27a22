"""A study's first page: what was measured, what was found, and whether the paper's figures hold."""

from collections.abc import Sequence

from retally.audit import Checked, Verdict
from retally.render.page import Page
from retally.render.study import claims as claims_page
from retally.render.study.cells import amount, arms_with
from retally.render.study.headline import headline
from retally.render.study.reproducibility import departures
from retally.render.study.summary import summary_tables
from retally.render.tables import Cell, Column, Table
from retally.render.wording import listed
from retally.results import Results
from retally.study import Deposit

_DIFFERING_SHOWN = 10


def write(
    page: Page, results: Results, deposit: Deposit, claims: Sequence[Checked], contents: dict[Page, str]
) -> None:
    counts = claims_page.tally(claims)
    notes = {arm: deposit.spec.arms[arm].description for arm in results.arms if arm in deposit.spec.arms}
    described: list[list[Cell]] = [[arm, text] for arm, text in notes.items() if text]
    page.write(
        "study/overview",
        deposit=deposit,
        results=results,
        labels=listed(results.study.labels),
        assigned=amount(results, "assigned"),
        unlabelled=amount(results, "unlabelled"),
        has_intervals=bool(arms_with(results, "accuracy_low")),
        headline=headline(results, page.cite),
        tables=summary_tables(results),
        arms=described and Table("The arms.", [Column("Arm"), Column("What it is", is_text=True)], described),
        counts=counts,
        differing=Verdict.DIFFERS in counts
        and claims_page.claims_table(claims, Verdict.DIFFERS, _DIFFERING_SHOWN),
        departures=departures(deposit.spec.conventions),
        contents=contents,
    )
