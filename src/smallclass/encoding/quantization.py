"""Quantize an encoder's graph to int8 weights with dynamic activation scales."""

import logging
import tempfile
from pathlib import Path

import onnx
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidProtobuf
from onnxruntime.quantization import QuantType, quantize_dynamic

from smallclass.encoding.directory import EncoderKind
from smallclass.encoding.sessions import CPU, create_session_options


def write_int8_graph(model: onnx.ModelProto, kind: EncoderKind, path: Path) -> None:
    """The graph must be run with a batch size of 1. `model` is modified."""
    node_names = None
    if kind == "pair":
        model = _fold_constants(model, path.parent)
        node_names = _select_robust_nodes(model)
    # The quantizer logs advice through the root logger, which belongs to the application.
    disabled_level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        quantize_dynamic(
            model,
            path,
            per_channel=True,
            reduce_range=True,  # 7-bit weights cannot saturate on CPUs without VNNI.
            weight_type=QuantType.QInt8,
            nodes_to_quantize=node_names,
        )
    finally:
        logging.disable(disabled_level)


def _fold_constants(model: onnx.ModelProto, directory: Path) -> onnx.ModelProto:
    """Precompute DeBERTa's projections of its position embeddings, for a batch size of 1.

    They cost more than the pair itself, and cannot be folded once they are quantized.
    """
    for node in model.graph.node:
        if node.op_type == "Tile" and node.name.startswith("/deberta/"):
            node.op_type = "Identity"  # It repeats the projections once per row of the batch.
            del node.input[1:]
    with tempfile.TemporaryDirectory(dir=directory.parent) as temporary_directory:
        options = create_session_options()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(Path(temporary_directory, "folded.onnx"))
        try:
            onnxruntime.InferenceSession(model.SerializeToString(), options, [CPU])
        except InvalidProtobuf:  # The input is valid, so writing failed, as on a full disk.
            raise OSError("the optimized graph could not be written") from None
        return onnx.load(options.optimized_model_filepath)


def _select_robust_nodes(model: onnx.ModelProto) -> list[str]:
    """The embedding lookups and the projections, except each feed-forward block's second one.

    That projection's input has outliers in DeBERTa: quantizing it too lowers the first-token
    vector's cosine with float32 from 0.99 to 0.78.
    """
    shapes = {
        tensor.name: tensor.dims for tensor in model.graph.initializer if len(tensor.dims) == 2
    }
    return [
        node.name
        for node in model.graph.node
        if (node.op_type == "Gather" and node.input[0] in shapes)
        or (node.op_type == "MatMul" and (dims := shapes.get(node.input[1])) and dims[0] <= dims[1])
    ]
