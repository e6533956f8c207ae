"""Select a device and a graph that reproduce the probe vectors stored at training time."""

import logging
import os
from itertools import product
from pathlib import Path

import numpy as np
import onnxruntime

from smallclass.arrays import Floats, l2_normalize
from smallclass.encoding.encoder import Encoder
from smallclass.encoding.sessions import CPU, CUDA
from smallclass.errors import NotFoundError, SmallclassError

PROBES = [
    "The plant needs light, water and carbon dioxide to make glucose.",
    "i dont know, maybe becuase the 2nd bulb is not in a closed path?",
    "Looking back, I felt nervous, but next time I will give the class more time to think.",
]
"""Model-written. Saved models hold their vectors, so they are part of the format."""

TOLERANCE = 0.98
"""The minimum mean cosine with the stored vectors at which the fastest graph is accepted."""
_MIN_USABLE_SIMILARITY = 0.9

_logger = logging.getLogger("smallclass")


def compute_probe_vectors(encoder: Encoder) -> Floats:
    if encoder.spec.kind == "pair":
        vectors = encoder.encode_pairs(list(product(PROBES, PROBES)))[0]
    else:
        vectors = np.concatenate([text.tokens for text in encoder.encode(PROBES)])
    return l2_normalize(vectors).astype(np.float16)


def measure_probe_similarity(encoder: Encoder, stored_vectors: Floats) -> float:
    cosines = (compute_probe_vectors(encoder).astype(np.float32) * stored_vectors).sum(axis=1)
    return float(np.nan_to_num(cosines).mean())


def load_verified_encoder(directory: Path, stored_vectors: Floats) -> Encoder:
    """The fastest graph on the device of SMALLCLASS_DEVICE that gives the stored probe vectors."""
    fastest = _load_fastest_encoder(directory)
    if (similarity := measure_probe_similarity(fastest, stored_vectors)) >= TOLERANCE:
        return fastest
    exact = Encoder(directory, "exact", fastest.provider)
    exact_similarity = measure_probe_similarity(exact, stored_vectors)
    if max(similarity, exact_similarity) < _MIN_USABLE_SIMILARITY:
        raise SmallclassError(
            f"The encoder {fastest.spec.name} gives other vectors here than where the model was "
            f"trained (cosine {exact_similarity:.3f}), so its marks would be wrong. "
            "Train it again here."
        )
    selected = exact if exact_similarity > similarity else fastest
    _logger.warning(
        "The %s graph of %s drifts on this machine (cosine %.3f; the exact graph has %.3f). "
        "Using the %s graph.",
        *(fastest.graph, fastest.spec.name, similarity, exact_similarity, selected.graph),
    )
    return selected


def _load_fastest_encoder(directory: Path) -> Encoder:
    device = os.environ.get("SMALLCLASS_DEVICE") or "auto"
    if device not in ("auto", "cpu", "cuda"):
        raise NotFoundError("SMALLCLASS_DEVICE", device, ["auto", "cpu", "cuda"])
    if device != "cpu" and CUDA in onnxruntime.get_available_providers():
        onnxruntime.preload_dlls()  # pip installs NVIDIA's libraries off the loader's path
        encoder = Encoder(directory, "half", CUDA)
        if encoder.provider == CUDA:
            return encoder
        problem = (
            "ONNX Runtime could not start CUDA. Check that `nvidia-smi` shows a card and that "
            "CUDA and cuDNN are installed: pip install 'onnxruntime-gpu[cuda,cudnn]'."
        )
        if device == "cuda":
            raise SmallclassError(f"SMALLCLASS_DEVICE is cuda, but {problem}")
        _logger.warning("Using the CPU: %s", problem)
    elif device == "cuda":
        raise SmallclassError(
            "SMALLCLASS_DEVICE is cuda, but this ONNX Runtime has no CUDA provider. Run "
            "`pip uninstall -y onnxruntime && pip install 'onnxruntime-gpu[cuda,cudnn]'`."
        )
    return Encoder(directory, provider=CPU)
