"""Check and truncate ONNX encoder graphs."""

import math
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from smallclass.encoding.directory import OUTPUT_NAMES
from smallclass.encoding.sessions import INPUT_NAMES
from smallclass.errors import SmallclassError, format_names

_MAX_GRAPH_BYTES = 2_000_000_000
"""An encoder directory stores each graph as one Protocol Buffers message."""


def read_graph(path: Path) -> onnx.ModelProto:
    """Parse `path` without its external data."""
    try:
        model = onnx.load(path, load_external_data=False)
    except DecodeError, OSError:
        model = onnx.ModelProto()
    if not (model.graph.node and model.opset_import):
        raise SmallclassError(
            f"{path} is missing, truncated or not an ONNX graph. Download or copy it again."
        )
    return model


def check_graph(model: onnx.ModelProto, name: str) -> None:
    """Refuse a graph that an encoder cannot feed or store."""
    supported = {*INPUT_NAMES, *(tensor.name for tensor in model.graph.initializer)}
    if extra_inputs := [node.name for node in model.graph.input if node.name not in supported]:
        raise SmallclassError(
            f"The ONNX graph of {name} needs the inputs {format_names(extra_inputs, 3)}, and "
            f"smallclass supplies only {format_names(INPUT_NAMES)}. Choose another encoder."
        )
    byte_count = sum(
        math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        for tensor in model.graph.initializer
    )
    if byte_count > _MAX_GRAPH_BYTES:
        raise SmallclassError(
            f"The ONNX graph of {name} has {byte_count / 1e9:.1f} GB of weights, and the limit is "
            f"{_MAX_GRAPH_BYTES / 1e9:.0f} GB. Choose a smaller encoder."
        )


def list_external_files(model: onnx.ModelProto, name: str) -> list[str]:
    """The names of the data files that must be beside the graph."""
    attributes = (attribute for node in model.graph.node for attribute in node.attribute)
    tensors = [*model.graph.initializer, *(attribute.t for attribute in attributes)]
    filenames = {e.value for tensor in tensors for e in tensor.external_data if e.key == "location"}
    if outside := [filename for filename in filenames if Path(filename).name != filename]:
        raise SmallclassError(
            f"The ONNX graph of {name} refers to {format_names(outside)} outside its directory."
        )
    return sorted(filenames)


def truncate_graph(model: onnx.ModelProto, layer_count: int) -> onnx.ModelProto | None:
    """The first `layer_count` layers of a deeper post-norm encoder, or None for another structure.

    Each layer has one Softmax. A layer's input is the tensor that feeds both the projections
    before that Softmax and a residual Add.
    """
    nodes = model.graph.node
    softmax_nodes = [node for node in nodes if node.op_type == "Softmax"]
    if len(softmax_nodes) <= layer_count:
        return None
    producers = {output: node for node in nodes for output in node.output}
    weight_names = {tensor.name for tensor in model.graph.initializer}
    projection_inputs, visited, stack = set(), set(), [softmax_nodes[layer_count].input[0]]
    while stack:
        if (tensor_name := stack.pop()) in visited or tensor_name not in producers:
            continue
        visited.add(tensor_name)
        node = producers[tensor_name]
        if node.op_type == "MatMul" and node.input[1] in weight_names:
            projection_inputs.add(node.input[0])
        elif node.op_type != "Shape":
            stack.extend(node.input)
    residual_inputs = {name for node in nodes if node.op_type == "Add" for name in node.input}
    if len(candidates := projection_inputs & residual_inputs) != 1:
        return None
    boundary, output_name = candidates.pop(), OUTPUT_NAMES["text"][0]
    make_value_info = onnx.helper.make_tensor_value_info
    model.graph.value_info.append(make_value_info(boundary, onnx.TensorProto.FLOAT, None))
    input_names = [node.name for node in model.graph.input if node.name in INPUT_NAMES]
    truncated = onnx.utils.Extractor(model).extract_model(input_names, [boundary])
    truncated.graph.node.append(onnx.helper.make_node("Identity", [boundary], [output_name]))
    truncated.graph.output[0].CopyFrom(
        make_value_info(output_name, onnx.TensorProto.FLOAT, ["batch", "tokens", "width"])
    )
    return truncated
