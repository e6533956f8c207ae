import json
import random
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pytest
from markupsafe import escape
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score
from support import needs_data

from benchmarks import quiz_logs
from smallclass import logs
from smallclass.errors import SmallclassError
from smallclass.evaluation.conformal import Margins
from smallclass.evaluation.regression import compute_regression_metrics
from smallclass.examples import SIMULATED_EVENTS, SIMULATED_SCORES
from smallclass.examples.simulate import simulate
from smallclass.logs.data.attempt import Attempt
from smallclass.logs.data.vocabulary import Vocabulary
from smallclass.logs.ensemble.forest import predict_forest, serialize_forest
from smallclass.logs.report.feature_importance import find_important_features
from smallclass.store import save_model
from smallclass.tables import Table, read_table


def group_by_attempt(events):
    grouped = defaultdict(list)
    for event in events:
        grouped[event["attempt"]].append(event)
    return grouped


def test_long_graded_logs_are_predicted_and_covered_whole_and_half_seen(tmp_path):
    events, scores = simulate(450, problems=40, seed=3)
    metrics = quiz_logs.evaluate_default(
        group_by_attempt(events), scores[:200], scores[200:], tmp_path
    )
    assert metrics["R2"] > max(0.4, metrics["baseline R2"] + 0.1)
    assert metrics["R2"] > metrics["half seen: R2"] > 0.2
    assert metrics["reported R2"] == pytest.approx(metrics["R2"], abs=0.15)
    assert 0.85 < metrics["coverage"] < 0.96
    assert 0.85 < metrics["half seen: coverage"] < 0.96


@needs_data
def test_real_pass_or_fail_logs_are_predicted_and_covered(tmp_path):
    events, scores = quiz_logs.load_suite("pisa-development", 0)
    metrics = quiz_logs.evaluate_default(events, scores[:250], scores[-1000:], tmp_path)
    assert metrics["R2"] > 0.38
    assert 0.85 < metrics["coverage"] < 0.95


def test_a_students_attempts_do_not_leak_across_folds(tmp_path):
    events, scores = simulate(30, problems=5)
    rng = random.Random(0)
    scores = [row | {"score": rng.random()} for row in scores]
    tables = [
        [row | {"attempt": f"{row['attempt']}-{copy}"} for copy in range(3) for row in rows]
        for rows in (events, scores)
    ]
    report = logs.train(*tables, tmp_path / "m", folds=3).report
    assert (report.attempts, report.students) == (90, 30)
    assert report.whole.metrics["r2"].value < 0.2
    assert not report.is_useful
    assert not report.behaviours
    ungrouped_scores = [row | {"student": ""} for row in tables[1]]
    leaky = logs.train(tables[0], ungrouped_scores, tmp_path / "m", folds=3).report
    assert leaky.whole.metrics["r2"].value > 0.5


@pytest.fixture(scope="module")
def hint_model(tmp_path_factory):
    """Whoever takes hints fails. Ids are names and addresses, and no action ends an attempt."""
    rng = random.Random(1)
    events, scores = [], []
    for index in range(40):
        name = f"Wilhelmina Zq{'abcdefgh'[index % 8]}{'xyzuv'[index // 8]}"
        hints = ["<b>hint</b>"] * 3 * (index % 2)
        actions = [
            "message to Wilhelmina Zqax",
            "mail tutor@school.example",
            f"hello {index}-private",
        ]
        actions += [*hints, *["<b>answer</b>"] * (12 - len(hints))]
        rng.shuffle(actions)
        events += [{"attempt": name, "action": a, "time": 4 * t} for t, a in enumerate(actions)]
        student = f"wz{index}@school.example"
        scores.append({"attempt": name, "student": student, "score": "fail" if hints else "pass"})
    return logs.train(events, scores, tmp_path_factory.mktemp("hinted") / "m"), events


def test_no_name_or_address_reaches_the_model_or_the_report(hint_model):
    files = [file for file in hint_model[0].artifact.directory.parent.rglob("*") if file.is_file()]
    assert {file.suffix for file in files} >= {".html", ".json", ".safetensors"}
    written = b" ".join(file.read_bytes() for file in files).lower()
    assert not [word for word in (b"wilhelmina", b"school.ex", b"-private") if word in written]


def test_the_report_names_the_behaviour_that_decides_and_shows_it_as_text(hint_model):
    report = hint_model[0].report
    assert report.whole.metrics["auc"].value == 1
    assert report.baseline == {"r2": 0, "mae": 0.5, "auc": 0.5}
    first = report.behaviours[0]
    assert first.explained > 0.9
    assert {first.below.value, first.above.value} == {0, 1}
    page = (hint_model[0].artifact.directory.parent / "m.report.html").read_text()
    assert "<b>" in first.name
    assert escape(first.name) in page
    assert page.count("<svg") == 3


def test_without_a_closing_action_an_attempts_length_says_whether_it_is_finished(hint_model):
    model, events = hint_model
    assert not model.content.completion.closing_actions
    assert [model.predict(events[:count])[0].finished for count in (7, 15)] == [False, True]


def test_accuracy_grows_with_the_share_of_the_attempt_seen(score_model):
    get_curve = score_model.report.get_curve("r2")
    assert [round(seen) for seen, _ in get_curve] == [10, 30, 50, 70, 90, 100]
    assert get_curve[0][1] + 0.1 < get_curve[-1][1]
    report = json.loads((score_model.artifact.directory.parent / "quiz.report.json").read_text())
    assert report["whole"]["metrics"]["r2"]["value"] == get_curve[-1][1]


def test_the_bundled_log_is_simulated_and_the_order_of_its_rows_changes_nothing(
    score_model, tmp_path
):
    tables = simulate(80, problems=10, signal=2.5)
    assert tables == tuple(read_table(f).to_records() for f in (SIMULATED_EVENTS, SIMULATED_SCORES))
    for rows in tables:
        random.Random(0).shuffle(rows)
    retrained = logs.train(*tables, tmp_path / "m")
    assert retrained.artifact.manifest.files == score_model.artifact.manifest.files
    assert retrained.content == score_model.content
    assert retrained.report.notes["out_of_order"] == 80


def test_the_default_trains_without_torch_and_predicts_without_scikit_learn(tmp_path):
    def run_without(unused, call):
        block = f"import sys, smallclass; {call}; assert {unused!r} not in sys.modules"
        subprocess.run([sys.executable, "-c", block, SIMULATED_EVENTS], cwd=tmp_path, check=True)

    (tmp_path / "s.csv").write_text("\n".join(SIMULATED_SCORES.read_text().splitlines()[:21]))
    run_without("torch", "smallclass.logs.train(sys.argv[1], 's.csv', 'm', folds=2)")
    run_without("sklearn", "smallclass.logs.predict('m', sys.argv[1], 'p.csv')")
    assert len(read_table(tmp_path / "p.csv")) == 80


def test_an_option_of_the_transformer_is_refused_without_it(tmp_path):
    with pytest.raises(SmallclassError, match="epochs only applies with --method transformer"):
        logs.train(SIMULATED_EVENTS, SIMULATED_SCORES, tmp_path / "m", epochs=2)


def test_a_model_of_another_task_is_refused_before_the_tables_are_read(tmp_path):
    save_model(tmp_path / "m", task="classify", job={}, content={}, tensors={})
    with pytest.raises(SmallclassError, match="classify"):
        logs.train(tmp_path / "missing.csv", tmp_path / "missing.csv", tmp_path / "m")


def test_trees_stored_as_tensors_predict_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    rows, scores = rng.normal(size=(200, 6)).astype(np.float32), rng.normal(3, size=100)
    columns = np.array([1, 3, 4])
    extra = ExtraTreesRegressor(7, random_state=0).fit(rows[:100, columns], scores)
    boosted = GradientBoostingRegressor(n_estimators=9).fit(rows[:100, columns], scores)
    for peer, tensors in (
        (extra, serialize_forest(extra.estimators_, columns, 1 / 7, 0)),
        (boosted, serialize_forest(boosted.estimators_[:, 0], columns, 0.1, scores.mean())),
    ):
        assert predict_forest(tensors, rows) == pytest.approx(peer.predict(rows[:, columns]))


def test_metrics_are_those_of_scikit_learn():
    true_scores, prediction = np.random.default_rng(0).integers(5, size=(2, 60)).astype(float)
    expected = {
        "r2": r2_score(true_scores, prediction),
        "mae": mean_absolute_error(true_scores, prediction),
        "auc": roc_auc_score(true_scores >= 3, prediction),
    }
    assert compute_regression_metrics(true_scores, prediction, 3) == pytest.approx(expected)


def test_margins_cover_nine_in_ten_of_small_samples_and_of_each_size():
    rng = np.random.default_rng(0)
    # A margin for uniform errors is its own coverage.
    small = [Margins.fit(rng.random(25), np.zeros(25), np.arange(25)) for _ in range(300)]
    assert 0.9 <= np.mean([margins.margins for margins in small]) <= 0.93
    sizes = rng.choice([1.0, 10.0], 2000)
    margins = Margins.fit(rng.random(2000) / sizes, sizes, np.arange(2000))
    assert margins.get_margins(np.array([1, 10])) == pytest.approx([0.9, 0.09], rel=0.05)


def test_identical_attempts_give_a_model_reported_as_not_useful(tmp_path):
    events = [{"attempt": index, "action": "open", "time": 0} for index in range(20)]
    scores = [{"attempt": index, "score": index == 0} for index in range(20)]
    model = logs.train(events, scores, tmp_path / "m")
    assert not model.report.is_useful
    assert model.predict(events)[0].score_predicted == pytest.approx(0.05, abs=0.02)
    assert model.predict(Table("", ["attempt", "action", "time"], [], [])) == []


def test_a_behaviour_is_split_at_a_number_of_seconds():
    rng, scores = np.random.default_rng(0), np.arange(40.0) % 2
    attempts = []
    for score in scores:
        times = np.cumsum([0, rng.uniform(1, 900), 20 + 40 * score, rng.uniform(1, 900)])
        attempts.append(Attempt.from_events("", list(zip(times, [""] * 4, "abcd", strict=True))))
    vocabulary = Vocabulary.from_attempts(attempts, range(40), [])
    first = find_important_features(attempts, vocabulary, scores, scores)[0]
    assert first.name in ("Usual seconds after “b”", "Usual seconds before “c”")
    assert first.cut == 20
