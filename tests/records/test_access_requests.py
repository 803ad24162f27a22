"""The flagship study's bank is reproducible, follows its policy and was kept apart from other cases."""

import hashlib
import importlib
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import pytest

STUDY = Path(__file__).resolve().parents[2] / "records" / "access-requests"
COLLECT = STUDY / "collect"

FAULTLESS_REQUEST = {
    "employment": "employee",
    "rights": "read",
    "account": "active",
    "login": "personal",
    "approval": "met",
    "mfa": "met",
    "training": "met",
}


@pytest.fixture
def case_banks(monkeypatch: pytest.MonkeyPatch) -> Iterator[ModuleType]:
    """The generator, imported without leaving bytecode in the deposit or modules for other tests."""
    monkeypatch.syspath_prepend(COLLECT)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield importlib.import_module("case_banks")
    del sys.modules["case_banks"], sys.modules["access_policy"]


def phrases_in(entry: object) -> set[str]:
    if isinstance(entry, dict):
        return phrases_in(list(entry.values()))
    if isinstance(entry, list):
        return {phrase for item in entry for phrase in phrases_in(item)}
    return {str(entry).casefold()}


def test_generator_rewrites_the_bank_byte_for_byte(tmp_path: Path) -> None:
    rewritten = tmp_path / "cases.csv"
    # -S hides installed packages, so this also shows that the standard library is enough.
    subprocess.run([sys.executable, "-B", "-S", COLLECT / "case_banks.py", "--out", rewritten], check=True)
    assert rewritten.read_bytes() == (STUDY / "cases.csv").read_bytes()


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "allow"),
        ({"rights": "admin"}, "allow"),
        ({"employment": "contractor", "rights": "write"}, "allow"),
        ({"approval": "missing"}, "hold"),
        ({"mfa": "unverified"}, "hold"),
        ({"training": "unstated"}, "hold"),
        ({"approval": "missing", "mfa": "missing", "training": "missing"}, "hold"),
        ({"account": "suspended"}, "deny"),
        ({"login": "shared"}, "deny"),
        ({"employment": "contractor", "rights": "admin"}, "deny"),
        ({"login": "shared", "approval": "missing"}, "deny"),
    ],
)
def test_reference_follows_the_written_policy(
    case_banks: ModuleType, changes: dict[str, str], expected: str
) -> None:
    assert case_banks.reference_label(case_banks.Facts(**FAULTLESS_REQUEST | changes)) == expected


def test_bank_has_300_distinct_cases(case_banks: ModuleType) -> None:
    cases = case_banks.read_cases(STUDY / "cases.csv")
    assert [case.case for case in cases] == [f"C{number:03d}" for number in range(1, 301)]
    assert len({case.text for case in cases}) == 300


@pytest.mark.parametrize("other_bank", ["DEVELOPMENT_BANK", "TRAINING_BANK"])
def test_other_banks_share_no_text_with_the_bank(case_banks: ModuleType, other_bank: str) -> None:
    study_texts = {case.text for case in case_banks.read_cases(STUDY / "cases.csv")}
    other_texts = {case.text for case in case_banks.generate(getattr(case_banks, other_bank))}
    assert other_texts
    assert study_texts.isdisjoint(other_texts)


def test_training_bank_shares_no_phrase_with_the_bank(case_banks: ModuleType) -> None:
    study_phrases = phrases_in(case_banks.load_phrasebook(case_banks.STUDY_BANK))
    training_phrases = phrases_in(case_banks.load_phrasebook(case_banks.TRAINING_BANK))
    assert study_phrases & training_phrases == set()


def test_every_arm_answered_the_frozen_bank_once(case_banks: ModuleType) -> None:
    run = json.loads((STUDY / "run.json").read_text(encoding="utf-8"))
    assert run["cases_sha256"] == hashlib.sha256((STUDY / "cases.csv").read_bytes()).hexdigest()
    assert set(run["arms"]) == {path.stem for path in (STUDY / "responses").glob("*.jsonl")}
    case_ids = [case.case for case in case_banks.read_cases(STUDY / "cases.csv")]
    for arm in run["arms"]:
        lines = (STUDY / "responses" / f"{arm}.jsonl").read_text(encoding="utf-8").splitlines()
        answered = [(record["arm"], record["case"]) for record in map(json.loads, lines)]
        assert answered == [(arm, case_id) for case_id in case_ids]
