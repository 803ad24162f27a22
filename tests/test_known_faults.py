"""Small studies with known answers, each showing a fault of other tools. They live outside the repository."""

import csv
import json
import os
from pathlib import Path

import pytest

from commands import retally

CASES = sorted(Path(os.environ["RETALLY_CASES"]).glob("*/")) if "RETALLY_CASES" in os.environ else []
COORDINATES = ("metric", "arm", "versus", "label", "predicted", "subset", "bin", "threshold", "case")
ACCEPTED = [folder for folder in CASES if (folder / "expected.csv").exists()]
REFUSED = [folder for folder in CASES if (folder / "refused.txt").exists()]


def place(entry):
    return tuple(str(entry.get(name, "")) for name in COORDINATES)


@pytest.mark.parametrize("folder", ACCEPTED, ids=lambda folder: folder.name)
def test_expected_values(folder):
    values = {
        place(entry): entry["value"]
        for entry in json.loads(retally("check", folder, "--json").stdout)["values"]
    }
    for row in csv.DictReader((folder / "expected.csv").read_text(encoding="utf-8").splitlines()):
        assert values[place(row)] == (
            None if row["value"] == "undefined" else pytest.approx(float(row["value"]), abs=1e-9)
        )


@pytest.mark.parametrize("folder", REFUSED, ids=lambda folder: folder.name)
def test_refusals(folder):
    message = retally("check", folder, status=2).stderr
    assert all(line in message for line in (folder / "refused.txt").read_text().splitlines())


@pytest.mark.skipif(not ACCEPTED, reason="needs RETALLY_CASES")
def test_they_all_build_and_verify(tmp_path):
    retally("build", *ACCEPTED, "--out", tmp_path / "site")
    retally("verify", tmp_path / "site")
