"""Inference for format-1 agents: a linear head on the mean token vector of concatenated texts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smallclass.arrays import Floats, Integers, l2_normalize, softmax
from smallclass.encoding import Encoder, parallel_map
from smallclass.ranking.agents.base import AdditiveAgent, Agent
from smallclass.ranking.agents.instances import ENTAILED
from smallclass.ranking.linguistics.pair import Slot, Usage

_SEPARATOR, _BLANK = " <next> ", "<gap>"
"""Added tokens in the stored tokenizer."""


@dataclass(frozen=True)
class _MeanPooledClassifier:
    encoder: Encoder
    weight: Floats
    bias: Floats

    def predict_probabilities(self, texts: Sequence[str]) -> Floats:
        pooled = l2_normalize(np.stack([text.mean for text in self.encoder.encode(texts)]))
        return softmax(pooled @ self.weight + self.bias)


class MeanPooledEmla(_MeanPooledClassifier, AdditiveAgent):
    def compute_evidence(self, examples: Sequence[Usage], questions: Sequence[Slot]) -> Floats:
        def compute_row(example: Usage) -> Floats:
            first, second = (
                self.predict_probabilities(
                    [example.sentence + _SEPARATOR + slot.fill(index)[0] for slot in questions]
                )
                for index in (0, 1)
            )
            return first[:, ENTAILED] - second[:, ENTAILED]

        return np.stack(list(parallel_map(compute_row, examples)))


class MeanPooledCmla(_MeanPooledClassifier, Agent):
    def answer(
        self, examples: Sequence[Usage], sets: Integers, questions: Sequence[Slot]
    ) -> Floats:
        def compute_row(indices: Integers) -> Floats:
            shown = sorted((examples[i] for i in indices), key=lambda usage: usage.word_index)
            prefix = "".join(example.sentence + _SEPARATOR for example in shown)
            texts = [prefix + slot.format_blank(_BLANK) for slot in questions]
            probabilities = self.predict_probabilities(texts)
            return probabilities[:, 0] - probabilities[:, 1]

        return np.stack(list(parallel_map(compute_row, sets)))
