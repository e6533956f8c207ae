import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import count_report_notes, read_example_rows, run_cli
from tables import exports

import smallclass
from smallclass.classification.review.active_learning import select_rows
from smallclass.classification.review.config import NextOptions
from smallclass.classification.review.sampling import draw_spread_sample, select_informative_rows
from smallclass.errors import SmallclassError
from smallclass.tables import Table, read_table, write_table

ROWS = read_example_rows("puddle")
UNLABELLED = [{"question": row["question"], "text": row["text"]} for row in ROWS]


def build_cluster_kernel(*sizes):
    noise = np.random.default_rng(0).normal(0, 0.02, (sum(sizes), len(sizes)))
    points = np.repeat(np.eye(len(sizes)), sizes, axis=0) + noise
    return points @ points.T


@given(st.integers(0, 30), st.integers(0, 35), st.integers(0, 99))
def test_a_spread_sample_has_the_requested_size(size, count, seed):
    rows = draw_spread_sample(np.zeros((size, size)), count, np.random.default_rng(seed))
    assert len(set(rows)) == len(rows) == min(size, count)


def test_inclusion_probabilities_are_equal_and_every_cluster_is_represented():
    kernel, rng = build_cluster_kernel(12, 6, 3), np.random.default_rng(0)
    samples = np.array([draw_spread_sample(kernel, 7, rng) for _ in range(1500)])
    assert np.bincount(samples.ravel()) / len(samples) == pytest.approx(1 / 3, abs=0.045)
    assert ((samples >= 18).sum(axis=1) == 1).mean() > 0.9  # by plain chance, 0.48


def test_informative_rows_come_from_the_unlabelled_clusters():
    rows = select_informative_rows(build_cluster_kernel(8, 8, 8), [0, 1], 2)
    assert sorted(row // 8 for row in rows) == [1, 2]


def test_a_spreadsheet_goes_from_no_labels_to_a_model_without_argilla(tmp_path):
    answers, sheet = tmp_path / "answers.csv", tmp_path / "next.xlsx"
    write_table(Table.from_records(row | {"pupil": "p"} for row in UNLABELLED), answers)
    script = "import sys; sys.modules['argilla'] = None; import smallclass.__main__"
    command = [sys.executable, "-c", script, "review"]
    subprocess.run([*command, "next", answers, "--out", sheet, "--count", "24"], check=True)
    rows = read_table(sheet).to_records()
    assert {(row["label"], row["picked"], row["pupil"]) for row in rows} == {("", "spread", "p")}
    true_labels = {row["text"]: row["label"] for row in ROWS}
    write_table(
        Table.from_records(row | {"label": true_labels[row["text"]]} for row in rows), sheet
    )
    (tmp_path / f".{sheet.name}.sha256").unlink()  # As if a person had saved it.
    report = smallclass.train(sheet, tmp_path / "m").report
    assert report.questions[0].criteria[0].figures.count == 24
    assert (
        "will not be overwritten"
        in run_cli("review", "next", answers, "--out", sheet, code=2).stderr
    )
    pull = [*command, "pull", "--dataset", "d", "--out", tmp_path / "r.csv"]
    refused = subprocess.run(pull, capture_output=True, text=True)
    assert (refused.returncode, "pip install '.[review]'" in refused.stderr) == (2, True)


def test_past_the_fair_sample_answers_are_chosen_and_never_scored(tmp_path):
    options = NextOptions(count=10, fair=24)
    sheet = select_rows([ROWS[:20], UNLABELLED + UNLABELLED], options).build_sheet()
    assert sheet.get_column("picked") == ["spread"] * 4 + ["chosen"] * 6
    assert len(set(sheet.get_column("text")) - {row["text"] for row in ROWS[:20]}) == 10
    assert sheet == select_rows([ROWS[:20], UNLABELLED + UNLABELLED], options).build_sheet()
    labelled = [*ROWS[:20], *(row | {"label": "1"} for row in sheet.to_records())]
    assert count_report_notes(smallclass.train(labelled, tmp_path / "m").report)["picked"] == 6


def test_answers_marked_for_being_doubtful_stay_in_the_fair_draw():
    doubtful = [row | {"picked": "doubtful"} for row in ROWS[:15]]
    sheet = select_rows([doubtful, UNLABELLED[:30]], NextOptions(count=10)).build_sheet()
    assert set(sheet.get_column("picked")) == {"spread"}
    assert 0 < sheet.get_column("label").count("") < 10


def test_a_file_with_nothing_left_to_mark_says_so():
    with pytest.raises(SmallclassError, match="no unmarked answers"):
        select_rows([ROWS], NextOptions())


def test_a_dash_among_scores_is_no_mark():
    sheet = select_rows([[*ROWS[:6], ROWS[6] | {"label": "-"}]], NextOptions(fair=0)).build_sheet()
    assert sheet.get_column("text") == [ROWS[6]["text"]]


def test_a_sheet_made_from_a_moodle_export_comes_back_with_its_questions(tmp_path):
    export, sheet = tmp_path / "responses.csv", tmp_path / "next.csv"
    exports.save_csv(export, exports.build_moodle_responses(exports.build_students(12)))
    first = select_rows([export], NextOptions(count=4)).build_sheet()
    write_table(Table.from_records(row | {"label": "1"} for row in first.to_records()), sheet)
    second = select_rows([export, sheet], NextOptions(count=20)).build_sheet()
    assert set(second.get_column("question")) == {"Question 1", "Question 2"}
    assert len(second) == 16
    assert set(second.get_column("text")).isdisjoint(first.get_column("text"))


def test_a_declared_scale_gives_every_question_the_same_labels():
    rows = [
        *UNLABELLED[:3],
        *(row | {"question": "other"} for row in ROWS[3:5]),
        UNLABELLED[5] | {"question": "other"},
    ]
    items = select_rows([rows], NextOptions(scale="0:3:1")).build_items()
    assert {item.labels["label"] for item in items} == {("0", "1", "2", "3")}
