"""The augmenter contract, as a check for plugin authors' tests."""

import copy
import random
from collections.abc import Mapping

import numpy as np

from smallclass.augmentation.base import Augmenter, Context, Criterion, Example

_ANSWERS = [
    ("The ice melts because it takes in heat from the warm air.", "right"),
    ("Heat flows into the ice, so at 0 °C it turns to water.", "right"),
    ("It gains energy and the particles move apart.", "right"),
    ("The cold leaves the ice.", "wrong"),
    ("It does not melt", "wrong"),
    ("?", "off topic"),
]


def check_augmenter(augmenter: Augmenter) -> None:
    """Raise AssertionError with each requirement that `augmenter` violates."""
    examples = [
        Example(text, {"mark": label}, 2 * index) for index, (text, label) in enumerate(_ANSWERS)
    ]
    inputs = copy.deepcopy(examples)
    initial_state = _get_global_random_state()
    rows = augmenter.augment(inputs, _build_context())
    repeated_rows = augmenter.augment(inputs, _build_context())
    originals = {(example.text, example.source) for example in examples}
    requirements = {
        "leave its input unchanged": inputs == examples,
        "leave global random state alone": initial_state == _get_global_random_state(),
        "give the same rows for the same seed": rows == repeated_rows,
        "leave some rows to train on": bool(rows),
        "make no blank text": all(row.text.strip() for row in rows),
        "use only the labels that it was given": all(
            row.labels in [example.labels for example in examples] for row in rows
        ),
        "name a source that it was given, or none": (
            {row.source for row in rows} <= {None, *(example.source for example in examples)}
        ),
        "name its method on each new row": all(
            row.method or (row.text, row.source) in originals for row in rows
        ),
        "accept a single row": bool(augmenter.augment(inputs[:1], _build_context())),
    }
    assert_requirements(augmenter, requirements)


def assert_requirements(plugin: object, requirements: Mapping[str, bool]) -> None:
    """Raise AssertionError with each key of `requirements` whose value is False."""
    if violated := [requirement for requirement, is_met in requirements.items() if not is_met]:
        raise AssertionError(f"{type(plugin).__name__} must {'; and '.join(violated)}.")


def _build_context() -> Context:
    label = Criterion(("off topic", "right", "wrong"), no_credit="wrong")
    return Context(np.random.default_rng(0), "Why does ice melt?", criteria={"mark": label})


def _get_global_random_state() -> str:
    return repr((random.getstate(), np.random.get_state()))  # noqa: NPY002
