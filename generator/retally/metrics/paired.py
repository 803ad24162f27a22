"""Tests on the cases that only one of two arms gets right."""

from collections.abc import Sequence
from math import erfc, sqrt

from retally.metrics.binomial import lower_tail


def mcnemar_exact(only_arm: int, only_versus: int) -> float:
    """The two-sided binomial p-value (McNemar 1947)."""
    if abs(only_arm - only_versus) <= 1:
        return 1.0
    return 2 * lower_tail(min(only_arm, only_versus), only_arm + only_versus, 0.5)


def mcnemar_chi2(only_arm: int, only_versus: int) -> float:
    """The chi-square form, with no continuity correction. It needs at least one discordant case."""
    return erfc(abs(only_arm - only_versus) / sqrt(2 * (only_arm + only_versus)))


def holm(p_values: Sequence[float]) -> list[tuple[float, int]]:
    """Holm's (1979) adjusted p-values, each with the factor that its rank earns."""
    adjusted = [(0.0, 0)] * len(p_values)
    floor = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        factor = len(p_values) - rank
        floor = max(floor, min(1.0, factor * p_values[index]))
        adjusted[index] = floor, factor
    return adjusted
