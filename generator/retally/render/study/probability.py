"""Probability scores, reliability, and what is kept as a confidence threshold rises."""

from retally.render.charts import Axis, Lines, Series
from retally.render.page import Page
from retally.render.study.cells import amount, arms_with, batches, colours, gap_notes, listed, with_fraction
from retally.render.tables import Cell, Column, Table
from retally.results import Results

_SCORES = {
    "distribution_valid": Column("Eligible", "From vectors"),
    "brier": Column("Brier", "From vectors"),
    "brier_baseline": Column("Baseline", "From vectors"),
    "brier_skill": Column("Skill", "From vectors"),
    "log_loss": Column("Log loss", "From vectors"),
    "auroc": Column("AUROC", "From confidence"),
    "ece": Column("ECE", "From confidence"),
}
_SHARE = (0.0, 1.0)


def write(page: Page, results: Results) -> None:
    shown = [metric for metric in _SCORES if metric != "distribution_valid" and arms_with(results, metric)]
    binned = {arm: _filled_bins(results, arm) for arm in results.arms}
    binned = {arm: bins for arm, bins in binned.items() if bins}
    if not (shown or binned):
        return
    shown = ["distribution_valid"] * ("brier_baseline" in shown) + shown
    cells = {arm: [page.number(metric, arm) for metric in shown] for arm in results.arms}
    titles = {
        metric: _SCORES[metric].title
        for metric in shown
        if metric not in ("distribution_valid", "brier_baseline")
    }
    notes = gap_notes((cell for row in cells.values() for cell in row), titles)
    columns = [Column("Arm"), *(_SCORES[metric] for metric in shown)]
    stated = [arm.name for arm in results.study.arms if arm.confidence_stated]
    page.write(
        "study/probability",
        scores=shown
        and Table("Probability scores.", columns, [[arm, *row] for arm, row in cells.items()], notes),
        has_baseline="brier_baseline" in shown
        and results.study.spec.conventions.baseline == "bank"
        and amount(results, "brier_baseline") is not None,
        stated=stated and listed(stated),
        all_stated=len(stated) == len(results.arms),
        reliability=[
            chart
            for arm, colour in colours(results, list(binned))
            if (chart := _reliability(results, arm, binned[arm], colour))
        ],
        bins=[_bin_table(page, results, arm, bins) for arm, bins in binned.items()],
        coverage=[_coverage(results, list(arms)) for arms in batches(list(results.curves.confidence))],
        ranking=_ranking(page, results),
    )


def _filled_bins(results: Results, arm: str) -> list[int]:
    return [b for b in range(results.study.spec.conventions.bins) if amount(results, "bin_count", arm, bin=b)]


def _reliability(results: Results, arm: str, bins: list[int], colour: int) -> Lines | None:
    confidence, correct, counts = (
        [found for b in bins if (found := amount(results, metric, arm, bin=b)) is not None]
        for metric in ("bin_confidence", "bin_accuracy", "bin_count")
    )
    if not len(confidence) == len(correct) == len(bins):
        return None  # counts alone never become a curve
    below = sum(n for n, said, was in zip(counts, confidence, correct, strict=True) if was < said)
    return Lines(
        title=arm,
        alt=f"Reliability of {arm}: {below:,} of {sum(counts):,} decisions are in bins below the diagonal.",
        narrow=True,
        x=Axis("Mean confidence", _SHARE, percent=True),
        y=Axis("Share correct", _SHARE, percent=True),
        series=[
            Series("", _SHARE, _SHARE, style="guide"),
            Series("", confidence, correct, colour, "points", [f"{count:,}" for count in counts]),
        ],
    )


def _bin_table(page: Page, results: Results, arm: str, bins: list[int]) -> Table:
    conventions = results.study.spec.conventions
    left = conventions.bin_edges == "left"
    rows: list[list[Cell]] = []
    for b in bins:
        opens, closes = "[" if left or b == 0 else "(", ")" if left and b < conventions.bins - 1 else "]"
        rows.append(
            [
                f"{opens}{b / conventions.bins:.3g}, {(b + 1) / conventions.bins:.3g}{closes}",
                page.number("bin_count", arm, bin=b),
                page.number("bin_confidence", arm, bin=b),
                with_fraction(page.number("bin_accuracy", arm, bin=b)),
            ]
        )
    return Table(
        f"Bins: {arm}.", list(map(Column, ["Confidence", "Decisions", "Mean confidence", "Correct"])), rows
    )


def _coverage(results: Results, arms: list[str]) -> Lines:
    assigned = amount(results, "assigned") or 1
    series = []
    for arm, colour in colours(results, arms):
        sweep = results.curves.confidence[arm]
        kept = sweep.true + sweep.false
        series.append(Series(arm, kept / assigned, sweep.true / kept, colour))
    return Lines(
        alt=f"Accuracy of the decisions kept against the share of cases kept, for {listed(arms)}.",
        x=Axis("Share of assigned cases kept", _SHARE, percent=True),
        y=Axis("Accuracy of those kept", percent=True),
        series=series,
    )


def _ranking(page: Page, results: Results) -> list[Table]:
    labels = results.study.labels
    tables = []
    for arms in batches(
        [
            arm
            for arm in arms_with(results, "roc_auc", label=labels[0])
            if amount(results, "brier", arm) is not None
        ],
        4,
    ):
        metrics = [(arm, metric) for arm in arms for metric in ("roc_auc", "average_precision")]
        columns = [
            Column("Label"),
            *(Column("ROC area" if m == "roc_auc" else "Avg. precision", arm) for arm, m in metrics),
        ]
        rows: list[list[Cell]] = [
            [label, *(page.number(m, arm, label=label) for arm, m in metrics)] for label in labels
        ]
        tables.append(
            Table("How well each label's probability ranks its cases above the rest.", columns, rows)
        )
    return tables
