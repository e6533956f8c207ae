"""Run a masked language model on slots."""

import operator
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

from smallclass.arrays import Floats
from smallclass.encoding import EncoderSpec
from smallclass.encoding.directory import GRAPH_FILES, SPEC_FILE, TOKENIZER_FILE
from smallclass.encoding.sessions import Session
from smallclass.errors import SmallclassError
from smallclass.hub import build_encoder, get_cached_directory, get_weights
from smallclass.ranking.linguistics.pair import Slot

HEAD_FILE = "head.safetensors"
_HEAD_MODULES = {
    "dense": ("vocab_transform", "lm_head.dense", "cls.predictions.transform.dense"),
    "norm": ("vocab_layer_norm", "lm_head.layer_norm", "cls.predictions.transform.LayerNorm"),
    "vocabulary": ("embeddings.word_embeddings", "vocab_projector", "lm_head", "cls.predictions"),
}
"""The module names in DistilBERT, RoBERTa and BERT."""
_PARAMETERS = {"weight": "weight", "gamma": "weight", "bias": "bias", "beta": "bias"}
_CACHED_SLOTS = 20_000
_RANK_STRIDE = 8
"""Ranks are estimated from every eighth token, since the full vocabulary would double the cost."""


@dataclass(frozen=True, slots=True)
class MaskedOutput:
    vector: Floats
    """The last hidden state at the mask."""
    logit_difference: float
    """The logit of the slot's first choice minus that of the second, without the output bias."""
    ranks: tuple[int, int]
    """For each choice, the estimated number of tokens with a higher logit than its first token."""


class MaskedModel:
    """An encoder directory that also holds the prediction head. Thread-safe."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.spec = EncoderSpec.model_validate_json((directory / SPEC_FILE).read_bytes())
        self._session = Session(directory / GRAPH_FILES[self.spec.graph], self.spec.name)
        self.head = load_file(directory / HEAD_FILE)
        self._embeddings = self.head.pop("vocabulary.weight").astype(np.float32)
        self._bias = self.head.pop("vocabulary.bias")
        self._tokenizer = Tokenizer.from_file(str(directory / TOKENIZER_FILE))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._mask = "[MASK]" if self._tokenizer.token_to_id("[MASK]") else "<mask>"
        self._mask_id = self._tokenizer.token_to_id(self._mask)
        self.predict = lru_cache(_CACHED_SLOTS)(self._predict)
        self.compute_log_odds = lru_cache(_CACHED_SLOTS)(self._compute_log_odds)

    def tokenize(self, slot: Slot) -> tuple[list[int], int]:
        """Return the token ids of a window around the mask, and the mask's index in them."""
        token_ids = self._tokenizer.encode(slot.before + self._mask + slot.after).ids
        return self._crop(token_ids, token_ids.index(self._mask_id))

    def compute_direction(self, slot: Slot) -> Floats:
        """The output embedding of the first choice minus that of the second."""
        first, second = (
            self._embeddings[self._tokenize_word(choice)].mean(axis=0) for choice in slot.choices
        )
        direction: Floats = first - second
        return direction

    def _predict(self, slot: Slot) -> MaskedOutput:
        vector = self._encode(*self.tokenize(slot))
        transformed = self._transform(vector)
        sampled_logits = self._compute_logits(transformed, slice(None, None, _RANK_STRIDE))
        first_ids = [self._tokenize_word(choice)[0] for choice in slot.choices]
        first, second = (
            _RANK_STRIDE * int((sampled_logits > logit).sum())
            for logit in self._compute_logits(transformed, first_ids)
        )
        logit_difference = float(transformed @ self.compute_direction(slot))
        return MaskedOutput(vector, logit_difference, (first, second))

    def _compute_log_odds(self, slot: Slot) -> float:
        """log P(sentence with the first choice) - log P(sentence with the second).

        The tokens in which the sentences differ, including "a" or "an", are masked together and
        revealed from left to right (the chain rule), so a choice may have any number of tokens.
        """
        sequences = [self._tokenizer.encode(slot.fill(index)[0]).ids for index in (0, 1)]
        start = _count_common_prefix(*sequences)
        suffix_length = _count_common_prefix(*(ids[start:][::-1] for ids in sequences))
        logits_by_input: dict[tuple[int, ...], Floats] = {}
        log_probabilities = [0.0, 0.0]
        for word_index, token_ids in enumerate(sequences):
            end = len(token_ids) - suffix_length
            for index in range(start, end):
                masked = (*token_ids[:index], *[self._mask_id] * (end - index), *token_ids[end:])
                if masked not in logits_by_input:
                    transformed = self._transform(self._encode(*self._crop(list(masked), index)))
                    logits = self._compute_logits(transformed, slice(None))
                    logits_by_input[masked] = logits - np.logaddexp.reduce(logits)
                log_probabilities[word_index] += float(logits_by_input[masked][token_ids[index]])
        return log_probabilities[0] - log_probabilities[1]

    def _crop(self, token_ids: list[int], index: int) -> tuple[list[int], int]:
        radius = self.spec.window // 2 - 1
        start, end = max(1, index - radius), min(len(token_ids) - 1, index + radius)
        return [token_ids[0], *token_ids[start:end], token_ids[-1]], 1 + index - start

    def _encode(self, token_ids: list[int], index: int) -> Floats:
        (states,) = self._session.run([token_ids])
        vector: Floats = states[index].copy()
        return vector

    def _transform(self, vector: Floats) -> Floats:
        """The prediction head before its output layer: dense, GELU, layer normalisation."""
        dense = self.head["dense.weight"] @ vector + self.head["dense.bias"]
        gelu = dense * (1 + np.tanh(0.7978846 * (dense + 0.044715 * dense**3))) / 2
        normalized = (gelu - gelu.mean()) / gelu.std()
        transformed: Floats = normalized * self.head["norm.weight"] + self.head["norm.bias"]
        return transformed

    def _compute_logits(self, transformed: Floats, token_ids: slice | list[int]) -> Floats:
        logits: Floats = self._embeddings[token_ids] @ transformed + self._bias[token_ids]
        return logits

    def _tokenize_word(self, word: str) -> list[int]:
        token_ids: list[int] = self._tokenizer.encode(f" {word}", add_special_tokens=False).ids
        return token_ids


def _count_common_prefix(first: list[int], second: list[int]) -> int:
    return sum(takewhile(bool, map(operator.eq, first, second, strict=False)))


@lru_cache(maxsize=2)
def get_masked_model(name: str) -> MaskedModel:
    """Load a hub name or a transformers directory, converting it into the cache on first use."""
    return MaskedModel(get_cached_directory("masked-lm", name, _build_directory))


def _build_directory(name: str, directory: Path) -> None:
    from smallclass.ranking.agents.distilbert_onnx import export_masked_model

    source, spec = get_weights(name)
    head = {}
    for file in source.glob("model*.safetensors"):
        with safe_open(file, "numpy") as weights:
            for key in weights.keys():  # noqa: SIM118
                module, _, parameter = key.rpartition(".")
                for layer, modules in _HEAD_MODULES.items():
                    if module.endswith(modules):
                        tensor_name = f"{layer}.{_PARAMETERS[parameter]}"
                        dtype = np.float16 if tensor_name == "vocabulary.weight" else np.float32
                        head[tensor_name] = weights.get_tensor(key).astype(dtype)
    if len(head) < 2 * len(_HEAD_MODULES) or spec.layers:
        raise SmallclassError(
            f"{name} cannot fill in blanks. Name a whole BERT, DistilBERT or RoBERTa that still "
            "has its masked-word head, such as FacebookAI/roberta-base."
        )
    build_encoder(name, directory, export_masked_model)
    save_file(head, directory / HEAD_FILE)
