"""The interface of feature extractors, which turn texts into the named blocks that heads read."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from smallclass.arrays import Floats, Integers, Tensors
from smallclass.augmentation.example import Example
from smallclass.encoding import Encoder
from smallclass.text.words import WORD

NGRAM_BLOCK = "grams"
"""The only sparse block."""

type Block = Floats | list[Integers]
"""A dense (texts, width) array, or for a sparse binary block each text's column indices."""
type Blocks = dict[str, Block]
type TextEncodings = dict[str, Any]
"""One text's encoding by each extractor, keyed by the extractor's name."""
type TensorReader = Callable[[str], NDArray[Any]]


class FeatureExtractor[Encoding](Protocol):
    """Immutable. No method's result for a text depends on the other texts in the call."""

    @property
    def name(self) -> str:
        """Unique among a question's extractors, and unchanged by `fit`."""

    @property
    def encoder(self) -> str | None:
        """The key of the ONNX encoder that `encode` runs, if any."""

    @property
    def block_weights(self) -> dict[str, float]:
        """The name of each block, with its relative share of the feature variance."""

    def encode(self, texts: Sequence[str], encoders: Mapping[str, Encoder]) -> Sequence[Encoding]:
        """The expensive step. It does not depend on `fit`, so all folds share its result."""

    def compress(self, encoding: Encoding) -> Encoding:
        """A smaller copy for the training cache. `attribute` need not accept it."""

    def fit(
        self, encodings: Sequence[Encoding], examples: Sequence[Example], rng: np.random.Generator
    ) -> Self:
        """A copy whose parameters are learned from one fold's training rows."""

    def transform(self, encodings: Sequence[Encoding]) -> Blocks: ...

    def attribute(self, text: str, encoding: Encoding, weights: Mapping[str, Floats]) -> Floats:
        """Each word's contribution to the linear score with the (width,) `weights` per block."""

    def to_spec(self) -> dict[str, Any]:
        """The manifest entry. Its `kind` selects the class whose `from_spec` reads it."""

    def to_tensors(self) -> Tensors: ...


def sum_by_word(text: str, by_character: Floats) -> Floats:
    return np.array([by_character[slice(*word.span())].sum() for word in WORD.finditer(text)])


def encode_texts(
    extractors: Sequence[FeatureExtractor[Any]],
    texts: Sequence[str],
    encoders: Mapping[str, Encoder],
) -> list[TextEncodings]:
    names = [extractor.name for extractor in extractors]
    columns = [extractor.encode(texts, encoders) for extractor in extractors]
    return [dict(zip(names, row, strict=True)) for _, *row in zip(texts, *columns, strict=True)]


def fit_extractors[Extractor: FeatureExtractor[Any]](
    extractors: Sequence[Extractor],
    encodings: Sequence[TextEncodings],
    examples: Sequence[Example],
    rng: np.random.Generator,
) -> list[Extractor]:
    """Extractors that have no block after fitting are dropped."""
    fitted = (e.fit([row[e.name] for row in encodings], examples, rng) for e in extractors)
    return [extractor for extractor in fitted if extractor.block_weights]


def compute_blocks(
    extractors: Sequence[FeatureExtractor[Any]], encodings: Sequence[TextEncodings]
) -> Blocks:
    """`encodings` must not be empty."""
    blocks: Blocks = {}
    for extractor in extractors:
        name = extractor.name
        blocks |= extractor.transform([row[name] for row in encodings])
    return blocks


def compute_block_shares(extractors: Sequence[FeatureExtractor[Any]]) -> dict[str, float]:
    """Each block's share of the variance. Extractors of one class split that class's weight."""
    class_counts = Counter(map(type, extractors))
    weights = {
        block: weight / class_counts[type(extractor)]
        for extractor in extractors
        for block, weight in extractor.block_weights.items()
    }
    return {block: weight / sum(weights.values()) for block, weight in weights.items()}
