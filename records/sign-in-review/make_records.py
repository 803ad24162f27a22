"""Writes records.csv: 10,000 made-up sign-in attempts, 100 of them takeovers, each with a risk score."""

import csv
import random
from pathlib import Path

SEED = 20260927
# Scores in thousandths, between the thresholds of study.toml: (above, up to, takeovers, legitimate).
BANDS = [(0, 200, 6, 9010), (200, 500, 14, 692), (500, 800, 18, 163), (800, 1000, 62, 35)]
WEEKS = ["week 1", "week 2", "week 3", "week 4"]
TAKEOVERS_BY_WEEK = [4, 3, 2, 1]  # takeovers get rarer, so precision falls while the score stays as good
CHANNELS = ["web", "app"]


def attempts() -> list[list[str]]:
    generator = random.Random(SEED)
    rows = []
    for above, up_to, takeovers, legitimate in BANDS:
        for is_takeover in [True] * takeovers + [False] * legitimate:
            place = generator.random() ** (0.8 if is_takeover else 1.7)
            score = above + 1 + int(place * (up_to - above - 1))
            (week,) = generator.choices(WEEKS, TAKEOVERS_BY_WEEK if is_takeover else None)
            (channel,) = generator.choices(CHANNELS)
            rows.append([week, channel, "takeover" if is_takeover else "legitimate", f"{score / 1000:.3f}"])
    rows.sort(key=lambda row: (row[0], generator.random()))
    return [[f"S{number:05}", "made-up risk score", *row] for number, row in enumerate(rows, 1)]


def write(path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as stream:
        header = ["case", "arm", "week", "channel", "reference", "score"]
        csv.writer(stream, lineterminator="\n").writerows([header, *attempts()])


if __name__ == "__main__":
    write(Path(__file__).with_name("records.csv"))
