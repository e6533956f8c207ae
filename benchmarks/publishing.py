"""How often `smallclass publish --test` accepts a model: python -m benchmarks.publishing"""

import random
import tempfile
from collections import Counter
from pathlib import Path

import smallclass
from benchmarks.suites import Row, build_suite, group_by_question
from smallclass.classification.workflows.publish import publish

DRAW_COUNT = 10
QUESTION_COUNT = 6
OLD_SIZE = 30


def build_candidates(questions: list[list[Row]]) -> dict[str, list[list[Row]]]:
    first, *others = questions
    labels = random.Random(0).sample([row["label"] for row in first], len(first))
    shuffled = [row | {"label": label} for row, label in zip(first, labels, strict=True)]
    return {
        "20 more answers a question": questions,
        "2 more": [rows[: OLD_SIZE + 2] for rows in questions],
        "half as many": [rows[: OLD_SIZE // 2] for rows in questions],
        "20 more, and one question's marks shuffled": [shuffled, *others],
    }


def train_model(questions: list[list[Row]], out: Path) -> None:
    smallclass.train([row for rows in questions for row in rows], out, folds=2, augment="none")


def main() -> None:
    published: Counter[str] = Counter()
    for draw in range(DRAW_COUNT):
        data = build_suite("beetle-50", draw)
        questions = list(group_by_question(data.train).values())[:QUESTION_COUNT]
        test = [
            row
            for rows in list(group_by_question(data.test).values())[:QUESTION_COUNT]
            for row in rows
        ]
        with tempfile.TemporaryDirectory() as directory:
            old, new, live = (Path(directory, name) for name in ("old", "new", "live"))
            train_model([rows[:OLD_SIZE] for rows in questions], old)
            for name, rows in build_candidates(questions).items():
                train_model(rows, new)
                publish(old, live)
                published[name] += publish(new, live, test).published
    print(f"Published, of {DRAW_COUNT} draws with {len(test)} test answers:")
    for name, count in published.items():
        print(f"{count:3}  {name}")


if __name__ == "__main__":
    main()
