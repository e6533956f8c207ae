import json
import os
import subprocess
from pathlib import Path

import pytest
from support import count_report_notes, read_example_rows, require_program

import smallclass

MARKUP = "<script>document.title='run'</script><img src=x> a<b but c>d"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    rows = read_example_rows("puddle", 60)
    for index, row in enumerate(rows):
        row |= {
            "question": MARKUP,
            "second": row["label"] if index % 5 else "1",
            "set": "AB"[index % 2],
        }
    mislabelled = {
        "text": f"The sun heats the water and it evaporates into a gas {MARKUP}",
        "label": "0",
    }
    rows.append(rows[0] | mislabelled)
    out = tmp_path_factory.mktemp("report") / "m"
    return smallclass.train(rows, out, second_label="second", subgroup="set", label_kind="scale")


def test_a_label_error_is_listed_first(trained):
    suspect = trained.report.questions[0].criteria[0].suspects[0]
    assert (suspect.row, suspect.human_label) == (61, "0")
    assert '"given":"0"' in Path(trained.report.page).with_suffix(".json").read_text("utf-8")


def test_a_model_far_behind_the_second_marker_is_not_called_good(tmp_path):
    rows = [row | {"second": row["label"]} for row in read_example_rows("dark plant")]
    single, double = (
        smallclass.train(rows, tmp_path / "m", agreement=0.8, second_label=column).report
        for column in ([], ["second"])
    )
    assert (single.questions[0].verdict, double.questions[0].verdict) == ("good", "fair")


def test_the_first_screen_counts_the_verdicts_of_many_questions(model, tmp_path):
    report = model.report.model_copy(update={"questions": model.report.questions[:1] * 11})
    report.write(tmp_path / "many.html")
    assert ">Yes: 11<" in (tmp_path / "many.html").read_text("utf-8")


def test_the_json_has_every_figure_with_an_interval_or_a_reason(trained, model):
    for report in (trained.report, model.report):
        saved = json.loads(Path(report.page).with_suffix(".json").read_text("utf-8"))
        figures = saved["questions"][0]["criteria"][0]["figures"]
        assert len(figures["metrics"]) == 9
        for figure in figures["metrics"].values():
            assert figure["why_not"] or figure["low"] <= figure["value"] <= figure["high"]
        assert figures["baseline"]["kappa"] == 0
    assert figures["metrics"]["qwk"]["why_not"] == "the labels are not numbers"


def test_a_second_marker_and_subgroups_are_reported(trained):
    criterion = trained.report.questions[0].criteria[0]
    second = criterion.figures.second_marker
    gap = criterion.figures.metrics["qwk"].value - second.human["qwk"].value
    assert second.degradation["qwk"].value == pytest.approx(gap)
    assert second.prmse.low < second.prmse.value < second.prmse.high
    assert [(group.name, group.count) for group in criterion.figures.subgroups] == [
        ("A", 31),
        ("B", 30),
    ]
    assert [size for size, _ in criterion.learning_curve] == [15, 30, 54]


def test_in_a_browser_students_markup_stays_text(trained, tmp_path):
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        require_program("chromium"),
        *flags,
        "--dump-dom",
        Path(trained.report.page).as_uri(),
    ]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert "<title>How far to trust m</title>" in page
    assert "a&lt;b but c&gt;d" in page
    assert not any(tag in page for tag in ("<script", "<img", "https:"))
    assert page.count("<svg") == 3


def test_the_report_states_what_each_agreement_level_releases(model):
    levels = {level.agreement_asked: level.released for level in model.report.levels}
    assert levels[0.9] == pytest.approx(1 - model.report.review_share.value)
    assert levels[0.7] > levels[0.95]
    assert "another agreement level" in Path(model.report.page).read_text("utf-8")


@pytest.mark.parametrize("agreement", [0.6, 1])
def test_the_verdict_matches_the_released_proportion(tmp_path, agreement):
    rows = read_example_rows("dark plant") + read_example_rows("puddle", 14)
    report = smallclass.train(rows, tmp_path / "m", preset="instant", agreement=agreement).report
    for question in report.questions:
        contradictions = ("poor", "unknown") if question.review_share < 1 else ("good", "selective")
        assert question.verdict not in contradictions


def test_an_update_reports_the_retained_questions(tmp_path):
    out, rows = tmp_path / "m", read_example_rows("dark plant", 40)
    first = smallclass.train(rows + read_example_rows("puddle", 30), out, preset="instant").report
    second = smallclass.train(rows, out, preset="instant", update=True).report
    assert (second.answers, second.questions[1]) == (70, first.questions[1])
    Path(second.page).with_suffix(".json").unlink()
    third = smallclass.train(rows, out, preset="instant", update=True).report
    figures = [report.questions[1].criteria[0].figures for report in (first, third)]
    assert figures[0].confusion == figures[1].confusion


def test_an_audit_ignores_training_texts_and_respects_the_tolerance(tmp_path):
    rows = read_example_rows("puddle", 40)
    audit = {"picked": "audit", "label": "2"}
    audited = [
        rows[0] | audit | {"label_suggested": "2"},
        rows[0] | audit | {"text": "It boils off", "label_suggested": "1"},
        rows[0] | audit | {"text": "It turns to vapour", "label_suggested": "0"},
    ]
    options = {"preset": "instant", "scale": "0:2:1", "tolerance": 1}
    assert smallclass.train(rows + audited, tmp_path / "m", **options).report.audit.value == 0.5


def test_an_empty_second_label_column_is_noted(tmp_path):
    rows = [row | {"second": ""} for row in read_example_rows("puddle", 20)]
    report = smallclass.train(rows, tmp_path / "m", preset="instant", second_label="second").report
    assert count_report_notes(report)["no_second_marks"] == 1
