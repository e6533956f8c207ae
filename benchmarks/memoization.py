"""Memoize the encoders, for benchmarks that measure no time."""

from functools import cache

import numpy as np

MAX_CACHED_COUNT = 15_000


def memoize(encode):
    """Wrap an `Encoder` method that maps a list of inputs to a list of results."""
    cached = {}

    def encode_memoized(encoder, inputs):
        missing = [item for item in dict.fromkeys(inputs) if (encoder.spec, item) not in cached]
        results = dict(zip(missing, encode(encoder, missing) if missing else (), strict=True))
        if len(cached) < MAX_CACHED_COUNT:
            cached.update({(encoder.spec, item): result for item, result in results.items()})
        return [results.get(item) or cached[encoder.spec, item] for item in inputs]

    return encode_memoized


@cache
def memoize_encoders() -> None:
    """Draws share most of their texts, and an encoding depends on nothing but its text."""
    from smallclass.encoding import Encoder

    encode_pairs = Encoder.encode_pairs
    encode_rows = memoize(lambda *arguments: zip(*encode_pairs(*arguments), strict=True))
    Encoder.encode = memoize(Encoder.encode)
    Encoder.encode_pairs = lambda *arguments: tuple(
        map(np.stack, zip(*encode_rows(*arguments), strict=True))
    )
