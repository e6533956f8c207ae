"""Chosen answers against random ones, with the true labels as the reviewer."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import smallclass
from benchmarks.memoization import memoize_encoders
from benchmarks.suites import Row, Suite, build_suite, group_by_question
from smallclass.classification.review.active_learning import select_rows
from smallclass.classification.review.config import NextOptions

POOL_SIZE = 600


def build_selections(pool: list[Row], draw: int) -> dict[str, list[Row]]:
    true_labels = {(row["question"], row["text"]): row["label"] for row in pool}
    unlabelled = [row | {"label": ""} for row in pool]

    def select_first_rows(count: int) -> list[Row]:
        return [row for rows in group_by_question(pool).values() for row in rows[:count]]

    def select_next_rows(**options: int) -> list[Row]:
        sheet = select_rows([unlabelled], NextOptions(count=70, seed=draw, **options)).build_sheet()
        return [
            row | {"label": true_labels[row["question"], row["text"]]} for row in sheet.to_records()
        ]

    return {
        "70 random": select_first_rows(70),
        "70 from review next": select_next_rows(),
        "70 with --fair 0": select_next_rows(fair=0),
        "100 random": select_first_rows(100),
    }


def score_selection(data: Suite, rows: list[Row], draw: int) -> float:
    # The folds shape the report and the thresholds, but not the labels.
    with tempfile.TemporaryDirectory() as directory:
        model = smallclass.train(rows, Path(directory, "model"), augment="none", folds=2, seed=draw)
        return data.score([result.label for result in model.classify(data.answers)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    memoize_encoders()
    scores = defaultdict(list)
    for draw in range(1, parser.parse_args().draws + 1):
        data = build_suite(f"asap-{POOL_SIZE}", draw)
        for name, rows in build_selections(data.train, draw).items():
            scores[name].append(score_selection(data, rows, draw))
        print(draw, *(f"{values[-1]:.3f}" for values in scores.values()), flush=True)
    for name, values in scores.items():
        gains = np.subtract(values, scores["70 random"])
        error = gains.std() / np.sqrt(max(len(gains) - 1, 1))
        print(f"{name:22} QWK {np.mean(values):.3f}, gain {gains.mean():+.3f} ± {error:.3f}")
