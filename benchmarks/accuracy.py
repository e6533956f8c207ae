"""The accuracy of each preset beside its peers, on every suite. See docs/benchmarks.md."""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks import peers
from benchmarks.memoization import memoize_encoders
from benchmarks.suites import (
    FULL_SIZE_SUITES,
    MAIN_SUITES,
    OTHER_SUITES,
    Suite,
    build_suite,
    group_by_question,
)
from smallclass.classification.config import TrainJob
from smallclass.classification.training.learners import build_plans, run_learner
from smallclass.classification.training.train import read_job_dataset
from smallclass.encoding import Encoder
from smallclass.progress import ignore_progress

PRESETS = ["instant", "fast", "best"]
PEERS = {
    "tfidf": peers.train_tfidf,
    "finetuned": peers.train_finetuned,
    "setfit": peers.train_setfit,
}
SLOW_PEERS = ["finetuned", "setfit"]


def predict_with_preset(
    preset: str, data: Suite, draw: int, encoders: dict[str, Encoder]
) -> list[str]:
    """Fit the heads that `train` saves. Cross-validation changes no label, so it is skipped."""
    job = TrainJob(preset=preset, seed=draw, **data.options)
    questions = read_job_dataset(job, data.train).questions
    plans = build_plans(
        job, questions, lambda question: ([], question.train_indices), fits_final_model=True
    )
    output = run_learner(job, plans, ignore_progress, Path())
    encoders |= {key: Encoder(path) for key, path in output.encoders.items() if key not in encoders}
    labels = {}
    for name, rows in group_by_question(data.test).items():
        head_set, texts = output.head_sets[name], [row["text"] for row in rows]
        indices = head_set.predict_texts(texts, encoders)["label"].label_indices
        labels[name] = iter([head_set.heads["label"].labels[index] for index in indices])
    return [next(labels[row["question"]]) for row in data.test]


def print_table(records: list[dict]) -> None:
    """Each cell is the mean score, with the number of draws."""
    scores = defaultdict(list)
    for record in records:
        scores[record["method"], record["suite"]].append(record["score"])
    methods = list(dict.fromkeys(method for method, _ in scores))
    print(f"| Suite | {' | '.join(methods)} |\n|{'---|' * (len(methods) + 1)}")
    for name in dict.fromkeys(name for _, name in scores):
        row = (scores.get((method, name)) for method in methods)
        print(f"| {name} | {' | '.join(f'{mean(s):.3f} ({len(s)})' if s else '' for s in row)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="*", default=[*PRESETS, *PEERS])
    parser.add_argument(
        "--suites", nargs="+", default=MAIN_SUITES + OTHER_SUITES + FULL_SIZE_SUITES
    )
    parser.add_argument("--draws", type=int, default=10, help="SetFit and fine-tuning get one.")
    parser.add_argument("--keep", type=Path, help="A file of results to resume from and add to.")
    arguments, encoders = parser.parse_args(), {}
    path = arguments.keep
    records = [*map(json.loads, path.read_text().splitlines())] if path and path.exists() else []
    completed = {(record["method"], record["suite"], record["draw"]) for record in records}
    memoize_encoders()
    for name in arguments.suites:
        uses_all_rows = name.endswith("-all") or name == "bank"
        for method in arguments.methods:
            if method in SLOW_PEERS and name in FULL_SIZE_SUITES:
                continue
            for draw in range(1 if method in SLOW_PEERS or uses_all_rows else arguments.draws):
                if (method, name, draw) in completed:
                    continue
                data = build_suite(name, draw)
                if method in PRESETS:
                    labels = predict_with_preset(method, data, draw, encoders)
                else:
                    labels = peers.predict_suite(PEERS[method], data)
                records.append(
                    {"method": method, "suite": name, "draw": draw, "score": data.score(labels)}
                )
                if path:
                    with path.open("a") as file:
                        print(json.dumps(records[-1]), file=file)
    print_table(records)


if __name__ == "__main__":
    main()
