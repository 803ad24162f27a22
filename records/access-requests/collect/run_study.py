"""Run every arm once over the frozen bank, and deposit the raw responses and run.json."""

import argparse
import hashlib
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import run_conditions
from arms import ARMS, TORCH_THREADS, Arm
from case_banks import CASES_FILE, DEVELOPMENT_BANK, Case, generate, read_cases
from develop import DEVELOPMENT_FILE
from loopback_server import serving
from timed_client import request_decision

WARM_UP_REQUESTS = 3


def run_arm(arm: Arm, cases: Sequence[Case], responses_file: Path) -> dict[str, Any]:
    """Write one line per request, and return the conditions at the start and the end."""
    with serving(arm) as port, responses_file.open("x", encoding="utf-8", newline="\n") as file:
        # Start-up is not part of latency, and warming up on other cases shows each study case only once.
        for case in generate(DEVELOPMENT_BANK)[:WARM_UP_REQUESTS]:
            request_decision(port, case.case, case.text)
        start = run_conditions.this_moment()
        for case in cases:
            exchange = request_decision(port, case.case, case.text)
            print(json.dumps({"case": case.case, "arm": arm.name, **asdict(exchange)}), file=file, flush=True)
        return {"start": start, "end": run_conditions.this_moment()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=CASES_FILE.parent, help="default: the study's folder")
    parser.add_argument("--note", default="", help="conditions that the script cannot see, for run.json")
    options = parser.parse_args()
    responses_folder = options.out / "responses"
    if responses_folder.exists():
        parser.error(f"{responses_folder} already holds a run; give --out another folder")

    development = json.loads(DEVELOPMENT_FILE.read_text(encoding="utf-8"))
    cases = read_cases(CASES_FILE)
    run: dict[str, Any] = {
        "cases_sha256": hashlib.sha256(CASES_FILE.read_bytes()).hexdigest(),
        "machine": run_conditions.machine(),
        "torch_threads": TORCH_THREADS,
        "software": run_conditions.software(),
        "note": options.note,
        "arms": {},
    }
    responses_folder.mkdir(parents=True)
    for name, arm_class in ARMS.items():
        print(f"Running {name}", file=sys.stderr)
        setting_name = development[name]["chosen"]
        run["arms"][name] = {
            "model": arm_class.model_name,
            "revision": arm_class.revision,
            "dtype": arm_class.dtype,
            "setting": setting_name,
            **run_arm(arm_class(setting_name), cases, responses_folder / f"{name}.jsonl"),
        }
        (options.out / "run.json").write_text(json.dumps(run, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
