"""The training tasks of Jen et al. 2020 (arXiv:2010.02179).

EMLA, the entailment modelling agent, reads one example and a question with a word filled in.
CMLA, the context modelling agent, reads all the examples and a question with its blank.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from smallclass.arrays import Integers

AgentKind = Literal["emla", "cmla"]

BLANK_INDEX = 2
"""The word index of a blank. The pair's words have 0 and 1."""
ENTAILED = 1
_PERTURBATION_PERIOD = 3
"""Two normal instances for each perturbed one."""


@dataclass(frozen=True)
class Instances:
    """The last column is the question, and the others are its examples."""

    sentence_indices: Integers
    word_indices: Integers
    """The word that is shown in each sentence."""
    labels: Integers


def sample_instances(
    kind: AgentKind,
    true_words: Integers,
    instance_count: int,
    examples_per_word: int,
    perturbed: bool,
    rng: np.random.Generator,
) -> Instances:
    """Sample from the sentences whose original word indices are `true_words`.

    In a perturbed instance, the examples show the other word.
    """
    rows = np.arange(instance_count)
    is_swapped = (rows % _PERTURBATION_PERIOD == 0) & perturbed
    # Distinct sentences per word, the last a possible question: [instances, 2, examples + 1].
    groups = [np.flatnonzero(true_words == index) for index in (0, 1)]
    drawn = np.array(
        [
            [rng.choice(group, examples_per_word + 1, replace=False) for group in groups]
            for _ in rows
        ]
    )
    if kind == "cmla":
        question_words = rng.integers(2, size=instance_count)
        examples = drawn[:, :, :-1].reshape(instance_count, -1)
        shown_in_question = np.full(instance_count, BLANK_INDEX)
        labels = question_words ^ is_swapped
    else:
        example_words = rng.integers(2, size=instance_count)
        examples = drawn[rows, example_words, :1]
        # Entailed: the same word is shown, and both contexts come from one word. Half of the
        # instances are; the others differ in the context (1), in the word (2) or in both (3).
        mismatch = rng.choice(4, instance_count, p=[1 / 2, 1 / 6, 1 / 6, 1 / 6])
        question_words = example_words ^ (mismatch & 1)
        shown_in_question = example_words ^ is_swapped ^ (mismatch >> 1)
        labels = (mismatch == 0).astype(int)
    return Instances(
        sentence_indices=np.column_stack([examples, drawn[rows, question_words, -1]]),
        word_indices=np.column_stack(
            [true_words[examples] ^ is_swapped[:, None], shown_in_question]
        ),
        labels=labels,
    )
