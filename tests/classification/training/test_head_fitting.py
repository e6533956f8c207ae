import numpy as np
import onnxruntime
import pytest
from support import read_example_rows

import smallclass
from smallclass.augmentation.example import Example
from smallclass.classification.config import TrainJob
from smallclass.classification.modeling.embedding_cache import EmbeddingCache
from smallclass.classification.training.head_fitting import HeadFitter
from smallclass.classification.training.train import read_job_dataset
from smallclass.classification.training.weighted_rows import DISTILLED


def build_fitter(rows, **options):
    (question,) = read_job_dataset(TrainJob(**options), rows).questions
    cache, rng = EmbeddingCache([], {}), np.random.default_rng(0)
    return HeadFitter(question, question.examples, cache, {}, "auto", rng)


def test_the_instant_preset_trains_marks_and_explains_without_onnx_runtime(tmp_path, monkeypatch):
    monkeypatch.delattr(onnxruntime, "InferenceSession")
    rows = read_example_rows("puddle") + read_example_rows("dark plant")
    model = smallclass.train(rows, tmp_path / "model", preset="instant", augment=["typos", "auto"])
    assert not model.artifact.encoders
    assert model.report.exact_agreement.value > 0.75
    texts = [row["text"] for row in rows[:40]] + ["", "a"]
    results = model.classify(texts * 2, "puddle", explain=True)
    assert results == [model.classify(text, "puddle", explain=True)[0] for text in texts] * 2
    assert results[0].criteria["label"] is not results[len(texts)].criteria["label"]
    (result,) = model.classify("In the end it evaporates.", "puddle", explain=True)
    assert result.criteria["label"].words[0].word == "evaporates"


def test_a_declared_scale_gives_marks_that_the_examples_lack():
    complete = [
        "it is heated by the sun and evaporates",
        "it is heated and then evaporates",
        "heated by the sun, it evaporates",
        "it evaporates when heated",
        "it gets heated and evaporates",
    ]
    wrong = [
        "it soaks into the soil",
        "the soil takes it",
        "it soaks away",
        "into the soil",
        "it soaks down",
    ]
    rows = [{"text": text, "label": "5"} for text in complete]
    rows += [{"text": text, "label": "1"} for text in wrong]
    fitter = build_fitter(rows, scale="0:5:1")
    texts = [
        f"it {a} {b}" for a in ("soaks", "is heated", "goes") for b in ("", "soil", "evaporates")
    ]
    predicted = fitter.fit(fitter.labelled).predict(texts)["label"]
    assert set(predicted.label_indices) & {2, 3, 4}
    assert predicted.probabilities.shape == (len(texts), 6)
    assert (predicted.probabilities > 0).all()
    expected_marks = predicted.probabilities @ np.arange(6)
    assert (
        expected_marks[texts.index("it soaks soil")]
        < 2
        < 4
        < expected_marks[texts.index("it is heated evaporates")]
    )


@pytest.mark.parametrize("scale", ["0:5:0.5", "0,5"])
def test_a_declared_scale_with_one_observed_mark_keeps_that_mark_but_not_certainty(scale):
    fitter = build_fitter(
        [{"text": row["text"], "label": "5"} for row in read_example_rows("puddle")[:8]],
        scale=scale,
    )
    fitted = fitter.fit(fitter.labelled)
    assert fitted.predict_labels(["it evaporates"]) == [{"label": "5"}]
    assert 0.5 < fitted.predict(["it evaporates"])["label"].probabilities[0, -1] < 1


def test_distilled_rows_train_the_head_but_are_not_validation_rows():
    rows = read_example_rows("puddle")[:20]
    fitter = build_fitter(rows)
    texts = [f"{start} vaporised by solar warmth" for start in ("it is", "gets", "all", "quickly")]
    distilled = [Example(text, {"label": "2"}, None, DISTILLED) for text in texts]
    before, after = fitter.fit(fitter.labelled), fitter.fit([*fitter.labelled, *distilled])
    assert (
        before.predict_labels(["vaporised by warmth"])
        != after.predict_labels(["vaporised by warmth"])
        == [{"label": "2"}]
    )
    assert after.held_out["label"].sources.tolist() == list(range(len(rows)))
