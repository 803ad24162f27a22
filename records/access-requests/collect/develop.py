"""Try each arm's candidate settings on the development bank, and record the choice in development.json."""

import json
import sys
from collections import Counter
from typing import Any

from access_policy import LABELS
from arms import ARMS, Arm
from case_banks import COLLECT_FOLDER, DEVELOPMENT_BANK, generate
from loopback_server import serving
from timed_client import Exchange, request_decision

DEVELOPMENT_FILE = COLLECT_FOLDER / "development.json"


def decision_in(exchange: Exchange, case_id: str) -> str:
    """A rough reading, good enough to choose a setting. Retally judges the study's own responses."""
    try:
        body = json.loads(exchange.response)
        if exchange.finish_reason == "stop" and body["case_id"] == case_id and body["decision"] in LABELS:
            return str(body["decision"])
    except (ValueError, KeyError, TypeError):
        pass
    return "invalid"


def try_setting(arm: Arm) -> dict[str, Any]:
    cases = generate(DEVELOPMENT_BANK)
    with serving(arm) as port:
        decisions = [decision_in(request_decision(port, case.case, case.text), case.case) for case in cases]
    correct = sum(decision == case.reference for decision, case in zip(decisions, cases, strict=True))
    return {"correct": correct, "cases": len(cases), "decisions": dict(sorted(Counter(decisions).items()))}


def main() -> None:
    development = {}
    for name, arm_class in ARMS.items():
        trials = {}
        for setting_name in arm_class.settings:
            trials[setting_name] = try_setting(arm_class(setting_name))
            print(name, setting_name, trials[setting_name], file=sys.stderr)
        correct_counts = [trial["correct"] for trial in trials.values()]
        chosen = list(trials)[correct_counts.index(max(correct_counts))]
        development[name] = {"chosen": chosen, "trials": trials}
    DEVELOPMENT_FILE.write_text(json.dumps(development, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
