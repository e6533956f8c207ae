"""Features from a sentence encoder: the mean token vector, and matches with token centroids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from smallclass.arrays import Floats, Integers, Tensors, l2_normalize
from smallclass.augmentation.example import Example
from smallclass.classification.modeling.features import Blocks, TensorReader, sum_by_word
from smallclass.classification.modeling.ngrams import spell_symbols
from smallclass.encoding import Encoded, Encoder
from smallclass.text.words import normalize_for_encoder

_MAX_CENTROID_COUNT = 256
_SAMPLE_TOKEN_COUNT = 8000
_MIN_TOKENS_PER_CENTROID = 3
_KMEANS_ITERATIONS = 2
_MATCH_EXPONENT = 1.5
_MIN_ANSWERS_PER_CENTROID = 3
"""A centroid of fewer answers is close to one student's token vector, which reveals its context."""
_MIN_MEMBER_COSINE = 0.5
"""A token less similar to the rest of its cluster is left out, or the centroid would reveal it."""


def normalize_encoder_input(text: str) -> str:
    return normalize_for_encoder(spell_symbols(text))


def _sum_clusters(tokens: Floats, assignments: Integers) -> tuple[Floats, Integers]:
    """The sum of each non-empty cluster, and for each token the index of its cluster's sum."""
    _, indices, counts = np.unique(assignments, return_inverse=True, return_counts=True)
    order = np.argsort(assignments, kind="stable")
    return np.add.reduceat(tokens[order], np.cumsum(counts) - counts), indices


@dataclass(frozen=True)
class TokenCentroids:
    """Cluster centres of the token vectors in a question's training answers."""

    centre: Floats
    """(dimensions,): the mean token vector, which is subtracted first."""
    points: Floats
    """(centroids, dimensions), each of unit length."""

    @classmethod
    def fit(cls, texts: Sequence[Encoded], rng: np.random.Generator) -> Self | None:
        """Spherical k-means on a sample of the tokens. None if no cluster spans enough answers."""
        shuffled = rng.permutation(len(texts)).tolist()
        lengths = np.cumsum([len(texts[index].tokens) for index in shuffled])
        sample = shuffled[: np.searchsorted(lengths, _SAMPLE_TOKEN_COUNT) + 1]
        sources = np.repeat(sample, [len(texts[index].tokens) for index in sample])
        tokens: Floats = np.concatenate([texts[index].tokens for index in sample], dtype=np.float32)
        if not len(tokens):
            return None
        centre = tokens.mean(axis=0)
        tokens = l2_normalize(tokens - centre)
        centroid_count = min(_MAX_CENTROID_COUNT, len(tokens) // _MIN_TOKENS_PER_CENTROID + 1)
        points = tokens[rng.permutation(len(tokens))[:centroid_count]]
        for _ in range(_KMEANS_ITERATIONS):
            assignments = (tokens @ points.T).argmax(axis=1)
            sums, indices = _sum_clusters(tokens, assignments)
            points = l2_normalize(sums)
        similarities = (tokens * l2_normalize(sums[indices] - tokens)).sum(axis=1)
        is_typical = similarities >= _MIN_MEMBER_COSINE
        if not is_typical.any():
            return None
        assignments, sources = assignments[is_typical], sources[is_typical]
        points = l2_normalize(_sum_clusters(tokens[is_typical], assignments)[0])
        # One entry for each distinct pair of a cluster and an answer.
        clusters = np.unique(assignments * len(texts) + sources) // len(texts)
        points = points[np.unique(clusters, return_counts=True)[1] >= _MIN_ANSWERS_PER_CENTROID]
        if not len(points):
            return None
        # Rounded to the stored precision, so that a saved model predicts as the fitted one does.
        return cls(centre, points.astype(np.float16).astype(np.float32))

    def compute_cosines(self, text: Encoded) -> Floats:
        """(tokens, centroids). One product per text: BLAS rounding depends on the row count."""
        tokens = l2_normalize(text.tokens.astype(np.float32, copy=False) - self.centre)
        cosines: Floats = tokens @ self.points.T
        return cosines

    def compute_matches(self, texts: Sequence[Encoded]) -> Floats:
        """(texts, centroids): the highest cosine of any token with each centroid, sharpened."""
        best: Floats = np.stack([self.compute_cosines(t).max(axis=0, initial=0) for t in texts])
        return best**_MATCH_EXPONENT


@dataclass(frozen=True)
class SentenceExtractor:
    """Without `centroids`, as for a fine-tuned encoder, it has only the mean block."""

    encoder: str
    centroids: TokenCentroids | None = None
    normalizes: bool = True
    """Whether the encoder reads `normalize_encoder_input(text)`, or as in format 1, the text."""
    kind: Literal["sentence"] = "sentence"

    @property
    def name(self) -> str:
        return f"sentence.{self.encoder}"

    @property
    def mean_block(self) -> str:
        return f"mean.{self.encoder}"

    @property
    def match_block(self) -> str:
        return f"match.{self.encoder}"

    @property
    def block_weights(self) -> dict[str, float]:
        return {self.mean_block: 1} | ({self.match_block: 1} if self.centroids else {})

    def _normalize(self, text: str) -> str:
        return normalize_encoder_input(text) if self.normalizes else text

    def encode(self, texts: Sequence[str], encoders: Mapping[str, Encoder]) -> list[Encoded]:
        return encoders[self.encoder].encode([self._normalize(text) for text in texts])

    def compress(self, encoding: Encoded) -> Encoded:
        return replace(encoding, tokens=encoding.tokens.astype(np.float16), offsets=())

    def fit(
        self, encodings: Sequence[Encoded], examples: Sequence[Example], rng: np.random.Generator
    ) -> Self:
        return replace(self, centroids=TokenCentroids.fit(encodings, rng))

    def transform(self, encodings: Sequence[Encoded]) -> Blocks:
        blocks: Blocks = {self.mean_block: l2_normalize(np.stack([e.mean for e in encodings]))}
        if self.centroids:
            blocks[self.match_block] = self.centroids.compute_matches(encodings)
        return blocks

    def extract_on_device(self, texts: Sequence[str], encoder: Encoder) -> Blocks:
        """`transform(encode(texts))`, without copying token vectors from a GPU."""
        parameters = (self.centroids.centre, self.centroids.points) if self.centroids else ()
        means, cosines = encoder.encode_reduced(list(map(self._normalize, texts)), *parameters)
        blocks: Blocks = {self.mean_block: l2_normalize(means)}
        if self.centroids:
            blocks[self.match_block] = cosines**_MATCH_EXPONENT
        return blocks

    def attribute(self, text: str, encoding: Encoded, weights: Mapping[str, Floats]) -> Floats:
        """A token gets its deviation from the mean vector, and the matches that it won."""
        if not len(encoding.tokens):
            return np.zeros(0)
        deviations = encoding.tokens - encoding.mean
        deviations /= len(encoding.tokens) * np.linalg.norm(encoding.mean)
        by_token = deviations @ weights[self.mean_block]
        if self.centroids:
            best_token_indices = self.centroids.compute_cosines(encoding).argmax(axis=0)
            matches = self.centroids.compute_matches([encoding])[0]
            np.add.at(by_token, best_token_indices, matches * weights[self.match_block])
        text = self._normalize(text)
        by_character = np.zeros(len(text) + 1)
        np.add.at(by_character, [max(start, end - 1) for start, end in encoding.offsets], by_token)
        return sum_by_word(text, by_character)

    def to_spec(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "encoder": self.encoder,
            "centroids": bool(self.centroids),
            "normalize": self.normalizes,
        }

    def to_tensors(self) -> Tensors:
        if not self.centroids:
            return {}
        return {
            f"centre.{self.encoder}": self.centroids.centre,
            f"points.{self.encoder}": self.centroids.points.astype(np.float16),
        }

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any], read: TensorReader) -> Self:
        key, centroids = spec["encoder"], None
        if spec["centroids"]:
            points = read(f"points.{key}").astype(np.float32)
            centroids = TokenCentroids(read(f"centre.{key}"), points)
        return cls(key, centroids, spec.get("normalize", False))
