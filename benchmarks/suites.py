"""The benchmark suites: which rows train, which rows test, and the figure for each."""

import csv
import os
import random
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from statistics import mean

from sklearn.metrics import balanced_accuracy_score, f1_score

DATA = Path(os.environ.get("SMALLCLASS_DATA", Path(__file__).parents[2] / "shared" / "data"))

MAIN_SUITES = ["asap-100", "asap-50", "beetle-50", "beetle-25", "cered-300"]
OTHER_SUITES = ["asap-25", "saf-all", "german-100", "spanish-100", "civics", "bank", "class"]
FULL_SIZE_SUITES = ["asap-all", "cered-all"]

Row = dict[str, str]

DATA_FILES = {
    "asap": "asap_sas",
    "beetle": "beetle",
    "cered": "cered_en",
    "saf": "saf_en",
    "german": "asap_multilingual",
    "spanish": "asap_multilingual",
    "civics": "powergrading",
    "bank": "scientsbank",
    "class": "mohler",
}
DEFAULT_SIZES = {"civics": "100", "bank": "all", "class": "10"}
METRICS = {
    "beetle": "macro-F1",
    "civics": "macro-F1",
    "bank": "macro-F1",
    "cered": "balanced accuracy",
    "class": "agreement",
}
LABEL_COLUMNS = {"beetle": "label3", "saf": "score", "class": "score"}


@dataclass(frozen=True)
class Suite:
    name: str
    metric: str
    train: list[Row]
    test: list[Row]
    options: dict = field(default_factory=dict)
    """Keyword arguments that `smallclass.train` needs for this suite: `scale` and `tolerance`."""
    data_file: str = ""
    train_indices: list[int] = field(default_factory=list)
    """The zero-based index of each training row in `data_file`."""
    test_indices: list[int] = field(default_factory=list)

    @property
    def answers(self) -> list[Row]:
        return [{"question": row["question"], "text": row["text"]} for row in self.test]

    def check_agreement(self, predicted: list[str]) -> list[bool]:
        """Whether each predicted label is within the suite's tolerance of the test row's label."""
        tolerance = self.options.get("tolerance", 0)
        return [
            abs(float(label) - float(row["label"])) <= tolerance
            if tolerance
            else label == row["label"]
            for row, label in zip(self.test, predicted, strict=True)
        ]

    def score(self, predicted: list[str]) -> float:
        true_labels = [row["label"] for row in self.test]
        if self.metric == "agreement":
            return mean(self.check_agreement(predicted))
        if self.metric == "macro-F1":
            return f1_score(true_labels, predicted, average="macro")
        if self.metric == "balanced accuracy":
            return balanced_accuracy_score(true_labels, predicted)
        pairs = defaultdict(list)
        for row, label in zip(self.test, predicted, strict=True):
            pairs[row["question"]].append((float(row["label"]), float(label)))
        return mean(
            compute_qwk(*zip(*question_pairs, strict=True)) for question_pairs in pairs.values()
        )


def compute_qwk(first: tuple[float, ...], second: tuple[float, ...]) -> float:
    """Quadratic weighted kappa, independent of the product's so that a bug there cannot bias it."""
    observed = mean((a - b) ** 2 for a, b in zip(first, second, strict=True))
    squares = mean(a * a for a in first) + mean(b * b for b in second)
    expected = squares - 2 * mean(first) * mean(second)
    return 1 - observed / expected if expected > 1e-12 else 0.0


@cache
def read_data_file(name: str) -> list[Row]:
    path = DATA / f"{name}.csv"
    if not path.is_file():
        raise SystemExit(f"{path} is missing. Set SMALLCLASS_DATA: see docs/benchmarks.md.")
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def group_by_question(rows: list[Row]) -> dict[str, list[Row]]:
    questions = defaultdict(list)
    for row in rows:
        questions[row.get("question", "")].append(row)
    return dict(sorted(questions.items()))


def split_pools(kind: str, rows: list[Row], draw: int) -> list[tuple[list[Row], list[Row] | None]]:
    """(training pool, test rows) per question. With None, the unused pool rows are the test."""

    def shuffle_rows(rows: list[Row]) -> list[Row]:
        return random.Random(draw).sample(rows, len(rows)) if draw else rows

    def select_split(rows: list[Row], split: str) -> list[Row]:
        return [row for row in rows if row["split"] == split]

    if language := {"german": "de", "spanish": "es"}.get(kind):
        rows = [row for row in rows if row["language"] == language]
    questions = list(group_by_question(rows).values())
    match kind:
        case "asap":
            return [
                (shuffle_rows(select_split(rows, "train")), select_split(rows, "test")[:300])
                for rows in questions
            ]
        case "cered":
            rows = select_split(rows, "train")
            return [(shuffle_rows(rows[:-2000]), rows[-2000:])]
        case "saf" | "bank":
            return [
                (shuffle_rows(pool), [row for row in rows if row["split"] != "train"])
                for rows in questions
                if (pool := select_split(rows, "train"))
            ]
        case "class":
            return [(shuffle_rows(rows), None) for rows in questions]
        case "beetle":
            questions, pool_size = [rows for rows in questions if len(rows) >= 90][::3], 50
        case _:
            pool_size = 100
    return [(rows[:pool_size], rows[pool_size:]) for rows in map(shuffle_rows, questions)]


def build_suite(name: str, draw: int = 0) -> Suite:
    """Draw 0 takes the rows in the files' own order, and any other reshuffles the training pool."""
    kind, _, size = name.partition("-")
    size = size or DEFAULT_SIZES[kind]
    row_count = None if size == "all" else int(size)
    file_rows = read_data_file(DATA_FILES[kind])
    file_indices = {id(row): index for index, row in enumerate(file_rows)}
    pools = split_pools(kind, file_rows, draw)
    train = [row for pool, _ in pools for row in pool[:row_count]]
    test = [row for pool, rows in pools for row in (pool[row_count:] if rows is None else rows)]

    def convert_row(row: Row) -> Row:
        label = row[LABEL_COLUMNS.get(kind, "label")]
        if kind == "class":
            label = f"{round(float(label) * 2) / 2:g}"
        cells = {
            key: row.get(key, "") for key in ("question", "text", "question_text", "reference")
        }
        return cells | {"label": label}

    return Suite(
        name,
        METRICS.get(kind, "QWK"),
        [convert_row(row) for row in train],
        [convert_row(row) for row in test],
        {"scale": "0:5:0.5", "tolerance": 0.5} if kind == "class" else {},
        DATA_FILES[kind],
        [file_indices[id(row)] for row in train],
        [file_indices[id(row)] for row in test],
    )
