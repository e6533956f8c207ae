"""Encode each text that training needs once, for all folds."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import batched
from typing import Any, Self

import numpy as np

from smallclass.arrays import Floats
from smallclass.augmentation.example import Example
from smallclass.classification.config import TrainJob
from smallclass.classification.data.dataset import Question
from smallclass.classification.modeling.entailment import EntailmentExtractor
from smallclass.classification.modeling.features import (
    FeatureExtractor,
    TextEncodings,
    compute_block_shares,
    compute_blocks,
    encode_texts,
    fit_extractors,
)
from smallclass.classification.modeling.head import Extractor
from smallclass.classification.modeling.ngrams import NgramExtractor
from smallclass.classification.modeling.presets import (
    EntailmentSettings,
    choose_entailment,
    choose_frozen_encoders,
)
from smallclass.classification.modeling.ridge import DesignMatrix
from smallclass.classification.modeling.sentence_features import SentenceExtractor
from smallclass.classification.modeling.variants import VariantExtractor
from smallclass.encoding import Encoder, parallel_map
from smallclass.hub import get_encoder, get_pair_encoder
from smallclass.store import compute_encoder_key

type LoadedEncoders = dict[str, tuple[str, Encoder]]
"""The key and the encoder for each name. Questions share one, so that each is hashed once."""

_BATCH_SIZE = 16


def load_encoder(name: str, loaded: LoadedEncoders, *, is_pair: bool = False) -> str:
    """Add the encoder to `loaded` if it is missing, and return its key."""
    entry = f"pair:{name}" if is_pair else name
    if entry not in loaded:
        encoder = get_pair_encoder(name) if is_pair else get_encoder(name)
        loaded[entry] = compute_encoder_key(encoder.directory), encoder
    return loaded[entry][0]


def build_entailment_extractors(
    settings: EntailmentSettings, loaded: LoadedEncoders
) -> list[EntailmentExtractor]:
    key = load_encoder(settings.model_name, loaded, is_pair=True)
    return [EntailmentExtractor(key, texts, name) for name, texts in settings.hypotheses.items()]


class EmbeddingCache:
    """One question's unfitted extractors and their encodings. Encoders load on first use."""

    def __init__(
        self,
        encoder_names: Sequence[str],
        loaded: LoadedEncoders,
        entailment: EntailmentSettings | None = None,
    ) -> None:
        self._encoder_names, self._loaded, self._entailment = encoder_names, loaded, entailment
        self._lock = threading.Lock()
        self.encodings: dict[str, TextEncodings] = {}

    @classmethod
    def from_job(
        cls, job: TrainJob, question: Question, languages: Sequence[str], loaded: LoadedEncoders
    ) -> Self:
        return cls(
            choose_frozen_encoders(job, question, languages),
            loaded,
            choose_entailment(job, question, languages),
        )

    @cached_property
    def extractors(self) -> list[Extractor]:
        keys = dict.fromkeys(load_encoder(name, self._loaded) for name in self._encoder_names)
        extractors: list[Extractor] = [*map(SentenceExtractor, keys), VariantExtractor()]
        if self._entailment:
            extractors += build_entailment_extractors(self._entailment, self._loaded)
        return [*extractors, NgramExtractor()]

    @cached_property
    def encoders(self) -> dict[str, Encoder]:
        keys = [extractor.encoder for extractor in self.extractors if extractor.encoder]
        loaded = dict(self._loaded.values())
        return {key: loaded[key] for key in keys}

    def encode(
        self, texts: Sequence[str], on_batch: Callable[[int], None] = lambda text_count: None
    ) -> list[TextEncodings]:
        if any(text not in self.encodings for text in texts):
            # Folds request mostly the same texts, so one encodes on all cores while others wait.
            with self._lock:
                missing = [text for text in dict.fromkeys(texts) if text not in self.encodings]
                _ = self.encoders  # Loads the encoders before the worker threads need them.
                batches = batched(missing, _BATCH_SIZE, strict=False)
                for batch in parallel_map(self._encode_batch, batches):
                    self.encodings.update(batch)
                    on_batch(len(batch))
        return [self.encodings[text] for text in texts]

    def _encode_batch(self, texts: Sequence[str]) -> dict[str, TextEncodings]:
        extractors: Sequence[FeatureExtractor[Any]] = self.extractors
        return {
            text: {e.name: e.compress(encodings[e.name]) for e in extractors}
            for text, encodings in zip(
                texts, encode_texts(extractors, texts, self.encoders), strict=True
            )
        }


def compute_kernel(
    texts: Sequence[str], encoder_names: Sequence[str], rng: np.random.Generator
) -> Floats:
    """(texts, texts): inner products in the feature space that a head is fitted in."""
    cache = EmbeddingCache(encoder_names, {})
    encodings = cache.encode(texts)
    unlabelled = [Example(text, {}, None) for text in texts]
    extractors = fit_extractors(cache.extractors, encodings, unlabelled, rng)
    design = DesignMatrix(compute_blocks(extractors, encodings), compute_block_shares(extractors))
    features = design.standardize(np.arange(len(texts)))
    kernel: Floats = features @ features.T
    return kernel
