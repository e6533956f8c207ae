"""Encode texts, or pairs of texts, with an encoder directory."""

from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Literal

import numpy as np

from smallclass.arrays import Floats, softmax
from smallclass.encoding.batching import BatchedSession, Reduction
from smallclass.encoding.directory import (
    GRAPH_FILES,
    NLI_LABELS,
    TOKENIZER_FILE,
    EncoderSpec,
    Graph,
)
from smallclass.encoding.sessions import CPU, Session
from smallclass.encoding.windows import PairWindows, Tokenized, Windows


@dataclass(frozen=True, slots=True)
class Encoded:
    mean: Floats
    """(width,): the mean of the vectors that `spec.pooling` selects, over all windows. Mean
    pooling selects every token, special tokens included."""
    tokens: Floats
    """(tokens, width), without the special tokens and the prefix."""
    offsets: Sequence[tuple[int, int]]
    windows: int


class Encoder:
    """Thread-safe. A result never depends on the other inputs of its call or batch."""

    def __init__(
        self, directory: Path, graph: Graph | Literal["half"] | None = None, provider: str = CPU
    ) -> None:
        self.directory = directory
        self.spec = spec = EncoderSpec.read(directory)
        self.graph = graph or spec.graph
        half_precision = self.graph == "half"
        path = directory / GRAPH_FILES["exact" if half_precision else self.graph]
        self.is_batched = half_precision or provider != CPU
        """Whether `encode_reduced` is available, and large calls are faster than small ones."""
        self._session = (
            BatchedSession(path, spec, provider, half_precision)
            if self.is_batched
            else Session(path, spec.name, provider, spec.kind)
        )
        self.provider = self._session.provider
        # Loaded now, because a newer save can remove the directory.
        self._windows = (
            PairWindows(directory / TOKENIZER_FILE, spec.window)
            if spec.kind == "pair"
            else Windows(directory / TOKENIZER_FILE, spec.window, spec.prefix)
        )

    @property
    def windows(self) -> Windows:
        assert isinstance(self._windows, Windows), f"{self.spec.name} encodes pairs, not texts"
        return self._windows

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        tokenized = [self.windows.cut(text) for text in texts]
        states = self._session.run([window for text in tokenized for window in text.windows])
        spans = _get_spans([text.windows for text in tokenized])
        return [
            self._join_windows(text, states[span])
            for text, span in zip(tokenized, spans, strict=True)
        ]

    def encode_reduced(
        self, texts: Sequence[str], centre: Floats | None = None, points: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Encode at least one text without copying token vectors from the device.

        Returns `Encoded.mean` as (texts, width), and as (texts, centroids) the maximum over a
        text's tokens of cos(token - centre, point), floored at 0. Requires `is_batched`.
        """
        assert isinstance(self._session, BatchedSession), "encode_reduced requires is_batched"
        windows_by_text = self.windows.cut_batch(texts)
        windows = [window for text_windows in windows_by_text for window in text_windows]
        if centre is None or points is None:
            centre, points = np.zeros(self._session.width), np.zeros((0, self._session.width))
        reduction = Reduction(centre, points, len(self.windows.opening), len(self.windows.closing))
        sums, cosines = np.split(
            np.stack(self._session.reduce(windows, reduction)), [len(centre)], axis=1
        )
        counts = [len(window) if self.spec.pooling == "mean" else 1 for window in windows]
        starts = [span.start for span in _get_spans(windows_by_text)]
        totals = np.add.reduceat(np.array(counts, np.float32), starts)
        means = np.add.reduceat(sums, starts) / totals[:, None]
        return means, np.maximum.reduceat(cosines, starts).clip(min=0)

    def encode_pairs(self, pairs: Sequence[tuple[str, str]]) -> tuple[Floats, Floats]:
        """Encode at least one (premise, hypothesis) pair.

        Returns the last layer's first-token vectors as (pairs, width), and the logits as
        (pairs, 3) in the order of NLI_LABELS. A premise of several windows is represented by the
        window with the lowest probability of `neutral`.
        """
        assert isinstance(self._windows, PairWindows), f"{self.spec.name} does not encode pairs"
        windows_by_pair = [self._windows.cut(*pair) for pair in pairs]
        outputs = np.stack(self._session.run([w for windows in windows_by_pair for w in windows]))
        logits, vectors = np.split(outputs, [len(NLI_LABELS)], axis=1)
        neutral = softmax(logits)[:, NLI_LABELS.index("neutral")]
        selected = [span.start + neutral[span].argmin() for span in _get_spans(windows_by_pair)]
        return vectors[selected], logits[selected]

    def _join_windows(self, text: Tokenized, states: list[Floats]) -> Encoded:
        """`states` holds a (window length, width) array for each window of `text`."""
        selection = _POOLED_TOKENS[self.spec.pooling]
        pooled = [state[selection] for state in states]
        total = np.add.reduce([state.sum(axis=0) for state in pooled])
        opening, closing = len(self.windows.opening), len(self.windows.closing)
        tokens = np.concatenate([state[opening : len(state) - closing] for state in states])
        return Encoded(total / sum(map(len, pooled)), tokens, text.offsets, len(states))


_POOLED_TOKENS = {"mean": slice(None), "first": slice(1), "last": slice(-1, None)}


def _get_spans(groups: Sequence[Sized]) -> Iterator[slice]:
    """The slice that each group occupies once the groups are concatenated."""
    return (slice(*bounds) for bounds in pairwise(accumulate(map(len, groups), initial=0)))
