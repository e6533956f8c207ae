import shutil

import numpy as np
import onnx
import pytest

from smallclass.encoding.probes import compute_probe_vectors, load_verified_encoder
from smallclass.errors import SmallclassError


def test_the_int8_graph_is_kept_where_it_gives_the_stored_vectors(encoder, monkeypatch):
    monkeypatch.setenv("SMALLCLASS_DEVICE", "cpu")
    assert load_verified_encoder(encoder.directory, compute_probe_vectors(encoder)).graph == "int8"


def test_a_drifting_graph_falls_back_to_the_exact_one(encoder, tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("SMALLCLASS_DEVICE", "cpu")
    directory = shutil.copytree(encoder.directory, tmp_path / "encoder")
    graph = onnx.load(directory / "model.int8.onnx")
    for weights in graph.graph.initializer:
        if weights.data_type == onnx.TensorProto.INT8 and len(weights.dims) == 2:
            saturated = onnx.numpy_helper.to_array(weights).clip(-20, 20)
            weights.CopyFrom(onnx.numpy_helper.from_array(saturated, weights.name))
    onnx.save(graph, directory / "model.int8.onnx")
    assert load_verified_encoder(directory, compute_probe_vectors(encoder)).graph == "exact"
    assert "Using the exact graph" in caplog.text


def test_an_encoder_that_no_graph_reproduces_is_refused(encoder):
    with pytest.raises(SmallclassError, match="Train it again"):
        load_verified_encoder(encoder.directory, np.roll(compute_probe_vectors(encoder), 1, axis=1))


def test_requesting_cuda_without_it_names_the_fix(encoder, monkeypatch):
    monkeypatch.setenv("SMALLCLASS_DEVICE", "cuda")
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(SmallclassError, match="onnxruntime-gpu"):
        load_verified_encoder(encoder.directory, compute_probe_vectors(encoder))
