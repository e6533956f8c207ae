"""Tokenize texts, or pairs of texts, into windows that fit the encoder's sequence length."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from tokenizers import Tokenizer

from smallclass.errors import SmallclassError


@dataclass(frozen=True, slots=True)
class Tokenized:
    windows: list[list[int]]
    """Token ids. Each window includes the encoder's opening and closing special tokens."""
    offsets: list[tuple[int, int]]
    """The character span of each token of the text."""


@dataclass(frozen=True, slots=True)
class Window:
    """One input sequence of a graph."""

    token_ids: list[int]
    second_segment_length: int = 0
    """The number of trailing tokens whose token type is 1."""


class Windows:
    """No token of a text is dropped."""

    def __init__(self, tokenizer_file: Path, size: int, prefix: str = "") -> None:
        self._tokenizer = _load_tokenizer(tokenizer_file)
        template = self._tokenizer.encode("a")
        indices = [index for index, segment in enumerate(template.sequence_ids) if segment == 0]
        prefix_ids = self._tokenizer.encode(prefix.strip(), add_special_tokens=False).ids
        self.opening: list[int] = template.ids[: indices[0]] + prefix_ids
        self.closing: list[int] = template.ids[indices[-1] + 1 :]
        self._capacity = size - len(self.opening) - len(self.closing)

    def cut(self, text: str) -> Tokenized:
        tokens = self._tokenizer.encode(text, add_special_tokens=False)
        return Tokenized(self._wrap_tokens(tokens.ids), tokens.offsets)

    def cut_batch(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """Each text's windows, without offsets. Tokenizes on all cores, outside the GIL."""
        batch = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        return [self._wrap_tokens(tokens.ids) for tokens in batch]

    def _wrap_tokens(self, token_ids: list[int]) -> list[list[int]]:
        parts = _split_evenly(token_ids, self._capacity)
        return [self.opening + part + self.closing for part in parts]


class PairWindows:
    """The premise is split into windows. The hypothesis is truncated to half of a window."""

    def __init__(self, tokenizer_file: Path, size: int) -> None:
        self._tokenizer = _load_tokenizer(tokenizer_file)
        template = self._tokenizer.encode("a", "a")
        first, second = (
            [index for index, segment in enumerate(template.sequence_ids) if segment == expected]
            for expected in (0, 1)
        )
        self._opening: list[int] = template.ids[: first[0]]
        self._separator: list[int] = template.ids[first[-1] + 1 : second[0]]
        self._closing: list[int] = template.ids[second[-1] + 1 :]
        self._has_token_types = any(template.type_ids)
        self._size = size

    def cut(self, premise: str, hypothesis: str) -> list[Window]:
        premise_ids, hypothesis_ids = (
            self._tokenizer.encode(text, add_special_tokens=False).ids
            for text in (premise, hypothesis)
        )
        second_segment = hypothesis_ids[: self._size // 2] + self._closing
        suffix = self._separator + second_segment
        return [
            Window(self._opening + part + suffix, len(second_segment) * self._has_token_types)
            for part in _split_evenly(premise_ids, self._size - len(self._opening) - len(suffix))
        ]


def _load_tokenizer(path: Path) -> Tokenizer:
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # tokenizers has no exception type of its own
        raise SmallclassError(
            f"The encoder's {path.name} is missing or damaged ({error}). Download or copy it again."
        ) from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    # "[SEP]" in an answer is five characters, not a special token.
    tokenizer.encode_special_tokens = True
    return tokenizer


def _split_evenly(token_ids: list[int], capacity: int) -> list[list[int]]:
    """Parts of equal length, so that the last tokens are not left without context."""
    if len(token_ids) <= capacity:
        return [token_ids]
    part_count = math.ceil(len(token_ids) / capacity)
    boundaries = (len(token_ids) * index // part_count for index in range(part_count + 1))
    return [token_ids[start:end] for start, end in pairwise(boundaries)]
