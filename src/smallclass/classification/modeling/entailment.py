"""Features from a frozen NLI cross-encoder that reads an answer together with a reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from smallclass.arrays import Floats, Tensors
from smallclass.augmentation.example import Example
from smallclass.classification.modeling.features import Blocks, TensorReader
from smallclass.classification.modeling.sentence_features import normalize_encoder_input
from smallclass.encoding import Encoder

CONTRADICTION_COLUMN, ENTAILMENT_COLUMN = 0, 1
_CLASS_COUNT = 3


@dataclass(frozen=True)
class EntailmentExtractor:
    """The answer is the premise. Of several `hypotheses`, the most entailed one is used.

    An encoding is the log-odds of contradiction, entailment and neutrality, followed by the last
    layer's first-token vector.
    """

    encoder: str
    hypotheses: tuple[str, ...]
    criterion: str | None = None
    """The only criterion whose head reads these blocks. None for the question's references."""
    kind: Literal["entailment"] = "entailment"

    @property
    def name(self) -> str:
        return "entailment" if self.criterion is None else f"entailment.{self.criterion}"

    @property
    def log_odds_block(self) -> str:
        return f"odds.{self.name}"

    @property
    def vector_block(self) -> str:
        return f"pair.{self.name}"

    @property
    def block_weights(self) -> dict[str, float]:
        return {self.vector_block: 1, self.log_odds_block: 0.3}

    def encode(self, texts: Sequence[str], encoders: Mapping[str, Encoder]) -> list[Floats]:
        premises = map(normalize_encoder_input, texts)
        pairs = [(premise, hypothesis) for premise in premises for hypothesis in self.hypotheses]
        vectors, logits = encoders[self.encoder].encode_pairs(pairs)
        other_logits = np.logaddexp(np.roll(logits, 1, axis=1), np.roll(logits, 2, axis=1))
        # (texts, hypotheses, classes + width)
        encodings = np.hstack([logits - other_logits, vectors]).reshape(
            len(texts), len(self.hypotheses), -1
        )
        most_entailed = encodings[:, :, ENTAILMENT_COLUMN].argmax(axis=1)
        return list(encodings[range(len(texts)), most_entailed])

    def compress(self, encoding: Floats) -> Floats:
        return encoding

    def fit(
        self, encodings: Sequence[Floats], examples: Sequence[Example], rng: np.random.Generator
    ) -> Self:
        return self

    def transform(self, encodings: Sequence[Floats]) -> Blocks:
        log_odds, vectors = np.split(np.stack(encodings), [_CLASS_COUNT], axis=1)
        return {self.vector_block: vectors, self.log_odds_block: log_odds}

    def attribute(self, text: str, encoding: Floats, weights: Mapping[str, Floats]) -> Floats:
        """The features describe the whole pair, so no word gets a contribution."""
        return np.zeros(0)

    def to_spec(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "encoder": self.encoder,
            "hypotheses": list(self.hypotheses),
            "criterion": self.criterion,
        }

    def to_tensors(self) -> Tensors:
        return {}

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any], read: TensorReader) -> Self:
        return cls(spec["encoder"], tuple(spec["hypotheses"]), spec["criterion"])
