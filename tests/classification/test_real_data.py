import pytest
from support import needs_data

import smallclass
from benchmarks import end_to_end
from benchmarks.suites import build_suite

pytestmark = needs_data


@pytest.mark.parametrize(("name", "min_score"), [("asap-100", 0.62), ("beetle-50", 0.66)])
def test_default_training_reaches_its_accuracy_over_both_protocols(tmp_path, name, min_score):
    scores = end_to_end.measure_suite(name, tmp_path)
    assert scores["http"] == scores["grpc"] >= min_score


def test_released_marks_keep_the_promise_over_repeated_draws(tmp_path):
    released = agreeing_count = answers = 0
    for draw in (1, 2, 3):
        data = build_suite("asap-50", draw)
        model = smallclass.train(data.train, tmp_path / "m", agreement=0.8)
        release = smallclass.evaluate(model, data.test).release
        answers += release.count
        released += release.released
        agreeing_count += release.released * (release.agreement.value or 0)
    assert released > 0.1 * answers
    assert agreeing_count >= 0.8 * released
