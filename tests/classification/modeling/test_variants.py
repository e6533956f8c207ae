import numpy as np
import pytest

import smallclass
from smallclass.augmentation.example import Example
from smallclass.classification.modeling.variants import VariantExtractor

TEMPLATES = ["{}", "it is {}", "{} I think", "we found {}", "probably {}", "my result: {}"]
PAIRS = [("NO", "No"), ("Tt", "tt"), ("5 MJ", "5 mJ"), ("n <= 10", "n < 10"), ("-40", "40")]


def fit_extractor(rows):
    examples = [Example(text, {"label": label}, None) for text, label in rows]
    encodings = VariantExtractor().encode([text for text, _ in rows], {})
    return VariantExtractor().fit(encodings, examples, np.random.default_rng(0))


@pytest.mark.parametrize("preset", ["instant", "fast"])
def test_case_signs_and_operators_are_learned_where_they_decide_the_label(preset, tmp_path):
    rows = [
        {"question": pair[0], "text": template.format(answer), "label": label}
        for pair in PAIRS
        for answer, label in zip(pair, "10", strict=True)
        for template in TEMPLATES
    ]
    options = {"preset": preset, "augment": "none", "folds": 2}
    model = smallclass.train(rows, tmp_path / "model", **options)
    for pair in PAIRS:
        results = model.classify([f"the teacher said {answer} today" for answer in pair], pair[0])
        assert [result.label for result in results] == ["1", "0"]
    (result,) = model.classify("surely NO then", "NO", explain=True)
    assert result.criteria["label"].words[0].word == "NO"


def test_capitals_that_only_correlate_with_the_label_get_no_features():
    rows = [("The ice melts", "1")] * 30 + [("the ice melts", "1")] * 10
    rows += [("The ice grows", "0")] * 10 + [("the ice grows", "0")] * 30
    assert fit_extractor(rows).block_weights == {}


def test_a_spelling_of_a_single_answer_is_not_stored():
    rows = [("NO", "1"), ("No", "0")] * 5
    assert fit_extractor([*rows, ("nO", "0")]).hashes == fit_extractor(rows).hashes != ()
