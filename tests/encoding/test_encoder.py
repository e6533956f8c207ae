import json
import shutil

import numpy as np
import onnx
import onnxruntime
from tokenizers import Tokenizer

from smallclass.arrays import l2_normalize
from smallclass.encoding import Encoder
from smallclass.hub import get_encoder

TEXTS = ["The ice takes in heat and melts.", "no idea"]


def test_a_long_text_is_encoded_to_its_last_word(encoder):
    text = "water " * 700 + "evaporates"
    (encoded,) = encoder.encode([text])
    assert encoded.windows == 3
    assert len(encoded.tokens) == len(encoded.offsets) > 700
    assert encoded.offsets[-1][1] == len(text)


def test_special_tokens_in_a_text_are_ordinary_characters(encoder):
    (window,) = encoder.windows.cut("a [SEP] b").windows
    assert window.count(encoder.windows.closing[0]) == 1


def test_the_int8_graph_is_close_to_the_exact_graph(encoder, exact_encoder):
    assert encoder.spec.graph == "int8"
    for int8, exact in zip(encoder.encode(TEXTS), exact_encoder.encode(TEXTS), strict=True):
        assert 0.97 < l2_normalize(int8.mean) @ l2_normalize(exact.mean) < 1


def test_a_format_1_spec_means_mean_pooling_of_a_text(encoder, tmp_path):
    directory = shutil.copytree(encoder.directory, tmp_path / "encoder")
    spec = {"name": "old", "window": 256, "prefix": "", "layers": None, "graph": "int8"}
    (directory / "encoder.json").write_text(json.dumps(spec))
    session = onnxruntime.InferenceSession(directory / "model.int8.onnx")
    states = run_graph(session, directory, TEXTS[0], "last_hidden_state")
    (encoded,) = Encoder(directory).encode(TEXTS[:1])
    assert np.array_equal(encoded.tokens, states[1:-1])
    np.testing.assert_allclose(encoded.mean, states.mean(axis=0), atol=1e-6)


def test_a_truncated_graph_outputs_that_layer_of_the_whole_graph(encoder):
    layer_output = "/encoder/layer.2/output/LayerNorm/Add_1_output_0"
    model = onnx.load(encoder.directory / "model.onnx")
    model.graph.output.add(name=layer_output)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    expected = run_graph(session, encoder.directory, TEXTS[0], layer_output)
    truncated = get_encoder(f"{encoder.spec.name}@3")
    (encoded,) = Encoder(truncated.directory, "exact").encode(TEXTS[:1])
    np.testing.assert_allclose(encoded.tokens, expected[1:-1], atol=1e-4)
    nodes = onnx.load(truncated.directory / "model.int8.onnx").graph.node
    assert sum(node.op_type == "Softmax" for node in nodes) == truncated.spec.layers == 3


def run_graph(session, directory, text, output_name):
    tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
    tokenizer.no_padding()
    ids = np.array([tokenizer.encode(text).ids])
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    return session.run([output_name], inputs)[0][0]
