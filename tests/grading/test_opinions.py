import json
from functools import partial

from augmentation.endpoints import mock_endpoint  # noqa: F401
from grading.classes import build_gas_answers, get_true_label, mark_rounds, start_project

from smallclass.augmentation.generation import client


def test_an_llm_sees_each_answer_once_and_no_name(mock_endpoint, tmp_path, monkeypatch):  # noqa: F811
    rows = [row | {"student": f"Quillon Vex{row['student']}"} for row in build_gas_answers(150)]
    rows[1]["text"] += f" says {rows[2]['student']}"
    answers = []

    def grade_answer(data):
        answers.append(data["answer"])
        return {
            "content": json.dumps({"label": get_true_label(data["answer"]), "probability": 0.9})
        }

    mock_endpoint.script = grade_answer
    project = start_project(tmp_path, rows, scale="0,1")
    for stage in ("audit", "finished"):
        # An empty response cache each time, so only the project can prevent a second call.
        monkeypatch.setattr(client, "get_cache_directory", partial(tmp_path.joinpath, stage))
        mark_rounds(project, until=stage, grader="llm", generator=mock_endpoint.spec)
    assert 0 < len(answers) == len(set(answers))
    assert "Quillon" not in str(mock_endpoint.requests)
