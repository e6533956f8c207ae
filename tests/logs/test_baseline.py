import json

import numpy as np
import pytest
from rich.console import Console
from sklearn.ensemble import ExtraTreesRegressor

from benchmarks.coursework_logs import simulate_coursework
from smallclass import logs
from smallclass.examples.simulate import simulate
from smallclass.logs.config import EventColumns
from smallclass.logs.data.attempt import Attempt
from smallclass.logs.data.completion import CompletionRule
from smallclass.logs.data.events import read_log
from smallclass.logs.ensemble.fitting import fit_base_models
from smallclass.logs.ensemble.predictor import predict_base_models
from smallclass.tables import Table


def test_the_baseline_predicts_as_default_extra_trees_on_raw_counts():
    rng = np.random.default_rng(0)
    counts, scores = rng.lognormal(1, 2, (90, 4)).round(), rng.normal(size=60)
    features = np.log1p(counts[:, [0, 0, 1, 2, 3]], dtype=np.float32)
    kinds = np.array(["overall", *["count"] * 4])
    base_models = fit_base_models(features[:60], kinds, scores, seed=0, finished=True)
    expected = ExtraTreesRegressor(200, random_state=0).fit(counts[:60], scores).predict(counts)
    assert predict_base_models(base_models, features)[:, -2] == pytest.approx(expected)


def test_an_action_beyond_the_most_frequent_ones_is_counted(tmp_path):
    """Every attempt has 250 actions. One more, in a quarter of them, determines the score."""
    events = [
        {"attempt": attempt, "action": f"step{index}", "time": 5 * index}
        for attempt in range(24)
        for index in range(250 + (attempt % 4 == 0))
    ]
    scores = [{"attempt": attempt, "score": attempt % 4 == 0} for attempt in range(24)]
    model = logs.train(events, scores, tmp_path / "m", folds=2)
    assert model.report.count_baseline["r2"].value == pytest.approx(1)
    assert model.report.whole.metrics["r2"].value > 0.99


def test_short_whole_attempts_are_classified_as_finished():
    events_by_attempt, _ = simulate_coursework("dropout", 40, seed=0)
    table = Table.from_records([row for rows in events_by_attempt.values() for row in rows])
    attempts = read_log(table, EventColumns()).attempts
    rule = CompletionRule.from_attempts(attempts[::2], [])
    assert min(map(len, attempts)) < 20
    assert all(map(rule.is_finished, attempts))


def test_abandoned_attempts_are_predicted_as_finished_by_default(tmp_path):
    events, scores = simulate(40, problems=3)
    abandoned = {row["attempt"] for row in scores[:6]}
    events = [row for row in events if row["action"] != "submit" or row["attempt"] not in abandoned]
    scores = [row | {"score": 0 if row["attempt"] in abandoned else 100} for row in scores]
    model = logs.train(events, scores, tmp_path / "m", folds=2)
    assert "6 scored attempts have no such action" in model.report.remarks[-1]
    result = logs.predict(model, events)
    assert result.notes["abandoned"] == 6
    assert result.predictions == model.predict(events, finished=True)
    assert result.predictions[0].score_predicted < 5


def build_attempts(closed_count, open_count, open_end_time=20, closed_end_time=20):
    closed = [(closed_end_time - 9, "", "start"), (closed_end_time, "", "submit")]
    event_lists = [closed] * closed_count + [[(open_end_time, "", "start")]] * open_count
    return [Attempt.from_events("", events) for events in event_lists]


@pytest.mark.parametrize(
    ("attempts", "expected"),
    [
        pytest.param(build_attempts(25, 5), True, id="within chance"),
        pytest.param(build_attempts(820, 180), True, id="within twice the rate"),
        pytest.param(build_attempts(20, 10), False, id="quiz in progress"),
        pytest.param(build_attempts(0, 1), False, id="single attempt"),
        pytest.param(build_attempts(27, 3, 1.7e9, 1.7e9 + 600), True, id="idle"),
        pytest.param(build_attempts(27, 3, 1.7e9, 1.7e9 + 60), False, id="recently active"),
    ],
)
def test_the_log_determines_whether_an_attempt_is_abandoned(attempts, expected):
    rule = CompletionRule.from_attempts(build_attempts(90, 10), ["start", "submit"])
    assert rule.classify_attempts(attempts)[-1] == expected
    stored_without_rate = rule.model_dump(exclude={"abandonment_rate"})
    assert not CompletionRule.model_validate(stored_without_rate).classify_attempts(attempts)[-1]


def test_every_form_of_the_report_shows_the_baseline(score_model):
    report, directory = score_model.report, score_model.artifact.directory.parent
    baseline = json.loads((directory / "quiz.report.json").read_text())["count_baseline"]
    r2 = baseline["r2"]["value"]
    assert baseline["r2_gain"]["value"] == pytest.approx(report.whole.metrics["r2"].value - r2)
    page = (directory / "quiz.report.html").read_text()
    assert f"Trees on counts<td>80<td>{r2:.2f}" in page
    console = Console(record=True, width=100)
    console.print(report)
    assert f"(trees on counts) {r2:.2f}" in " ".join(console.export_text().split())
