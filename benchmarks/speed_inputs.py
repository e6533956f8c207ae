"""The inputs that the speed benchmarks share."""

from itertools import cycle, islice
from random import Random

from benchmarks.suites import Row, Suite

SUITES = ("beetle-50", "asap-100")
"""Short answers, then long answers."""


def build_distinct_answers(data: Suite, count: int) -> list[Row]:
    """Test answers in random order. A numeric suffix defeats caching and deduplication."""
    shuffled = Random(0).sample(data.answers, len(data.answers))
    return [
        answer | {"text": f"{answer['text']} {index}"}
        for index, answer in enumerate(islice(cycle(shuffled), count))
    ]


def sort_by_question(answers: list[Row]) -> list[Row]:
    """The order in which `smallclass classify` marks a file."""
    return sorted(answers, key=lambda answer: answer["question"])
