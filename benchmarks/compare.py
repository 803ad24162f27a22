"""compare.py [CASES...]: a cold `retally build` against baseline.py, in turn, on the same fresh records."""

import secrets
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import HERE, RETALLY, run

SIZES = (300, 30_000, 1_000_000)
RESAMPLED_UP_TO = 50_000  # past this the baseline's bootstrap takes many minutes, so it runs without one


def compare(cases: int, folder: Path) -> str:
    records = folder / "records.csv"
    run([sys.executable, HERE / "make_records.py", cases, records, secrets.randbelow(2**31)])
    resamples = 10_000 if cases <= RESAMPLED_UP_TO else 0
    baseline, build, check = [], [], []
    for turn in range(5 if cases < 10_000 else 3):
        baseline.append(
            run([sys.executable, HERE / "baseline.py", records, folder / "page", "--resamples", resamples])
        )
        build.append(run([RETALLY, "build", records, "--out", folder / f"site-{turn}"]))
        check.append(run([RETALLY, "check", records]))
    theirs, ours, checking = (
        statistics.median(one.seconds for one in runs) for runs in (baseline, build, check)
    )
    their_peak, our_peak = (max(one.mebibytes for one in runs) for runs in (baseline, build))
    return (
        f"| {cases:,} | {theirs:.2f} s{'' if resamples else ' (no intervals)'}, {their_peak:.0f} MiB "
        f"| {ours:.2f} s, {our_peak:.0f} MiB | {theirs / ours:.1f}× | {checking:.2f} s |"
    )


def main() -> None:
    print("| Cases | Baseline | `retally build` | Ratio | `retally check` |\n|--:|--:|--:|--:|--:|")
    for cases in [int(size) for size in sys.argv[1:]] or SIZES:
        with TemporaryDirectory() as folder:
            print(compare(cases, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
