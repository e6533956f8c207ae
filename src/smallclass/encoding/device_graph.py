"""Build the graph that runs on a GPU: fused, in float16, and followed by the feature reduction."""

from pathlib import Path

import onnx

from smallclass.encoding.directory import EncoderSpec
from smallclass.encoding.sessions import Session, select_output
from smallclass.errors import require_extra

# Per row: the sum of the token vectors under `pooling_mask`, then for each point the maximum of
# cos(token - centre, point) under `text_mask`. `table_indices` selects the centre and points.
_REDUCTION = """
<ir_version: 8, opset_import: ["": {opset}]>
reduction (
    float[rows, 1, tokens] pooling_mask, float[rows, tokens, 1] text_mask,
    int64[rows] table_indices, float[table_size, 1, {width}] centres,
    float[table_size, centroids, {width}] points
) => (float[rows, features] reduced_features)
<float[{width}, 1] r_ones = {{{ones}}}, float r_epsilon = {{1e-12}}, int64[1] r_axes = {{1}}>
{{
    r_states = Cast<to = 1>({states})
    r_sums = MatMul(pooling_mask, r_states)
    r_centres = Gather(centres, table_indices)
    r_transposed = Transpose<perm = [0, 2, 1]>(points)
    r_points = Gather(r_transposed, table_indices)
    r_centred = Sub(r_states, r_centres)
    r_squares = Mul(r_centred, r_centred)
    r_squared_norms = MatMul(r_squares, r_ones)
    r_norms = Sqrt(r_squared_norms)
    r_safe_norms = Add(r_norms, r_epsilon)
    r_scales = Div(text_mask, r_safe_norms)
    r_products = MatMul(r_centred, r_points)
    r_cosines = Mul(r_products, r_scales)
    r_best = {reduce_max}
    r_features = Concat<axis = 2>(r_sums, r_best)
    reduced_features = Flatten(r_features)
}}
"""


def build_device_graph(path: Path, spec: EncoderSpec, half_precision: bool) -> onnx.ModelProto:
    model = _convert_to_float16(path) if half_precision else onnx.load(path)
    if spec.kind == "text":
        _append_reduction(model, spec, _get_output_width(path, spec))
    return model


def _convert_to_float16(path: Path) -> onnx.ModelProto:
    """The routines behind Optimum's O4 level. They do not need torch."""
    with require_extra("gpu", "Converting an encoder to float16"):
        from onnxruntime.transformers.optimizer import optimize_model

    optimized = optimize_model(str(path), model_type="bert", opt_level=0, use_gpu=True)
    optimized.convert_float_to_float16(keep_io_types=True)
    model: onnx.ModelProto = optimized.model
    return model


def _get_output_width(path: Path, spec: EncoderSpec) -> int:
    """From a run on the CPU, because exporters often leave the dimension symbolic."""
    return int(Session(path, spec.name).run([[0]])[0].shape[-1])


def _append_reduction(model: onnx.ModelProto, spec: EncoderSpec, width: int) -> None:
    opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    reduction = onnx.parser.parse_model(
        _REDUCTION.format(
            opset=opset,
            width=width,
            ones=", ".join(["1.0"] * width),
            states=select_output(spec.name, "text", [node.name for node in model.graph.output]),
            reduce_max="ReduceMax(r_cosines, r_axes)"
            if opset >= 18
            else "ReduceMax<axes = [1]>(r_cosines)",
        )
    )
    for field in ("node", "input", "output", "initializer"):
        getattr(model.graph, field).extend(getattr(reduction.graph, field))
