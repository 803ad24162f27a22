"""Deposit -> Audit."""

from collections.abc import Sequence
from dataclasses import dataclass

from retally.analysis import ALL_PARTS, analyse
from retally.audit.resolve import resolve
from retally.audit.verdicts import Checked, judge
from retally.catalogue import metric_of
from retally.results import Results
from retally.study import Deposit, Study
from retally.values import Key


@dataclass(frozen=True, eq=False)
class Audit:
    deposit: Deposit
    results: tuple[Results, ...]  # one per task
    claims: tuple[Checked, ...]


def audit(deposit: Deposit, *, summary_only: bool = False) -> Audit:
    """Compute a deposit's values and judge its claims.

    `summary_only` leaves out the subsets and the resampling that neither Table I nor a claim needs.
    """
    resolved = resolve(deposit)
    results = {}
    for study in deposit.studies:
        keys = [claim.key for claim, _ in resolved if claim.task == study.task]
        results[study.task] = _analyse(study, keys, summary_only)
    checked = [judge(claim, printed, results[claim.task]) for claim, printed in resolved]
    return Audit(deposit, tuple(results.values()), tuple(checked))


def is_resampled(key: Key) -> bool:
    return metric_of(key).derivation == "bootstrap" and key.metric.endswith(("_low", "_high"))


def _analyse(study: Study, keys: Sequence[Key], summary_only: bool) -> Results:
    cases = {key.case for key in keys if key.case is not None}
    if not summary_only:
        return analyse(study, cases=cases)
    quick = [part for part in ALL_PARTS if part != "intervals"]
    results = analyse(study, cases=cases, parts=quick, subsets={None, *(key.subset for key in keys)})
    if resampled := {key.subset for key in keys if is_resampled(key)}:
        results.values |= analyse(study, subsets=resampled).values
    return results
