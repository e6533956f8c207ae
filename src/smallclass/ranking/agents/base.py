"""Learner-like agents (Jen et al. 2020), which fill in blanks from the examples they are shown."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from smallclass.arrays import Floats, Integers, l2_normalize
from smallclass.encoding import parallel_map, single_threaded
from smallclass.ranking.agents.masked_lm import MaskedModel
from smallclass.ranking.linguistics.pair import Slot, Usage

LOGIT_WEIGHT = 0.05
"""With a larger weight all example sets score alike, so the quiz cannot rank them."""


class Agent(ABC):
    """Questions are passed as slots, so an agent has no access to their true words."""

    @abstractmethod
    def answer(
        self, examples: Sequence[Usage], sets: Integers, questions: Sequence[Slot]
    ) -> Floats:
        """Margins [sets, questions], positive for the first word.

        Each row of `sets` holds the indices of the `examples` that are shown together.
        """


class AdditiveAgent(Agent):
    """Its margin is a sum over examples, so a set is evaluated without running a model."""

    @abstractmethod
    def compute_evidence(self, examples: Sequence[Usage], questions: Sequence[Slot]) -> Floats:
        """Each example's term of the margin: [examples, questions]."""

    def get_committee(self) -> list[AdditiveAgent]:
        """The agents whose mean loss selects examples, starting with this one."""
        return [self]

    def answer(
        self, examples: Sequence[Usage], sets: Integers, questions: Sequence[Slot]
    ) -> Floats:
        margins: Floats = self.compute_evidence(examples, questions)[sets].sum(axis=1)
        return margins


class SlotAgent(AdditiveAgent):
    """A nearest-centroid classifier of slots, which needs no training.

    The features are a slot's centred vector and its logit difference. Both only measure the
    similarity of two slots: the word for a slot comes from the examples alone.
    """

    def __init__(self, model: MaskedModel, logit_weight: float = LOGIT_WEIGHT) -> None:
        self._model = model
        self._logit_weight = logit_weight

    def get_committee(self) -> list[AdditiveAgent]:
        """Adds an agent without the logit difference: a learner has no such prior knowledge."""
        return [self, SlotAgent(self._model, logit_weight=0)]

    def compute_evidence(self, examples: Sequence[Usage], questions: Sequence[Slot]) -> Floats:
        slots = [*(example.slot for example in examples), *questions]
        vectors, differences = encode_slots(self._model, slots)
        # Centring removes the component that all slots share.
        differences = _scale_to_unit_variance(differences - np.median(differences))
        differences = _scale_to_unit_variance(np.tanh(differences))
        features = np.column_stack(
            [l2_normalize(vectors - vectors.mean(axis=0)), differences * self._logit_weight**0.5]
        )
        with single_threaded:
            similarities: Floats = features[: len(examples)] @ features[len(examples) :].T
        return similarities * get_signs(examples)[:, None]


def encode_slots(model: MaskedModel, slots: Sequence[Slot]) -> tuple[Floats, Floats]:
    """Return unit vectors [slots, width] and logit differences [slots]."""
    outputs = list(parallel_map(model.predict, slots))
    vectors = l2_normalize(np.stack([output.vector for output in outputs]))
    return vectors, np.array([output.logit_difference for output in outputs], np.float32)


def get_signs(usages: Sequence[Usage]) -> Floats:
    """1 for the first word and -1 for the second. Sign times margin is positive if correct."""
    return np.array([1 - 2 * usage.word_index for usage in usages], np.float32)


def _scale_to_unit_variance(values: Floats) -> Floats:
    return values / max(float(values.std()), 1e-6)
