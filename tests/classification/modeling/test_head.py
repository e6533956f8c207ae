import numpy as np
from pydantic import ConfigDict, TypeAdapter

from smallclass.classification.modeling.entailment import EntailmentExtractor
from smallclass.classification.modeling.head import Head, HeadSet
from smallclass.classification.modeling.ngrams import BUCKET_COUNT, NgramExtractor
from smallclass.classification.modeling.sentence_features import SentenceExtractor
from smallclass.classification.modeling.variants import VariantExtractor

EXTRACTORS = [
    SentenceExtractor("encoder"),
    VariantExtractor((1, 2)),
    EntailmentExtractor("nli", ("A statement.",), "criterion"),
    NgramExtractor(),
]


def test_every_extractor_is_restored_from_its_spec():
    head_set = HeadSet(EXTRACTORS, {})
    assert HeadSet.from_specs(head_set.describe_extractors(), {}.__getitem__, {}) == head_set


def test_every_extractor_survives_the_pydantic_round_trip_of_a_shard():
    adapter = TypeAdapter(list[HeadSet], config=ConfigDict(arbitrary_types_allowed=True))
    head_sets = [HeadSet(EXTRACTORS, {})]
    assert adapter.validate_json(adapter.dump_json(head_sets)) == head_sets


def test_a_batch_is_scored_bit_for_bit_like_single_rows():
    rng = np.random.default_rng(0)
    widths = {"dense": 257, "grams": BUCKET_COUNT}
    weights = {
        name: rng.standard_normal((width, 3), np.float32) / 20 for name, width in widths.items()
    }
    head = Head.from_softmax_layer(("a", "b", "c"), weights, np.zeros(3))
    blocks = {
        "dense": rng.standard_normal((40, 257), np.float32),
        "grams": [rng.integers(BUCKET_COUNT, size=index % 20 * 30) for index in range(40)],
    }
    for index, probabilities in enumerate(head.predict(blocks, 40).probabilities):
        row = {name: block[index : index + 1].copy() for name, block in blocks.items()}
        assert np.array_equal(probabilities, head.predict(row, 1).probabilities[0])
