"""CPU seconds to train one question, beside the peers. It needs `pip install setfit`."""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import smallclass
from benchmarks import peers
from benchmarks.suites import Row, build_suite, group_by_question


def train_smallclass(rows: list[Row], **options: object) -> smallclass.Model:
    with tempfile.TemporaryDirectory() as directory:
        return smallclass.train(rows, Path(directory, "model"), **options)


def load_timed_questions() -> dict[str, list[Row]]:
    """The first question's rows, by suite."""
    return {
        n: next(iter(group_by_question(build_suite(n).train).values()))
        for n in ("asap-100", "beetle-50")
    }


METHODS: dict[str, Callable[[list[Row]], object]] = {
    "instant": partial(train_smallclass, preset="instant"),
    "fast": partial(train_smallclass, preset="fast"),
    "best": partial(train_smallclass, preset="best"),
    "tfidf": peers.train_tfidf,
    "finetuned": lambda rows: peers.train_finetuned(rows)(["an answer"]),
    "setfit": peers.train_setfit,
}


def main() -> None:
    questions = load_timed_questions()
    print("| Method | ASAP, 100 answers | Beetle, 50 answers |\n|---|---|---|")
    for name in sys.argv[1:] or METHODS:
        for rows in questions.values():
            METHODS[name](rows[:6])  # Imports and downloads are not timed.
        seconds = []
        for rows in questions.values():
            start = time.process_time()
            METHODS[name](rows)
            seconds.append(f"{time.process_time() - start:.1f}")
        print(f"| {name} | {' | '.join(seconds)} |", flush=True)


if __name__ == "__main__":
    main()
