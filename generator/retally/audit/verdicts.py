"""The verdict on one claim."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from retally.audit.printed import Printed
from retally.catalogue import metric_of
from retally.results import Results
from retally.study import Claim
from retally.values import Evidence, Key, Value

_INPUTS = {
    Evidence.REPORTED: "It follows from reported figures, not from observed records.",
    Evidence.SYNTHETIC: "It follows from synthetic data, not from observed records.",
}
_NUMERATORS = {"accuracy": "correct", "valid_accuracy": "correct", "coverage": "valid"}
_THRESHOLD_NUMERATORS = {
    "precision": "tp",
    "recall": "tp",
    "miss_rate": "fn",
    "specificity": "tn",
    "false_positive_rate": "fp",
}


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    CONSISTENT = "consistent"
    DIFFERS = "differs"
    NOT_DERIVABLE = "not-derivable"


class Checked(NamedTuple):
    claim: Claim
    verdict: Verdict
    value: Value
    recomputed: str  # our value, in the claim's own unit and precision
    hint: str | None = None  # what else would give the printed figure
    note: str | None = None  # what it would take, or why it is only consistent


def value_at(results: Results, key: Key) -> Value:
    """As `results[key]`, but a reason that no output has counts 0 where the reasons are known."""
    value = results[key]
    if key.metric == "faults" and value.lacking:
        compliant = results[key._replace(metric="compliant", label=None)]
        if compliant.amount is not None and results.study.spec.counts is None:
            return Value(0)
    return value


def wholes(results: Results, key: Key, value: Value) -> list[float]:
    """The totals that a count may be printed out of, as in 260/300, the likeliest first."""
    if metric_of(key).unit != "count":
        return []
    assigned = results[Key("assigned", subset=key.subset)].amount
    totals = [value.eligible, assigned]
    if key.metric in ("confusion", "tp", "fn", "fp", "tn") and assigned is not None:
        row = results[Key("prevalence", label=key.label, subset=key.subset)].numerator
        totals.append(row and assigned - row if key.metric in ("fp", "tn") else row)
    return [total for total in totals if total]


def agrees(printed: Printed, results: Results, key: Key) -> bool:
    value = value_at(results, key)
    truncate = results.study.spec.conventions.rounding == "truncate"
    totals = wholes(results, key, value) if printed.fraction else ()
    return printed.agrees(value, truncate=truncate, wholes=totals)


def within_chance(printed: Printed, value: Value, *, truncate: bool) -> bool:
    if value.chance_range is None:
        return False
    low, high = (Value(end).exact() for end in value.chance_range)
    return printed.admits(low, high, truncate=truncate)


def _restates_counts(results: Results, key: Key) -> bool:
    """Whether a share, printed as a fraction, only repeats the count that was deposited for it."""
    if results.study.spec.counts is None:
        return False
    if key.metric in ("prevalence", "bin_accuracy"):
        return True
    if key.threshold is None and key.metric in ("recall", "precision"):
        return results[key._replace(metric="confusion", predicted=key.label)].quoted
    top = (_NUMERATORS if key.threshold is None else _THRESHOLD_NUMERATORS).get(key.metric)
    return top is not None and results[key._replace(metric=top)].quoted


def judge(claim: Claim, printed: Printed, results: Results) -> Checked:
    key, value = claim.key, value_at(results, claim.key)
    metric = metric_of(key)
    truncate = results.study.spec.conventions.rounding == "truncate"
    totals = wholes(results, key, value) if printed.fraction else []
    whole = next((total for total in totals if printed.fraction and total == printed.fraction[1]), None)

    def restate(value: Value) -> str:
        return printed.restate(value, metric.unit, truncate=truncate, whole=whole or next(iter(totals), None))

    verdict, note = _verdict(printed, results, key, value, restate)
    return Checked(claim, verdict, value, restate(value), note=note)


def _verdict(
    printed: Printed, results: Results, key: Key, value: Value, restate: Callable[[Value], str]
) -> tuple[Verdict, str | None]:
    truncate = results.study.spec.conventions.rounding == "truncate"
    if value.lacking:
        return Verdict.NOT_DERIVABLE, f"It would take {(value.undefined or '').removeprefix('needs ')}."
    if agrees(printed, results, key):
        if value.quoted or (printed.fraction and _restates_counts(results, key)):
            return (
                Verdict.NOT_DERIVABLE,
                "The deposit only repeats this figure. It would take per-case records.",
            )
        if results.evidence is Evidence.OBSERVED:
            return Verdict.REPRODUCED, None
        return Verdict.CONSISTENT, _INPUTS[results.evidence]
    if value.chance_range is not None:
        low, high = (restate(Value(end)) for end in value.chance_range)
        note = f"Another random generator could put this end anywhere from {low} to {high}."
        return Verdict.CONSISTENT if within_chance(
            printed, value, truncate=truncate
        ) else Verdict.DIFFERS, note
    if value.amount is None:
        return Verdict.DIFFERS, f"The value is undefined: {value.undefined}."
    return Verdict.DIFFERS, "The deposit reports another figure." if value.quoted else None
