"""Generate the seeded case banks. Run it to write cases.csv; it needs only the standard library."""

import argparse
import csv
import random
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path
from typing import Any

from access_policy import Facts, reference_label

COLLECT_FOLDER = Path(__file__).resolve().parent
CASES_FILE = COLLECT_FOLDER.parent / "cases.csv"

# Facts are drawn independently, with no quota. These chances make each label about a third of a bank.
PREREQUISITE_CHANCES = {"met": 0.79, "missing": 0.08, "unverified": 0.08, "unstated": 0.05}
FACT_CHANCES = {
    "employment": {"employee": 0.65, "contractor": 0.35},
    "rights": {"read": 0.35, "write": 0.30, "admin": 0.35},
    "account": {"active": 0.88, "suspended": 0.12},
    "login": {"personal": 0.88, "shared": 0.12},
    "approval": PREREQUISITE_CHANCES,
    "mfa": PREREQUISITE_CHANCES,
    "training": PREREQUISITE_CHANCES,
}
ASIDE_CHANCE = 0.4


@dataclass(frozen=True)
class Bank:
    id_prefix: str
    size: int
    seed: int
    phrasebook: str


@dataclass(frozen=True)
class Case:
    case: str
    reference: str
    resource: str
    style: str
    text: str


STUDY_BANK = Bank(id_prefix="C", size=300, seed=1001, phrasebook="requests.toml")
DEVELOPMENT_BANK = Bank(id_prefix="D", size=45, seed=2002, phrasebook="requests.toml")
TRAINING_BANK = Bank(id_prefix="T", size=1500, seed=3003, phrasebook="training.toml")


class Dice:
    """Draws made from random() alone, the one method whose sequence Python keeps across versions."""

    def __init__(self, seed: int) -> None:
        self.uniform = random.Random(seed).random

    def pick(self, options: Sequence[str]) -> str:
        return options[int(self.uniform() * len(options))]

    def weighted(self, chances: Mapping[str, float]) -> str:
        remaining = self.uniform()
        for option, chance in chances.items():
            remaining -= chance
            if remaining < 0:
                return option
        return list(chances)[-1]

    def shuffled(self, items: Sequence[str]) -> list[str]:
        return sorted(items, key=lambda _: self.uniform())


def load_phrasebook(bank: Bank) -> dict[str, Any]:
    return tomllib.loads((COLLECT_FOLDER / "wording" / bank.phrasebook).read_text(encoding="utf-8"))


def put_into_words(facts: Facts, resource: str, style: str, phrasebook: dict[str, Any], dice: Dice) -> str:
    phrases = phrasebook["styles"][style]
    opening = dice.pick(phrases["openings"]).format(
        role=dice.pick(phrasebook["roles"]),
        rights=dice.pick(phrasebook["rights"][facts.rights]),
        resource=dice.pick(phrasebook["resources"][resource]),
    )
    statements = [
        dice.pick(phrases[fact][state])
        for fact, state in asdict(facts).items()
        if fact != "rights" and state != "unstated"  # The opening has already named the rights.
    ]
    if dice.uniform() < ASIDE_CHANCE:
        statements.append(dice.pick(phrases["asides"]))
    return " ".join([opening, *dice.shuffled(statements)])


def generate(bank: Bank) -> list[Case]:
    dice = Dice(bank.seed)
    phrasebook = load_phrasebook(bank)
    cases = []
    for number in range(1, bank.size + 1):
        facts = Facts(**{fact: dice.weighted(chances) for fact, chances in FACT_CHANCES.items()})
        resource = dice.pick(list(phrasebook["resources"]))
        style = dice.pick(list(phrasebook["styles"]))
        text = put_into_words(facts, resource, style, phrasebook, dice)
        cases.append(Case(f"{bank.id_prefix}{number:03d}", reference_label(facts), resource, style, text))
    return cases


def write_cases(cases: Sequence[Case], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(field.name for field in fields(Case))
        writer.writerows(astuple(case) for case in cases)


def read_cases(path: Path) -> list[Case]:
    with path.open(encoding="utf-8", newline="") as file:
        return [Case(**row) for row in csv.DictReader(file)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the study's case bank.")
    parser.add_argument("--out", type=Path, default=CASES_FILE)
    write_cases(generate(STUDY_BANK), parser.parse_args().out)
