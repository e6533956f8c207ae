import json

import numpy as np
import pytest

from smallclass.arrays import l2_normalize, softmax
from smallclass.encoding import Encoder
from smallclass.encoding.probes import compute_probe_vectors, load_verified_encoder
from smallclass.encoding.windows import PairWindows
from smallclass.errors import SmallclassError
from smallclass.hub import NLI_MODEL, get_pair_encoder
from smallclass.hub.configuration import read_nli_label_indices

HYPOTHESIS = "A man is eating a pizza."
PAIRS = [
    (premise, HYPOTHESIS)
    for premise in ("The man is asleep.", "A tall man eats a hot pizza.", "A man is eating.")
]


@pytest.fixture(scope="module")
def pair_encoder():
    return get_pair_encoder(NLI_MODEL)


def test_logits_are_contradiction_entailment_neutral(pair_encoder):
    vectors, logits = pair_encoder.encode_pairs(PAIRS)
    assert vectors.shape == (3, 768)
    assert logits.argmax(axis=1).tolist() == [0, 1, 2]
    assert np.array_equal(pair_encoder.encode_pairs(PAIRS[1:2])[0][0], vectors[1])


def test_the_int8_and_batched_graphs_match_the_exact_graph(pair_encoder):
    assert pair_encoder.spec.graph == "int8"
    expected = l2_normalize(Encoder(pair_encoder.directory, "exact").encode_pairs(PAIRS)[0])
    for encoder, min_cosine in [
        (pair_encoder, 0.97),
        (Encoder(pair_encoder.directory, "half"), 0.999),
    ]:
        vectors = l2_normalize(encoder.encode_pairs(PAIRS)[0])
        assert (vectors * expected).sum(axis=1).mean() > min_cosine


def test_a_long_premise_is_represented_by_its_least_neutral_window(pair_encoder):
    # 128 tokens each, so that the two halves are exactly the two windows.
    halves = [f"A man {action}. " * 25 + "He is here" for action in ("is here", "eats pizza")]
    premises = [*halves, " ".join(halves), " ".join(reversed(halves))]
    _, logits = pair_encoder.encode_pairs([(premise, HYPOTHESIS) for premise in premises])
    expected_index = softmax(logits[:2])[:, 2].argmin()
    assert not np.array_equal(logits[0], logits[1])
    assert np.array_equal(logits[2:], logits[[expected_index] * 2])


def test_pair_windows_truncate_only_the_hypothesis_and_mark_its_token_type(encoder):
    windows = PairWindows(encoder.directory / "tokenizer.json", 32)
    (word_id,) = encoder.windows.cut("water").windows[0][1:-1]
    parts = windows.cut("water " * 50, "ice " * 50)
    assert sum(part.token_ids.count(word_id) for part in parts) == 50
    assert max(len(part.token_ids) for part in parts) <= 32
    assert {part.second_segment_length for part in parts} == {17}


def test_probes_verify_a_pair_encoder(pair_encoder, monkeypatch):
    monkeypatch.setenv("SMALLCLASS_DEVICE", "cpu")
    stored_vectors = compute_probe_vectors(pair_encoder)
    assert load_verified_encoder(pair_encoder.directory, stored_vectors).graph == "int8"


def test_a_text_encoder_is_refused_as_a_pair_encoder(encoder):
    with pytest.raises(SmallclassError, match="is a text encoder"):
        get_pair_encoder(str(encoder.directory))


def test_the_label_order_comes_from_the_configuration(tmp_path):
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"id2label": {0: "ENTAILMENT", 1: "NEUTRAL", 2: "CONTRADICTION"}}))
    assert read_nli_label_indices("model", tmp_path) == [2, 0, 1]
    config.write_text(json.dumps({"id2label": {0: "LABEL_0"}}))
    with pytest.raises(SmallclassError, match="not an NLI cross-encoder"):
        read_nli_label_indices("model", tmp_path)
