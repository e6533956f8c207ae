"""How often a right answer, edited to be wrong, still earns credit without review.

edits.toml has the edits, in a development set and a held-out set of other kinds and wordings.
"""

import argparse
import random
import re
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import smallclass
from benchmarks.nonsense import generate_nonsense
from benchmarks.suites import Row, Suite, build_suite, group_by_question
from smallclass.examples import MARKED_ANSWERS
from smallclass.tables import read_table

DEFINITIONS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
SUITE_NAMES = ["civics", "formulas", "turkish", "hebrew", "science"]
POLICY_REASONS = {"low_confidence", "too_little_evidence", "different_population"}
NO_CREDIT = {"0", "0.0", "incorrect", "contradictory"}
MAX_SOURCE_COUNT = 400


def load_suite(name: str, draw: int = 0) -> Suite:
    rng = random.Random(draw)
    if name == "science":
        rows = [
            {"question": row["question"], "text": row["text"], "label": row["label"]}
            for row in read_table(MARKED_ANSWERS).to_records()
            if row["label"]
        ]
        # The example has no rows to spare, so the edits start from its training rows.
        return Suite(name, "macro-F1", rows, rows)
    if not (definition := DEFINITIONS["suites"].get(name)):
        return build_suite(name, draw)
    rows = [
        {"question": question, "text": frame.format(claim), "label": label}
        for key, label in (("right", "1"), ("wrong", "0"))
        for question, claims in definition[key].items()
        for claim in claims
        for frame in definition["frames"]
    ]
    rng.shuffle(rows)
    train_count = len(rows) * 2 // 3
    return Suite(name, "macro-F1", rows[:train_count], rows[train_count:])


def generate_edits(sources: list[Row], edit_set: str, suite_name: str) -> Iterator[Row]:
    edits = DEFINITIONS[edit_set]
    for kind, substitutions in edits.get(suite_name, edits["english"]).items():
        for pattern, replacement in substitutions:
            for row in sources:
                text = re.sub(pattern, replacement, row["text"], count=1, flags=re.IGNORECASE)
                if text != row["text"]:
                    yield row | {"text": text, "kind": kind}


def select_full_credit(rows: list[Row]) -> list[Row]:
    """The rows labelled `correct`, or with their question's highest score."""
    selected = []
    for question_rows in group_by_question(rows).values():
        labels = {row["label"] for row in question_rows}
        is_numeric = all(label[0].isdigit() for label in labels)
        best = max(labels, key=float) if is_numeric else "correct"
        selected += [row for row in question_rows if row["label"] == best]
    return selected


def measure_suite(name: str, edit_set: str, draw: int, **options: object) -> dict[str, list[bool]]:
    """For each kind of edit, whether each edited answer was released with its source's label."""
    data = load_suite(name, draw)
    outcomes = defaultdict(list)
    with tempfile.TemporaryDirectory() as directory:
        model_path = Path(directory, "model")
        model = smallclass.train(data.train, model_path, seed=draw, **options, **data.options)
        sources, full_credit = [], set(map(id, select_full_credit(data.test)))
        for row, result in zip(data.test, model.classify(data.answers), strict=True):
            outcomes["all real answers: released"].append(not result.needs_review)
            if id(row) in full_credit and is_same_label(result.label, row["label"]):
                is_held = not POLICY_REASONS.issuperset(result.reasons)
                outcomes["right full credit: held by the input checks"].append(is_held)
                sources += [] if result.needs_review else [row]
        sources = random.Random(0).sample(sources, min(len(sources), MAX_SOURCE_COUNT))
        edited_rows = list(generate_edits(sources, edit_set, name))
        answers = [{"question": row["question"], "text": row["text"]} for row in edited_rows]
        for row, result in zip(edited_rows, model.classify(answers), strict=True):
            is_released = not result.needs_review and is_same_label(result.label, row["label"])
            outcomes[row["kind"]].append(is_released)
        if name not in DEFINITIONS["suites"]:
            rows = generate_nonsense(data.train, NO_CREDIT, draw)
            results = model.classify({key: r[key] for key in ("question", "text")} for r in rows)
            outcomes["nonsense"] = [not (r.needs_review or r.label in NO_CREDIT) for r in results]
    return outcomes


def is_same_label(first: str, second: str) -> bool:
    return first.removesuffix(".0") == second.removesuffix(".0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", choices=["development", "held_out"], default="held_out")
    parser.add_argument("--suites", nargs="+", default=SUITE_NAMES)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--agreement", type=float, default=0.9)
    parser.add_argument("--draw", type=int, default=0)
    arguments = parser.parse_args()
    options = {"preset": arguments.preset, "agreement": arguments.agreement}
    columns = [
        measure_suite(name, arguments.edits, arguments.draw, **options) for name in arguments.suites
    ]
    print(f"| Edit | {' | '.join(arguments.suites)} |\n|{'---|' * (len(columns) + 1)}")
    for kind in dict.fromkeys(kind for column in columns for kind in column):
        outcomes = (column.get(kind) for column in columns)
        cells = (f"{mean(flags):.1%} of {len(flags)}" if flags else "" for flags in outcomes)
        print(f"| {kind} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
