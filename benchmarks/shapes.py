"""Studies of other shapes than the baseline's. Each is a function of a folder and a number of cases."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd


def records(cases: int, arms: int = 4, labels: int = 3, decimals: int = 4) -> pd.DataFrame:
    rng = np.random.default_rng()
    names = np.array([f"label{number}" for number in range(labels)])
    reference = rng.integers(labels, size=cases)
    frames = []
    for arm in range(arms):
        odds = np.exp(rng.uniform(1, 3) * np.eye(labels)[reference] + rng.normal(size=(cases, labels)))
        vectors = odds / odds.sum(1, keepdims=True)
        columns = {
            "case": [f"C{number}" for number in range(cases)],
            "arm": f"arm{arm}",
            "reference": names[reference],
            "decision": np.where(rng.random(cases) < 0.02, "", names[vectors.argmax(1)]),
            "latency_ms": rng.lognormal(5, 0.5, cases).round(1),
        }
        written = vectors.round(decimals)
        frames.append(pd.DataFrame(columns | {f"p_{name}": written[:, k] for k, name in enumerate(names)}))
    return pd.concat(frames, ignore_index=True)


def plain(folder: Path, cases: int, **shape: int) -> None:
    records(cases, **shape).to_csv(folder / "records.csv", index=False)


def saved_as(suffix: str, folder: Path, cases: int) -> None:
    frame, path = records(cases), folder / f"records.{suffix}"
    if suffix.startswith("json"):
        frame.to_json(path, orient="records", lines=suffix == "jsonl")
    elif suffix == "csv.gz":
        frame.to_csv(path, index=False)
    else:
        {"xlsx": frame.to_excel, "parquet": frame.to_parquet}[suffix](path, index=False)


def raw_responses(folder: Path, cases: int) -> None:
    frame = records(cases)
    vectors = frame.filter(like="p_").rename(columns=lambda name: name[2:]).to_dict("records")
    frame["response"] = [
        json.dumps({"case_id": case, "decision": decision, "probabilities": vector})
        for case, decision, vector in zip(frame["case"], frame["decision"], vectors, strict=True)
    ]
    kept = frame[["case", "arm", "reference", "latency_ms", "response"]]
    kept.to_json(folder / "records.jsonl", orient="records", lines=True)


def sliced(folder: Path, cases: int) -> None:
    frame = records(cases)
    frame.assign(part=np.arange(len(frame)) % cases % 100).to_csv(folder / "records.csv", index=False)
    (folder / "study.toml").write_text('slices = ["part"]\n')


def differing_claims(folder: Path, cases: int) -> None:
    sliced(folder, cases)
    rng = np.random.default_rng()
    metrics = ["accuracy", "balanced_accuracy", "brier", "auroc", "ece"]
    places = (
        f"{metric},arm{arm},part={part}" for metric in metrics for arm in range(4) for part in range(100)
    )
    lines = [f"{place},{rng.random():.3f}\n" for place in places]
    (folder / "claims.csv").write_text("".join(["metric,arm,subset,printed\n", *lines]))


SHAPES: dict[str, Callable[[Path, int], None]] = {
    "CSV": plain,
    **{suffix: partial(saved_as, suffix) for suffix in ("csv.gz", "jsonl", "json", "xlsx", "parquet")},
    "raw responses": raw_responses,
    "full precision": partial(plain, decimals=20),
    "30 arms": partial(plain, arms=30),
    "50 labels": partial(plain, labels=50),
    "100 slices": sliced,
    "2,000 differing claims": differing_claims,
}
