"""A `smallclass grade` project, marked in Argilla."""

from grading.classes import build_gas_answers, get_true_label, record_marks, start_project
from smallclass_argilla.projects import pull_project, push_project
from smallclass_argilla.pushing import push
from support import read_example_rows, run_cli

import smallclass
from smallclass.grading.export.summary import count_sources
from smallclass.grading.loop.predictor import ModelPredictor


def test_reviewers_finish_a_project_and_a_later_correction_stands(reviewers, tmp_path):
    project = start_project(tmp_path, build_gas_answers(240), scale="0,1")
    arguments = ["--project", project.directory, "--dataset", reviewers.name]
    run_cli("review", "push", *arguments)
    assert "wait for a reviewer" in run_cli("review", "pull", *arguments).stdout
    while records := [record for record in reviewers.list_records() if not record["responses"]]:
        for record in records:
            assert record["suggestions"] == []
            reviewers.respond(record, label=get_true_label(record["fields"]["text"]))
        assert pull_project(project, reviewers.name).stored_count == len(records)
        push_project(project, ModelPredictor(), reviewers.name)
    state = project.load_state()
    assert state.is_finished
    assert count_sources(state)["model"] > 0
    record_marks(project, {"carbon dioxide": "0"})
    assert pull_project(project, reviewers.name).stored_count == 0


def test_a_declared_scale_needs_one_dataset(reviewers, tmp_path):
    rows = read_example_rows("puddle", 30)
    rows += [row | {"question": "other"} for row in rows if row["label"] != "1"]
    model = smallclass.train(rows, tmp_path / "m", preset="instant", scale="0:3:1")
    push(model, rows, reviewers.name, send_all=True)
    assert list(reviewers.list_datasets()) == [reviewers.name]
