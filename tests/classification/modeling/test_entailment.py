import numpy as np
import pytest

import smallclass
from smallclass.classification.config import TrainJob
from smallclass.classification.modeling.entailment import EntailmentExtractor
from smallclass.classification.modeling.presets import choose_entailment
from smallclass.classification.training.train import read_job_dataset
from smallclass.hub import NLI_MODEL, get_pair_encoder

HOT, DRY = "The soup is hot.", "The towel is dry."
ROWS = [
    {"text": f"{soup} and {towel}", "hot": hot, "dry": dry}
    for soup, hot in [
        ("the soup is boiling", "yes"),
        ("the soup is steaming", "yes"),
        ("the soup is cold", "no"),
        ("the soup is frozen", "no"),
    ]
    for towel, dry in [("the towel has dried", "yes"), ("the towel is wet", "no")]
]


def test_the_most_entailed_reference_is_used():
    encoders = {"nli": get_pair_encoder(NLI_MODEL)}
    texts = ["The soup is boiling.", "The towel has dried."]
    encodings = EntailmentExtractor("nli", (HOT, DRY)).encode(texts, encoders)
    for text, reference, encoding in zip(texts, (HOT, DRY), encodings, strict=True):
        assert np.array_equal(
            encoding, EntailmentExtractor("nli", (reference,)).encode([text], encoders)[0]
        )


def test_each_criterion_is_judged_against_its_own_statement(tmp_path):
    model = smallclass.train(
        ROWS,
        tmp_path / "model",
        label=["hot", "dry"],
        preset="instant",
        entailment=NLI_MODEL,
        augment="none",
        questions={"": {"statements": {"hot": HOT, "dry": DRY}}},
    )
    texts = ["the broth burns my tongue, the towel is soaked", "chilly soup, bone-dry towel"]
    results = model.classify(texts)
    labels = [[mark.label for mark in result.criteria.values()] for result in results]
    assert labels == [["yes", "no"], ["no", "yes"]]
    assert results == [model.classify(text)[0] for text in texts]
    assert not any("dry" in block for block in model.content.questions[0].criteria["hot"].blocks)


@pytest.mark.parametrize(
    ("options", "reference", "expected"),
    [
        ({"preset": "best"}, HOT, NLI_MODEL),
        ({"preset": "best"}, "", None),
        ({"preset": "best", "entailment": "none"}, HOT, None),
        ({}, HOT, None),
    ],
)
def test_only_best_with_a_reference_uses_entailment_by_default(options, reference, expected):
    job = TrainJob(label=["hot"], **options)
    (question,) = read_job_dataset(job, [row | {"reference": reference} for row in ROWS]).questions
    settings = choose_entailment(job, question, ["en"])
    assert (settings and settings.model_name) == expected


def test_a_statement_for_an_unknown_criterion_is_refused(tmp_path):
    questions = {"": {"statements": {"warm": HOT}}}
    with pytest.raises(smallclass.SmallclassError, match="warm"):
        smallclass.train(
            ROWS, tmp_path / "model", label="hot", preset="instant", questions=questions
        )
