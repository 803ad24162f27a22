"""Flagging by score: the four counts at each named threshold, and the curves between them."""

import numpy as np
from msgspec.structs import asdict

from retally.display import figure
from retally.render import controls
from retally.render.charts import SERIES_PER_CHART, Axis, Lines, Series
from retally.render.page import Page
from retally.render.study.cells import amount, arms_with, batches, colours, listed, with_fraction
from retally.render.tables import Aside, Cell, Column, Table
from retally.results import Results, Sweep

_COUNTS = {"tp": "TP", "fp": "FP", "fn": "FN", "tn": "TN", "unscored": "No score", "flagged": "Queue"}
_RATES = {
    "precision": "Precision",
    "recall": "Recall",
    "specificity": "Specificity",
    "false_positive_rate": "False-positive rate",
    "miss_rate": "Miss rate",
    "accuracy": "Accuracy",
}
_REPORT = {
    "event": "Event",
    "labelling": "Labelling rule",
    "cohort": "Cohort",
    "window": "Time window",
    "action": "A flag triggers",
}
_SHARE = (0.0, 1.0)
Setting = tuple[str, str]  # an arm and a threshold's name


def write(page: Page, results: Results) -> None:
    spec = results.study.spec
    settings = [
        (arm, name)
        for arm in results.arms
        for name in results.thresholds
        if arm in arms_with(results, "tp", label=spec.positive, threshold=name)
    ]
    if spec.positive is None or not (settings or results.curves.score):
        return
    sweeps = {
        arm: sweep for arm, sweep in results.curves.score.items() if sweep.positives and sweep.negatives
    }
    groups = [dict(colours(results, arms)) for arms in batches(list(sweeps))]
    areas: list[list[Cell]] = [
        [arm, *(page.number(metric, arm, label=spec.positive) for metric in ("roc_auc", "average_precision"))]
        for arm in results.curves.score
    ]
    unscored = any(
        amount(results, "unscored", arm, label=spec.positive, threshold=name) for arm, name in settings
    )
    counts = {metric: title for metric, title in _COUNTS.items() if unscored or metric != "unscored"}
    note = (
        "TP and FP are flagged cases that are and are not positive; FN and TN are the same for "
        "unflagged cases."
    )
    if unscored:
        note += (
            " A case with no score is none of the four. "
            "It stays in the denominators and is never counted as right."
        )
    page.write(
        "study/thresholds",
        positive=spec.positive,
        report={_REPORT[name]: text for name, text in asdict(spec.threshold_report).items()},
        counts=settings
        and _table(page, results, settings, counts, "The four counts at each setting.", [note]),
        rates=settings
        and _table(page, results, settings, _RATES, "The ratios that follow from those counts.", []),
        areas=areas
        and Table(
            "Ranking, over all thresholds.",
            list(map(Column, ["Arm", "ROC area", "Average precision"])),
            areas,
        ),
        by_threshold=[chart for arms in groups for chart in _by_threshold(results, arms)],
        curves=[chart for arms in groups for chart in _curves(results, arms)],
        prevalence=_prevalence(results),
        threshold_control=controls.threshold(page),
        prevalence_control=controls.prevalence(page),
    )


def _table(
    page: Page,
    results: Results,
    settings: list[Setting],
    metrics: dict[str, str],
    caption: str,
    notes: list[str],
) -> Table:
    spec, several = results.study.spec, len(results.arms) > 1
    rows: list[list[Cell]] = [
        [
            *[arm] * several,
            [name, Aside([f"above {figure(spec.thresholds[name])}"])] if name in spec.thresholds else name,
            *(
                with_fraction(page.number(metric, arm, label=spec.positive, threshold=name))
                for metric in metrics
            ),
        ]
        for arm, name in settings
    ]
    columns = [*[Column("Arm")] * several, Column("Setting", is_text=True), *map(Column, metrics.values())]
    return Table(caption, columns, rows, notes)


def _rates(sweep: Sweep) -> dict[str, np.ndarray]:
    flagged = sweep.true + sweep.false
    return {
        "threshold": sweep.thresholds,
        "precision": sweep.true / np.where(flagged > 0, flagged, np.nan),
        "recall": sweep.true / sweep.positives,
        "false_positive_rate": sweep.false / sweep.negatives,
        "flagged": flagged,
    }


def _series(results: Results, arms: dict[str, int], x: str, y: str) -> list[Series]:
    """Each arm's curve, with a mark at each named threshold."""
    named, series = results.study.spec.thresholds, []
    for arm, colour in arms.items():
        rates = _rates(results.curves.score[arm])
        name = arm if len(results.arms) > 1 else ""
        series.append(Series(name, rates[x], rates[y], colour, "steps" if x == "threshold" else "line"))
        places = {name: int(rates["threshold"].searchsorted(at)) for name, at in named.items()}
        places = {name: place for name, place in places.items() if not np.isnan(rates[y][place])}
        if rows := list(places.values()):
            series.append(
                Series("", rates[x][rows], rates[y][rows], colour, "points", list(places) * (len(arms) == 1))
            )
    return series


def _by_threshold(results: Results, arms: dict[str, int]) -> list[Lines]:
    axes = {
        "precision": Axis("Precision", _SHARE, percent=True),
        "recall": Axis("Recall", _SHARE, percent=True),
        "flagged": Axis("Cases flagged"),
    }
    return [
        Lines(
            alt=f"{axis.label} against the threshold, for {listed(arms)}.",
            title={"flagged": "Queue size"}.get(metric, axis.label),
            narrow=True,
            x=Axis("Threshold"),
            y=axis,
            series=_series(results, arms, "threshold", metric),
        )
        for metric, axis in axes.items()
    ]


def _curves(results: Results, arms: dict[str, int]) -> list[Lines]:
    prevalence = amount(results, "prevalence", label=results.study.spec.positive) or 0
    recall = Axis("Recall", _SHARE, percent=True)
    return [
        Lines(
            alt=f"Precision against recall, for {listed(arms)}.",
            title="Precision–recall",
            narrow=True,
            x=recall,
            y=Axis("Precision", _SHARE, percent=True),
            series=[
                Series("", _SHARE, [prevalence] * 2, style="guide"),
                *_series(results, arms, "recall", "precision"),
            ],
        ),
        Lines(
            alt=f"Recall against the false-positive rate, for {listed(arms)}.",
            title="ROC",
            narrow=True,
            x=Axis("False-positive rate", _SHARE, percent=True),
            y=recall,
            series=[
                Series("", _SHARE, _SHARE, style="guide"),
                *_series(results, arms, "false_positive_rate", "recall"),
            ],
        ),
    ]


def _prevalence(results: Results) -> list[Lines]:
    observed = amount(results, "prevalence", label=results.study.spec.positive) or 0
    charts = []
    for batch in batches(list(results.curves.prevalence.items()), SERIES_PER_CHART):
        series = [
            Series(f"{arm}, {name}" if len(results.arms) > 1 else name, *curve, colour)
            for colour, ((arm, name), curve) in enumerate(batch)
        ]
        charts.append(
            Lines(
                alt=(
                    "Expected precision against prevalence at each setting. It falls as the event gets rarer."
                ),
                x=Axis("Prevalence (illustration)", (float(series[0].x[0]), 1), "log", percent=True),
                y=Axis("Expected precision", _SHARE, percent=True),
                series=[Series("", [observed] * 2, _SHARE, style="guide"), *series],
            )
        )
    return charts
