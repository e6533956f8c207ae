"""Build DistilBERT's ONNX graph from its safetensors file, without torch.

The default agent must run on the base install. Optimum's exporter requires torch, and
`distilbert/distilbert-base-uncased` has no ONNX file in its repository. A third party's conversion
would be a second download, since the prediction head is read from the original weights. A test
compares this graph with transformers.
"""

import json
import shutil
from pathlib import Path

import onnx
from safetensors.numpy import load_file

from smallclass.encoding import EncoderSpec
from smallclass.encoding.directory import TOKENIZER_FILE
from smallclass.hub import export_encoder, get_weights

_GRAPH = """
<ir_version: 9, opset_import: ["": 20]>
distilbert (int64[batch, length] input_ids, int64[batch, length] attention_mask)
    => (float[batch, length, {width}] last_hidden_state)
<int64[1] zero = {{0}}, int64[2] middle = {{1, 2}}, float unmasked = {{0.0}},
 float padded = {{-1e9}}, int64[4] by_head = {{0, 0, {heads}, -1}}, int64[3] joined = {{0, 0, -1}},
 float scale = {{{scale}}}>
{{
    words = Gather(embeddings_word_embeddings_weight, input_ids)
    length = Shape<start = 1>(input_ids)
    positions = Slice(embeddings_position_embeddings_weight, zero, length)
    {embedded}
    is_token = Cast<to = 9>(attention_mask)
    penalty = Where(is_token, unmasked, padded)
    mask = Unsqueeze(penalty, middle)
    {layers}
    last_hidden_state = Identity({last})
}}
"""

_ATTENTION = """
    @q_split = Reshape(@attention_q_lin, by_head)
    @k_split = Reshape(@attention_k_lin, by_head)
    @v_split = Reshape(@attention_v_lin, by_head)
    @queries = Transpose<perm = [0, 2, 1, 3]>(@q_split)
    @keys = Transpose<perm = [0, 2, 3, 1]>(@k_split)
    @values = Transpose<perm = [0, 2, 1, 3]>(@v_split)
    @products = MatMul(@queries, @keys)
    @scaled = Mul(@products, scale)
    @masked = Add(@scaled, mask)
    @probabilities = Softmax(@masked)
    @mixed = MatMul(@probabilities, @values)
    @by_token = Transpose<perm = [0, 2, 1, 3]>(@mixed)
    @attended = Reshape(@by_token, joined)
"""


def export_masked_model(name: str, target: Path) -> EncoderSpec:
    """Write model.onnx and tokenizer.json. Other architectures go to `export_encoder`."""
    source, spec = get_weights(name)
    config = json.loads((source / "config.json").read_bytes())
    files = source / "model.safetensors", source / TOKENIZER_FILE
    architecture = config.get("model_type"), config.get("activation")
    if architecture != ("distilbert", "gelu") or not all(file.is_file() for file in files):
        return export_encoder(name, target)
    state, layers = "embeddings_LayerNorm", []
    for layer_index in range(spec.layers or config["n_layers"]):
        prefix = f"transformer_layer_{layer_index}_"
        layers.append(_format_layer(state).replace("@", prefix))
        state = f"{prefix}output_layer_norm"
    model = onnx.parser.parse_model(
        _GRAPH.format(
            width=config["dim"],
            heads=config["n_heads"],
            scale=(config["dim"] / config["n_heads"]) ** -0.5,
            embedded=_format_residual_norm("embeddings_LayerNorm", "words", "positions"),
            layers="".join(layers),
            last=state,
        )
    )
    input_names = {input_name for node in model.graph.node for input_name in node.input}
    for key, weight in load_file(files[0]).items():
        if (tensor_name := key.removeprefix("distilbert.").replace(".", "_")) in input_names:
            oriented = weight.T if "_lin" in tensor_name else weight
            model.graph.initializer.append(
                onnx.numpy_helper.from_array(oriented.astype("f4"), tensor_name)
            )
    onnx.save(model, target / "model.onnx")
    shutil.copyfile(files[1], target / TOKENIZER_FILE)
    return spec


def _format_layer(state: str) -> str:
    """`@` stands for the layer's prefix. A module's output is named after the module."""
    return "\n".join(
        [
            *(_format_linear(f"@attention_{role}_lin", state) for role in "qkv"),
            _ATTENTION,
            _format_linear("@attention_out_lin", "@attended"),
            _format_residual_norm("@sa_layer_norm", "@attention_out_lin", state),
            _format_linear("@ffn_lin1", "@sa_layer_norm"),
            "@activated = Gelu(@ffn_lin1)",
            _format_linear("@ffn_lin2", "@activated"),
            _format_residual_norm("@output_layer_norm", "@ffn_lin2", "@sa_layer_norm"),
        ]
    )


def _format_linear(module: str, input_name: str) -> str:
    return f"""
    {module}_product = MatMul({input_name}, {module}_weight)
    {module} = Add({module}_product, {module}_bias)
    """


def _format_residual_norm(module: str, first: str, second: str) -> str:
    return f"""
    {module}_sum = Add({first}, {second})
    {module} = LayerNormalization<epsilon = 1e-12>({module}_sum, {module}_weight, {module}_bias)
    """
