from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from smallclass import registry
from smallclass.augmentation.base import Augmenter, Context, Example, build_augmenter
from smallclass.augmentation.conformance import check_augmenter
from smallclass.errors import SmallclassError

EXAMPLES = [
    Example(f"answer {index}", {"a": "xxxxxyyz"[index], "b": "pqpqpqpp"[index]}, index)
    for index in range(8)
]


@pytest.mark.parametrize(("level", "of_a", "of_b"), [(0, 1, 3), (1, 5, 5), (3, 15, 15)])
def test_each_level_balances_every_criterion(level, of_a, of_b):
    rows = build_augmenter(f"self:{level}").augment(EXAMPLES, Context(np.random.default_rng(0)))
    counts = Counter(label for row in rows for label in row.labels.values())
    assert counts == dict.fromkeys("xyz", of_a) | dict.fromkeys("pq", of_b)
    assert all(row.labels.items() <= EXAMPLES[row.source].labels.items() for row in rows)
    assert not level or [row for row in rows if not row.method] == EXAMPLES


def test_options_can_be_spelled_in_three_ways():
    specs = ["self:3", "self:level=3", {"name": "self", "level": 3}]
    assert {build_augmenter(spec).level for spec in specs} == {3}


@pytest.mark.parametrize(
    ("spec", "message"),
    [("slef", "Known: .*'self'"), ("self:-1", "level"), ("self:depth=1", "depth"), ({}, "name")],
)
def test_a_wrong_augmenter_is_explained(spec, message):
    with pytest.raises(SmallclassError, match=message):
        build_augmenter(spec)


def test_self_augmentation_keeps_the_contract():
    check_augmenter(registry.load_plugin("augmenter", "self")())


def test_the_conformance_check_names_a_violated_requirement():
    class Anonymous(Augmenter):
        def augment(self, examples, context):
            return [replace(row, text=row.text + "!") for row in examples]

    with pytest.raises(AssertionError, match="name its method"):
        check_augmenter(Anonymous())
