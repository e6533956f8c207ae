"""Fixtures for tests that run an augmenter."""

import numpy as np
import pytest
from support import read_example_rows

from smallclass.augmentation.base import Context, Criterion, Example
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.specs import build_plugin


@pytest.fixture
def examples():
    rows = read_example_rows("dark plant", 8)
    return [Example(row["text"], {"label": row["label"]}, index) for index, row in enumerate(rows)]


@pytest.fixture
def context():
    def build_context(generator=None, **changes):
        descriptions = {"correct": "Links light to food"}
        criterion = Criterion(("correct", "incorrect", "partly"), False, "incorrect", descriptions)
        defaults = {
            "question_text": "Why does a plant die in the dark?",
            "criteria": {"label": criterion},
            "client": GeneratorClient(generator and build_plugin("generator", generator)),
        }
        return Context(np.random.default_rng(0), **defaults | changes)

    return build_context
