"""Keep the encoders' output on disk, since each round of a sheet is a new process."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from smallclass.arrays import Floats
from smallclass.classification.modeling.embedding_cache import EmbeddingCache
from smallclass.classification.modeling.features import FeatureExtractor, encode_texts
from smallclass.encoding import Encoded
from smallclass.store.manifest import compute_digest

CACHE_NAME = "encodings.cache"
"""In the project's directory. It can be deleted at any time."""
_BATCH_SIZE = 512
_MAX_CACHE_BYTES = 2**30


def load_encodings(cache: EmbeddingCache, texts: Sequence[str], path: Path) -> None:
    """Fill `cache` for `texts`. What is not in the file at `path` is computed and added to it."""
    extractors: Sequence[FeatureExtractor[Any]] = cache.extractors
    expensive = [extractor for extractor in extractors if extractor.encoder]
    cheap = [extractor for extractor in extractors if not extractor.encoder]
    missing = [text for text in texts if text not in cache.encodings]
    if not expensive or not missing:
        return
    specs = compute_digest([extractor.to_spec() for extractor in expensive])
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path, timeout=60)) as connection:
        connection.execute(
            "CREATE TABLE IF NOT EXISTS encodings (key TEXT PRIMARY KEY, value BLOB)"
        )
        for batch in batched(missing, _BATCH_SIZE, strict=False):
            keys = {text: specs + compute_digest(text) for text in batch}
            query = "SELECT value FROM encodings WHERE key = ?"
            stored = {
                t: row[0]
                for t in batch
                if (row := connection.execute(query, (keys[t],)).fetchone())
            }
            for text, encodings in zip(stored, encode_texts(cheap, list(stored), {}), strict=True):
                tensors = load(stored[text])
                cache.encodings[text] = encodings | {
                    e.name: _from_tensors(tensors, e.name) for e in expensive
                }
            new = [text for text in batch if text not in stored]
            rows = [
                (
                    keys[text],
                    save(
                        {
                            k: v
                            for e in expensive
                            for k, v in _to_tensors(encodings[e.name], e.name).items()
                        }
                    ),
                )
                for text, encodings in zip(new, cache.encode(new), strict=True)
            ]
            if path.stat().st_size < _MAX_CACHE_BYTES:
                with connection:
                    connection.executemany("REPLACE INTO encodings VALUES (?, ?)", rows)


def _to_tensors(encoding: Encoded | Floats, name: str) -> dict[str, Any]:
    if not isinstance(encoding, Encoded):
        return {name: np.ascontiguousarray(encoding)}
    arrays = {"mean": encoding.mean, "tokens": encoding.tokens, "windows": [encoding.windows]}
    return {f"{name}/{key}": np.ascontiguousarray(array) for key, array in arrays.items()}


def _from_tensors(tensors: dict[str, Any], name: str) -> Encoded | Floats:
    if name in tensors:
        vector: Floats = tensors[name]
        return vector
    return Encoded(
        tensors[f"{name}/mean"], tensors[f"{name}/tokens"], (), int(tensors[f"{name}/windows"][0])
    )
