"""Accuracy on held-out rows of the bundled example, whose answers are model-written."""

import pytest
from support import read_example_rows

import smallclass


@pytest.mark.parametrize(("preset", "min_accuracy"), [("instant", 0.64), ("fast", 0.75)])
def test_held_out_accuracy_does_not_regress(tmp_path, preset, min_accuracy):
    rows = read_example_rows("puddle") + read_example_rows("dark plant")
    model = smallclass.train(rows[::2], tmp_path / "m", preset=preset)
    accuracy = smallclass.evaluate(model, rows[1::2]).exact_agreement.value
    assert accuracy >= min_accuracy
