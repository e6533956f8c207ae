"""Export an encoder to ONNX with Optimum, and check the result against torch."""

import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from smallclass.arrays import Floats, l2_normalize
from smallclass.encoding import Encoder, build_encoder_directory
from smallclass.encoding.directory import TOKENIZER_FILE, Graph
from smallclass.errors import SmallclassError, require_extra
from smallclass.finetune.network import Network, Sample

MAX_DIFFERENCE = 1e-3
MIN_INT8_AGREEMENT = 0.99


@dataclass(frozen=True)
class ExportCheck:
    texts: int
    largest_difference: float
    """Between torch and the exact graph, over the pooled vectors."""
    int8_agreement: float
    """The fraction of labels on which the 8-bit graph agrees with torch."""
    graph: Graph


def export_graph(
    model: Any, tokenizer: Any, target: Path, task: str = "feature-extraction"
) -> None:
    """Write model.onnx and tokenizer.json."""
    with require_extra("torch", "Exporting an encoder"):
        from optimum.exporters.onnx import onnx_export_from_model
        from optimum.utils import logging

    logging.set_verbosity_error()
    with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
        try:
            onnx_export_from_model(model, target, task=task, do_validation=False)
        except ValueError as error:
            raise SmallclassError(f"Optimum cannot export this encoder: {error}") from None
    tokenizer.backend_tokenizer.save(str(target / TOKENIZER_FILE))


def export_verified_encoder(
    network: Network, directory: Path, texts: Sequence[str], predict_labels: Callable[[Floats], Any]
) -> ExportCheck:
    """Create an encoder directory. `predict_labels` maps pooled vectors to labels."""
    windows = network.build_windows()
    expected = network.cpu().pool([Sample(windows.cut(text).windows) for text in texts])
    directory.mkdir()
    with tempfile.TemporaryDirectory() as temporary_directory:
        export_graph(network.encoder, network.tokenizer, Path(temporary_directory))
        build_encoder_directory(
            directory,
            network.spec,
            Path(temporary_directory, "model.onnx"),
            Path(temporary_directory, TOKENIZER_FILE),
        )
    exact_vectors, int8_vectors = (
        l2_normalize(np.stack([text.mean for text in Encoder(directory, graph).encode(texts)]))
        for graph in ("exact", "int8")
    )
    difference = float(np.abs(exact_vectors - expected).max())
    if not difference <= MAX_DIFFERENCE:
        raise SmallclassError(
            f"The exported {network.spec.name} differs from torch by {difference:.2g} on your "
            "texts, so it was not saved. Try a lower --learning-rate or another --encoder."
        )
    agreement = float(np.mean(predict_labels(int8_vectors) == predict_labels(expected)))
    graph: Graph = "int8" if agreement >= MIN_INT8_AGREEMENT else "exact"
    network.spec.model_copy(update={"graph": graph}).write(directory)
    return ExportCheck(len(texts), difference, agreement, graph)
