import pytest

from smallclass.classification.config import TrainJob
from smallclass.classification.training.train import read_job_dataset
from smallclass.classification.training.zero_shot import ZeroShotFitter

FACTS = [
    ("The ice melts.", "The ice is melting.", "The ice does not melt."),
    ("The bulb is lit.", "The bulb is on.", "The bulb is dark."),
    ("The rod gets longer.", "The rod lengthens.", "The rod shrinks."),
    ("The stone sinks.", "The stone goes under.", "The stone floats."),
    ("The plant dies.", "The plant is dying.", "The plant thrives."),
]
NEW_QUESTION = {"question": "magnet", "reference": "The magnet attracts the nail.", "label": ""}
ANSWERS = ["The nail is attracted by the magnet.", "The magnet does not attract the nail."]


def fit_new_question(source_count, labels, **options):
    rows = [
        {"question": reference, "reference": reference, "text": text, "label": label}
        for reference, *texts in FACTS[:source_count]
        for text, label in zip(texts, labels, strict=True)
    ]
    job = TrainJob(**options)
    dataset = read_job_dataset(job, [*rows, NEW_QUESTION | {"text": ANSWERS[0]}])
    fitter = ZeroShotFitter(job, dataset.questions, ["en"])
    return fitter.fit(*dataset.unlabelled_questions), dict(fitter.loaded.values())


@pytest.mark.parametrize(
    ("source_count", "labels", "options", "block_count"),
    [
        (5, ["good", "poor"], {}, 2),
        (1, ["yes", "no"], {}, 1),
        (1, ["2", "0"], {"scale": "0,1,2"}, 1),
    ],
)
def test_a_question_without_marks_gets_labels_from_its_reference(
    source_count, labels, options, block_count
):
    head_set, encoders = fit_new_question(source_count, labels, **options)
    head, predicted = head_set.heads["label"], head_set.predict_texts(ANSWERS, encoders)["label"]
    assert [head.labels[index] for index in predicted.label_indices] == labels
    assert len(head.weights) == block_count


def test_the_instant_preset_loads_no_entailment_model():
    assert fit_new_question(1, ["yes", "no"], preset="instant") == (None, {})
