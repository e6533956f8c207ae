"""A head: linear maps from feature blocks to a label. Ridge and fine-tuning both produce one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from smallclass.arrays import Floats, Integers, Tensors, softmax
from smallclass.classification.modeling.entailment import EntailmentExtractor
from smallclass.classification.modeling.features import (
    Block,
    Blocks,
    TensorReader,
    TextEncodings,
    compute_blocks,
    encode_texts,
)
from smallclass.classification.modeling.ngrams import NgramExtractor
from smallclass.classification.modeling.sentence_features import SentenceExtractor
from smallclass.classification.modeling.variants import VariantExtractor
from smallclass.encoding import Encoder

Kind = Literal["scale", "names"]
type Extractor = NgramExtractor | SentenceExtractor | VariantExtractor | EntailmentExtractor
"""The implementations of `FeatureExtractor` that a saved model can hold."""

_EXTRACTOR_LOADERS: dict[str, Callable[[Mapping[str, Any], TensorReader], Extractor]] = {
    "ngrams": NgramExtractor.from_spec,
    "sentence": SentenceExtractor.from_spec,
    "variants": VariantExtractor.from_spec,
    "entailment": EntailmentExtractor.from_spec,
}


@dataclass(frozen=True)
class LabelPredictions:
    label_indices: Integers
    """(rows,): indices into the head's labels."""
    probabilities: Floats
    """(rows, labels), before calibration."""


@dataclass(frozen=True)
class Head:
    labels: tuple[str, ...]
    kind: Kind
    weights: dict[str, Floats]
    """(width, scores) for each block. A scale has one score, and names have one per label."""
    bias: Floats
    decision_weights: Floats
    """(scores + 1, labels): maps the scores and a trailing 1 to values whose argmax is chosen."""
    logit_weights: Floats
    """Maps them to logits. Unlike `decision_weights`, it does not upweight rare labels."""

    @classmethod
    def from_softmax_layer(
        cls, labels: tuple[str, ...], weights: dict[str, Floats], bias: Floats
    ) -> Self:
        identity = np.eye(len(labels) + 1, len(labels))
        return cls(labels, "names", weights, bias, identity, identity)

    @classmethod
    def from_constant(cls, label: str) -> Self:
        return cls.from_softmax_layer((label,), {}, np.zeros(1))

    @classmethod
    def from_tensors(
        cls,
        labels: tuple[str, ...],
        kind: Kind,
        blocks: Sequence[str],
        read: TensorReader,
        prefix: str,
    ) -> Self:
        weights = {block: read(prefix + block) for block in blocks}
        rules = (read(prefix + key) for key in ("bias", "choice", "belief"))
        return cls(labels, kind, weights, *rules)

    def to_tensors(self, prefix: str) -> Tensors:
        rules = {"bias": self.bias, "choice": self.decision_weights, "belief": self.logit_weights}
        return {prefix + key: tensor for key, tensor in (self.weights | rules).items()}

    def predict(self, blocks: Mapping[str, Block], row_count: int) -> LabelPredictions:
        scores = np.ones((row_count, len(self.bias) + 1))
        scores[:, :-1] = self.bias
        for name, weights in self.weights.items():
            scores[:, :-1] += _multiply_rows(blocks[name], weights)
        return LabelPredictions(
            _multiply_rows(scores, self.decision_weights).argmax(axis=1),
            softmax(_multiply_rows(scores, self.logit_weights)),
        )


def _multiply_rows(block: Block, weights: Floats) -> Floats:
    """`block @ weights`, computed row by row in C.

    A matrix product would round each row differently according to the number of rows.
    """
    if isinstance(block, np.ndarray):
        dense_product: Floats = np.vecmat(block, weights)
        return dense_product
    lengths = np.array([len(columns) for columns in block])
    starts = (np.cumsum(lengths) - lengths)[lengths > 0]
    product = np.zeros((len(block), weights.shape[1]), weights.dtype)
    product[lengths > 0] = np.add.reduceat(weights.take(np.concatenate(block), axis=0), starts)
    return product


@dataclass(frozen=True)
class HeadSet:
    """A question's heads, one per criterion, with the fitted extractors that they share."""

    extractors: list[Extractor]
    heads: dict[str, Head]

    @classmethod
    def from_specs(
        cls, specs: Sequence[Mapping[str, Any]], read: TensorReader, heads: dict[str, Head]
    ) -> Self:
        return cls([_EXTRACTOR_LOADERS[spec["kind"]](spec, read) for spec in specs], heads)

    @property
    def encoders(self) -> list[str]:
        """The keys of the encoders that the extractors run."""
        return list(dict.fromkeys(e.encoder for e in self.extractors if e.encoder))

    @property
    def nbytes(self) -> int:
        """The memory that the parameters take, in float32."""
        blocks = [block for head in self.heads.values() for block in head.weights.values()]
        return 4 * sum(array.size for array in [*blocks, *self.get_extractor_tensors().values()])

    def describe_extractors(self) -> list[dict[str, Any]]:
        return [extractor.to_spec() for extractor in self.extractors]

    def get_extractor_tensors(self) -> Tensors:
        return {key: tensor for e in self.extractors for key, tensor in e.to_tensors().items()}

    def predict(self, encodings: Sequence[TextEncodings]) -> dict[str, LabelPredictions]:
        """By criterion. `encodings` must not be empty."""
        return self.predict_blocks(compute_blocks(self.extractors, encodings), len(encodings))

    def predict_blocks(self, blocks: Blocks, row_count: int) -> dict[str, LabelPredictions]:
        return {name: head.predict(blocks, row_count) for name, head in self.heads.items()}

    def predict_texts(
        self, texts: Sequence[str], encoders: Mapping[str, Encoder]
    ) -> dict[str, LabelPredictions]:
        """Like `predict`, without keeping the encodings. `texts` must not be empty."""
        blocks: Blocks = {}
        for extractor in self.extractors:
            if isinstance(extractor, SentenceExtractor) and encoders[extractor.encoder].is_batched:
                blocks |= extractor.extract_on_device(texts, encoders[extractor.encoder])
            else:
                blocks |= compute_blocks([extractor], encode_texts([extractor], texts, encoders))
        return self.predict_blocks(blocks, len(texts))


def describe_format_1_extractors(
    encoders: Sequence[str], anchored: Sequence[str]
) -> list[dict[str, Any]]:
    """The extractor specs that a format-1 question implies with its two lists of encoder keys."""
    specs = [{"kind": "sentence", "encoder": key, "centroids": key in anchored} for key in encoders]
    return [*specs, NgramExtractor(version=1).to_spec()]
