import pytest

from smallclass.classification.config import TrainJob
from smallclass.classification.modeling.presets import ENGLISH, MULTILINGUAL, choose_frozen_encoders
from smallclass.classification.training.train import read_job_dataset

(MINILM,) = ENGLISH["fast"]


@pytest.mark.parametrize(
    ("word_count", "language", "options", "expected"),
    [
        (5, "en", {}, [f"{MINILM}@3"]),
        (60, "en", {}, [MINILM]),
        (5, "en", {"encoder": [MINILM]}, [MINILM]),
        (5, "de", {}, MULTILINGUAL["fast"]),
        (5, "de", {"preset": "instant"}, []),
    ],
)
def test_fast_uses_three_layers_only_for_short_english_answers(
    word_count, language, options, expected
):
    job, rows = TrainJob(**options), [{"text": "word " * word_count, "label": "1"}]
    (question,) = read_job_dataset(job, rows).questions
    assert choose_frozen_encoders(job, question, [language]) == expected
