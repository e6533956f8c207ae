"""Inference for EMLA and CMLA. `smallclass.finetune.relation` trains the same network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smallclass.arrays import Floats, Tensors, softmax
from smallclass.encoding import single_threaded
from smallclass.ranking.agents.base import AdditiveAgent, encode_slots
from smallclass.ranking.agents.instances import BLANK_INDEX, ENTAILED, AgentKind
from smallclass.ranking.agents.masked_lm import MaskedModel
from smallclass.ranking.linguistics.pair import Slot, Usage

TENSOR_NAMES = (
    "feature_mean",  # [pairs, encoder width + 1]
    "feature_scale",  # [pairs, encoder width + 1]
    "projection",  # [pairs, encoder width + 1, context width]
    "word_embeddings",  # [3, word width]: the first word, the second and the blank
    "hidden.weight",
    "hidden.bias",
    "output.weight",
    "output.bias",
)


@dataclass(frozen=True)
class RelationAgent(AdditiveAgent):
    """A perceptron on the product and the absolute difference of two target-token vectors."""

    kind: AgentKind
    masked_model: MaskedModel
    tensors: Tensors
    pair_index: int
    is_reversed: bool = False
    """Whether the caller's first word was the second one in training."""

    def compute_evidence(self, examples: Sequence[Usage], questions: Sequence[Slot]) -> Floats:
        example_contexts = self._encode_contexts([example.slot for example in examples])
        question_contexts = self._encode_contexts(questions)
        rows = []
        with single_threaded:
            for example, context in zip(examples, example_contexts, strict=True):
                token = self._add_word(context[None], example.word_index ^ self.is_reversed)
                if self.kind == "cmla":
                    logits = self._compute_logits(
                        token, self._add_word(question_contexts, BLANK_INDEX)
                    )
                    rows.append(logits[:, 0] - logits[:, 1])
                else:
                    first, second = (
                        softmax(
                            self._compute_logits(token, self._add_word(question_contexts, index))
                        )
                        for index in (0, 1)
                    )
                    rows.append(first[:, ENTAILED] - second[:, ENTAILED])
        return -np.stack(rows) if self.is_reversed else np.stack(rows)

    def _encode_contexts(self, slots: Sequence[Slot]) -> Floats:
        vectors, differences = encode_slots(self.masked_model, slots)
        features = np.column_stack([vectors, -differences if self.is_reversed else differences])
        mean, scale, projection = (self.tensors[name][self.pair_index] for name in TENSOR_NAMES[:3])
        with single_threaded:
            contexts: Floats = np.tanh((features - mean) * scale @ projection)
        return contexts

    def _add_word(self, contexts: Floats, word_index: int) -> Floats:
        embedding = self.tensors["word_embeddings"][word_index]
        return np.hstack([contexts, np.tile(embedding, (len(contexts), 1))])

    def _compute_logits(self, example: Floats, questions: Floats) -> Floats:
        tensors = self.tensors
        features = np.hstack([example * questions, np.abs(example - questions)])
        hidden = np.maximum(features @ tensors["hidden.weight"].T + tensors["hidden.bias"], 0)
        logits: Floats = hidden @ tensors["output.weight"].T + tensors["output.bias"]
        return logits
