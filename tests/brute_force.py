"""Every published metric from its definition, case by case, in exact fractions and without Retally's code.

A case is a dict of `reference` and, under each arm's name, an Output. None stands for undefined.
"""

import math
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import stats

INVALID = "(invalid)"
Z = 1.959963984540054


class Output(NamedTuple):
    decision: str = INVALID
    vector: dict | None = None  # only where it is distribution-valid
    confidence: Fraction | None = None
    score: Fraction | None = None
    latency: Fraction | None = None


def ratio(top, bottom):
    return Fraction(top) / bottom if top is not None and bottom else None


def mean(numbers):
    numbers = list(numbers)
    return ratio(sum(numbers), len(numbers))


def ranked(scored):
    """The share of (true, false) pairs in which the true one scores higher."""
    return mean((a > b) + Fraction(a == b, 2) for a, true in scored for b, other in scored if true > other)


def interval(right, total, method):
    if not total:
        return None, None
    if method == "wald":
        half = Z * math.sqrt(right * (total - right) / total**3)
        return max(0, right / total - half), min(1, right / total + half)
    return stats.binomtest(right, total).proportion_ci(method=method)


def loss(vector, reference, rules):
    divisor = {"sum": 1, "halved": 2, "per-label": len(vector)}[rules["brier"]]
    return sum((p - (label == reference)) ** 2 for label, p in vector.items()) / Fraction(divisor)


def quantile(cases, arm, share, rules):
    times = [float(case[arm].latency) for case in cases if case[arm].latency is not None]
    return np.quantile(times, share, method=rules["quantile"]) if times else None


def decisions(cases, arm, labels, rules):
    every = [(case["reference"], case[arm].decision) for case in cases]
    valid = [outcome for outcome in every if outcome[1] != INVALID]
    counted = valid if rules["denominator"] == "valid" else every
    right = sum(reference == decision for reference, decision in every)
    low, high = interval(right, len(counted), rules["interval"])
    yield {}, {"valid": len(valid), "invalid": len(every) - len(valid), "correct": right}
    yield {}, {"accuracy": ratio(right, len(counted)), "accuracy_low": low, "accuracy_high": high}
    yield {}, {"coverage": ratio(len(valid), len(every)), "valid_accuracy": ratio(right, len(valid))}
    recalls, f1s = [], []
    for label in labels:
        hits = every.count((label, label))
        row, column = (sum(outcome[side] == label for outcome in counted) for side in (0, 1))
        recalls.append(ratio(hits, row))
        f1s.append(ratio(2 * hits, row + column))
        cleared = mean(decision not in (label, INVALID) for truth, decision in counted if truth != label)
        rates = {"recall": recalls[-1], "precision": ratio(hits, column), "specificity": cleared}
        yield {"label": label}, rates | {"f1": f1s[-1], "consequence": column - hits}
        for predicted in (*labels, INVALID):
            yield {"label": label, "predicted": predicted}, {"confusion": every.count((label, predicted))}
    yield {}, {"balanced_accuracy": mean(one for one in recalls if one is not None)}
    yield {}, {"macro_f1": mean(one for one in f1s if one is not None)}


def probabilities(cases, bank, arm, labels, rules):
    kept = [(case[arm].vector, case["reference"]) for case in cases if case[arm].vector]
    fitted = [truth for _, truth in kept] if rules["baseline"] == "refitted" else bank
    forecast = {label: mean(truth == label for truth in fitted) for label in labels}
    brier = mean(loss(vector, truth, rules) for vector, truth in kept)
    baseline = mean(loss(forecast, truth, rules) for _, truth in kept)
    yield {}, {"distribution_valid": len(kept), "compliant": len(kept)}
    yield {}, {"brier": brier, "brier_baseline": baseline}
    yield {}, {"brier_skill": 1 - brier / baseline if baseline else None}
    given = [vector[truth] for vector, truth in kept]
    yield {}, {"log_loss": mean(-math.log(p) for p in given) if all(given) else None}
    for label in labels:
        scored = [(vector[label], truth == label) for vector, truth in kept]
        if label == rules.get("positive") and any(case[arm].score is not None for case in cases):
            scored = [(c[arm].score, c["reference"] == label) for c in cases if c[arm].score is not None]
        precisions = (mean(hit for other, hit in scored if other >= p) for p, true in scored if true)
        yield {"label": label}, {"roc_auc": ranked(scored), "average_precision": mean(precisions)}


def reliability(cases, arm, rules):
    sure = [(c[arm].confidence, c[arm].decision == c["reference"]) for c in cases]
    sure = [(confidence, right) for confidence, right in sure if confidence is not None]
    bins = [[] for _ in range(rules["bins"])]
    for confidence, right in sure:
        scaled = confidence * len(bins)
        place = math.floor(scaled) if rules["bin_edges"] == "left" else math.ceil(scaled) - 1
        bins[min(max(place, 0), len(bins) - 1)].append((confidence, right))
    for place, held in enumerate(bins):
        means = {"bin_confidence": mean(c for c, _ in held), "bin_accuracy": mean(r for _, r in held)}
        yield {"bin": place}, {"bin_count": len(held), **means}
    gaps = sum(abs(sum(confidence - right for confidence, right in held)) for held in bins)
    yield {}, {"auroc": ranked(sure), "ece": ratio(gaps, len(sure))}


def latency(cases, arm, rules):
    times = [case[arm].latency for case in cases if case[arm].latency is not None]
    yield {}, {"latency_median": quantile(cases, arm, 0.5, rules), "latency_mean": mean(times)}
    yield (
        {},
        {"latency_p95": quantile(cases, arm, 0.95, rules), "latency_total": sum(times) if times else None},
    )


def thresholds(cases, arm, rules):
    positive = rules.get("positive")
    events = sum(case["reference"] == positive for case in cases)
    for name, level in rules.get("thresholds", {}).items():
        seen = [(c[arm].score > level, c["reference"] == positive) for c in cases if c[arm].score is not None]
        tp, fp, fn, tn = (seen.count((flag, event)) for flag in (True, False) for event in (True, False))
        place = {"label": positive, "threshold": name}
        yield place, {"tp": tp, "fp": fp, "fn": fn, "tn": tn, "flagged": tp + fp}
        yield place, {"precision": ratio(tp, tp + fp), "recall": ratio(tp, events)}
        yield place, {"specificity": ratio(tn, len(cases) - events), "accuracy": ratio(tp + tn, len(cases))}


def pair(timed, arm, versus, labels, rules):
    cases = [case for case in timed if case["reference"]]
    answers = [(case[arm].decision, case[versus].decision) for case in cases]
    joint = [
        (one == case["reference"], other == case["reference"])
        for case, (one, other) in zip(cases, answers, strict=True)
        if rules["denominator"] != "valid" or INVALID not in (one, other)
    ]
    both, only, other, neither = (joint.count((a, b)) for a in (True, False) for b in (True, False))
    yield {}, {"both_correct": both, "only_arm": only, "only_versus": other, "both_wrong": neither}
    yield {}, {"accuracy_difference": ratio(only - other, len(joint))}
    split = only + other
    tail = Fraction(sum(math.comb(split, k) for k in range(min(only, other) + 1)), 2**split)
    yield {}, {"mcnemar_p": min(1, 2 * tail) if joint else None}
    yield {}, {"mcnemar_chi2_p": stats.chi2.sf((only - other) ** 2 / split, 1) if split else None}
    gaps = (
        loss(c[arm].vector, c["reference"], rules) - loss(c[versus].vector, c["reference"], rules)
        for c in cases
        if c[arm].vector and c[versus].vector
    )
    yield {}, {"brier_difference": mean(gaps)}
    ours, theirs = (quantile(timed, one, 0.5, rules) for one in (arm, versus))
    yield {}, {"latency_ratio": ratio(ours, theirs)}
    for label in (*labels, INVALID):
        for predicted in (*labels, INVALID):
            yield {"label": label, "predicted": predicted}, {"agreement": answers.count((label, predicted))}


def values(cases, bank, arms, labels, rules):
    """(metric, coordinates, value) for some cases of a study whose references are `bank`."""
    labelled = [case for case in cases if case["reference"]]
    yield "assigned", {}, len(labelled)
    yield "unlabelled", {}, len(cases) - len(labelled)
    parts = [
        ({"arm": arm}, part)
        for arm in arms
        for part in (
            decisions(labelled, arm, labels, rules),
            probabilities(labelled, bank, arm, labels, rules),
            reliability(labelled, arm, rules),
            latency(cases, arm, rules),
            thresholds(labelled, arm, rules),
        )
    ]
    for both in combinations(arms, 2):
        for arm, versus in (both, both[::-1]):
            parts.append(({"arm": arm, "versus": versus}, pair(cases, arm, versus, labels, rules)))
    for who, part in parts:
        for where, found in part:
            for metric, value in found.items():
                yield metric, who | where, value
