"""Table IV: single cases, with every arm's output."""

from retally.display import figure
from retally.render.page import Page
from retally.render.tables import Aside, Cell, Column, Piece, Styled, Table
from retally.results import Answer, Example, Results
from retally.values import INVALID

_VECTOR_COLUMNS = 6


def write(page: Page, results: Results) -> None:
    if results.examples:
        page.write(
            "study/examples",
            by_rule=not results.study.spec.examples and results.study.spec.counts is None,
            examples=[
                (example, _table(page, results, example, place))
                for place, example in enumerate(results.examples, 1)
            ],
        )


def _table(page: Page, results: Results, example: Example, place: int) -> Table:
    labels, answers = results.study.labels, example.answers
    has_vectors, has_confidence, has_score, has_decision = (
        any(getattr(answer, name) is not None for answer in answers.values())
        for name in ("probabilities", "confidence", "score", "decision")
    )
    shown = _likeliest(labels, example) if has_vectors else []
    stated = has_confidence and (not has_vectors or any(arm.confidence_stated for arm in results.study.arms))
    rows: list[list[Cell]] = []
    for arm, answer in answers.items():
        row: list[Cell] = [arm, *[_decision(answer, example.reference)] * has_decision]
        row += [_written(answer.probabilities[index] if answer.probabilities else None) for index in shown]
        row += [_written(answer.confidence)] * stated + [_written(answer.score)] * has_score
        rows.append(row + [page.number("case_brier", arm, 4, case=example.case)] * has_vectors)
    columns = [Column("Arm"), *[Column("Decision", is_text=True)] * has_decision]
    columns += [Column(labels[index], "Probability") for index in shown]
    columns += (
        [Column("Confidence")] * stated + [Column("Score")] * has_score + [Column("Brier loss")] * has_vectors
    )
    notes = ["Only the reference and the likeliest labels are shown."] * (0 < len(shown) < len(labels))
    caption = f"Case {example.case}. The reference is {example.reference or 'missing'}."
    return Table(caption, columns, rows, notes, f"Table IV{f'.{place}' if len(results.examples) > 1 else ''}")


def _likeliest(labels: tuple[str, ...], example: Example) -> list[int]:
    vectors = [answer.probabilities for answer in example.answers.values() if answer.probabilities]
    order = sorted(
        range(len(labels)), key=lambda k: (labels[k] != example.reference, -max(v[k] for v in vectors))
    )
    return sorted(order[:_VECTOR_COLUMNS])


def _decision(answer: Answer, reference: str | None) -> Cell:
    if answer.decision is None and answer.fault is None:
        return "—"
    pieces: list[Piece] = [answer.decision or INVALID]
    if answer.decision and reference:
        pieces.append(" (right)" if answer.decision == reference else " (wrong)")
    outcome = "" if reference is None else "is-right" if answer.decision == reference else "is-wrong"
    return Styled(pieces + [Aside([answer.fault or ""])] * bool(answer.fault), outcome)


def _written(amount: float | None) -> str:
    return "—" if amount is None else figure(amount)
