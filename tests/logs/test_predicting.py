import random
import subprocess
import sys

import grpc
import httpx
import pytest
from google.protobuf.json_format import ParseDict
from support import ROOT, run_cli

import smallclass
from smallclass import logs
from smallclass.errors import SmallclassError
from smallclass.examples import SIMULATED_EVENTS, SIMULATED_SCORES
from smallclass.serving.launch import run_server
from smallclass.tables import Table, read_table, write_table
from smallclass.v1 import logs_pb2, logs_pb2_grpc


def get_first_attempt(events):
    return [event for event in events if event["attempt"] == events[0]["attempt"]]


def get_intervals(predictions):
    return {p.attempt: (p.score_predicted, p.score_low, p.score_high) for p in predictions}


def test_a_prediction_depends_on_neither_row_order_nor_other_attempts(score_model, new_events):
    together = get_intervals(score_model.predict(new_events))
    alone = get_intervals(
        logs.load(score_model.artifact.directory).predict(get_first_attempt(new_events))
    )
    assert alone.items() < together.items()
    random.Random(0).shuffle(new_events)
    assert get_intervals(score_model.predict(new_events)) == together
    assert len(set(together.values())) == 5


def test_an_attempt_is_unfinished_until_its_closing_action_unless_overridden(
    score_model, new_events
):
    events = get_first_attempt(new_events)
    assert score_model.content.completion.closing_actions == ["submit"]
    assert [score_model.predict(rows)[0].finished for rows in (events[:-1], events)] == [
        False,
        True,
    ]
    (forced,) = score_model.predict(events, finished=False)
    assert not forced.finished
    assert get_intervals([forced]) != get_intervals(score_model.predict(events))


def test_edge_case_attempts_get_a_score_in_range_and_are_counted(score_model, new_events):
    normal_rows = [
        row | {"time": 9 * index} for index, row in enumerate(get_first_attempt(new_events))
    ]
    edge_cases = {
        "single_event": normal_rows[:1],
        "no_events": [normal_rows[0] | {"time": ""}],
        "out_of_order": [*normal_rows[:9], normal_rows[9] | {"time": -5}, *normal_rows[10:]],
        "breaks": [*normal_rows[:-1], normal_rows[-1] | {"time": 90_000}],
        "unknown_actions": [
            *normal_rows[:5],
            normal_rows[5] | {"action": "dance"},
            *normal_rows[6:],
        ],
        "mostly_unknown": [row | {"action": f"new {row['action']}"} for row in normal_rows],
        "no_problems": [row | {"problem": ""} for row in normal_rows],
        "no_gaps": [row | {"time": 0} for row in normal_rows],
        "too_long": [
            normal_rows[index % len(normal_rows)] | {"time": index} for index in range(10_000)
        ],
    }
    result = logs.predict(
        score_model, [r | {"attempt": k} for k, rows in edge_cases.items() for r in rows]
    )
    assert {p.attempt: p.notes for p in result.predictions} == {kind: [kind] for kind in edge_cases}
    assert result.notes == dict.fromkeys(edge_cases, 1) | {"incomplete_event": 1, "unfinished": 3}
    report, intervals = score_model.report, get_intervals(result.predictions)
    for score, low, high in intervals.values():
        assert report.lowest <= low <= score <= high <= report.highest
    for kind in ("no_events", "mostly_unknown", "no_problems", "too_long"):
        assert intervals[kind][1:] == (report.lowest, report.highest)
    assert 40 < intervals["single_event"][0] < 70


def test_the_commands_train_and_predict_with_other_column_names(new_events, tmp_path):
    def rename_columns(table):
        names = {"attempt": "Sitting", "time": "When"}
        return Table("", [names.get(c, c) for c in table.columns], table.rows, table.numbers)

    write_table(rename_columns(read_table(SIMULATED_EVENTS)), tmp_path / "events.tsv")
    write_table(
        rename_columns(read_table(SIMULATED_SCORES).take(range(30))), tmp_path / "scores.xlsx"
    )
    write_table(rename_columns(read_table(new_events)), tmp_path / "new.csv")
    options = ["--attempt", "sitting", "--time", "when", "--folds", 2, "--pass-mark", 50]
    result = run_cli(
        "logs", "train", "events.tsv", "scores.xlsx", "--out", "m", *options, cwd=tmp_path
    )
    assert "AUC" in result.stdout
    assert "Attempts with no score, left out: 50" in result.stdout
    result = run_cli(
        "logs", "predict", "m", "new.csv", "--out", "p.csv", "--unfinished", cwd=tmp_path
    )
    assert "Attempts read as unfinished: 5" in result.stdout
    table = read_table(tmp_path / "p.csv")
    assert table.columns[:4] == ["attempt", "score_predicted", "score_low", "score_high"]
    expected = get_intervals(logs.load(tmp_path / "m").predict(new_events, finished=False))
    assert {row[0]: tuple(map(float, row[1:4])) for row in table.rows} == expected


def test_errors_name_their_cause_and_the_log_is_not_overwritten(score_model, new_events, tmp_path):
    write_table(read_table(new_events), log := tmp_path / "new.csv")
    result = run_cli("logs", "predict", score_model.artifact.directory, log, "--out", log, code=2)
    assert "is an input" in result.stderr
    assert read_table(log).to_records() == new_events
    with pytest.raises(SmallclassError, match="--action"):
        score_model.predict(log, action="verb")
    with pytest.raises(SmallclassError, match="for 'logs', not for 'classify'"):
        smallclass.load(score_model.artifact.directory)


@pytest.fixture(scope="module")
def score_service(score_model):
    settings = {
        "SMALLCLASS_MODELS": str(score_model.artifact.directory),
        "SMALLCLASS_MAX_ANSWERS": "5",
    }
    with run_server(
        ["bentoml", "serve", "services.logs:score_predictor"], settings, ROOT
    ) as service:
        yield service


def post_http(service, body):
    return httpx.post(f"{service.url}/predict_score", json=body, trust_env=False, timeout=60)


def call_grpc(service, body):
    with grpc.insecure_channel(service.grpc_address) as channel:
        stub = logs_pb2_grpc.ScorePredictorStub(channel)
        return stub.PredictScore(logs_pb2.PredictScoreRequest(**body), timeout=60)


@pytest.mark.parametrize("options", [{}, {"finished": False}])
def test_http_grpc_and_python_give_the_same_predictions(
    score_service, score_model, new_events, options
):
    body = {"events": new_events[:-3], **options}
    results = [
        prediction.model_dump() for prediction in score_model.predict(new_events[:-3], **options)
    ]
    reply = post_http(score_service, body).json()
    assert reply == {"model": "quiz", "version": score_model.version, "results": results}
    assert call_grpc(score_service, body) == ParseDict(reply, logs_pb2.PredictScoreResponse())


EVENT = {"attempt": "Wilhelmina", "action": "start", "time": "0"}


def test_ids_and_seconds_may_be_json_numbers(score_service):
    reply = post_http(
        score_service, {"events": [EVENT | {"attempt": 7, "time": 1.5, "problem": None}]}
    )
    assert reply.json()["results"][0]["attempt"] == "7"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"events": []}, 400, "events"),
        ({"events": [EVENT | {"action": " "}]}, 400, "events.0.action"),
        ({"events": [EVENT, EVENT | {"time": "soon"}]}, 400, "row 2: the time 'soon'"),
        ({"events": [EVENT], "model": "other"}, 404, "quiz"),
        ({"events": [EVENT | {"attempt": id} for id in "abcdef"]}, 413, "6 attempts"),
    ],
)
def test_a_bad_request_gets_its_cause_and_stays_out_of_the_log(score_service, body, status, cause):
    reply = post_http(score_service, body)
    assert reply.status_code == status
    assert cause in reply.json()["error"]
    with pytest.raises(grpc.RpcError, match=cause):
        call_grpc(score_service, body)
    assert "Wilhelmina" not in score_service.log.read_text()


def test_predicting_imports_no_scipy(score_model, new_events, tmp_path):
    write_table(read_table(new_events), log := tmp_path / "new.csv")
    code = "import sys; sys.modules['scipy'] = None; from smallclass.cli.main import main; main()"
    arguments = [
        "logs",
        "predict",
        score_model.artifact.directory,
        log,
        "--out",
        tmp_path / "p.csv",
    ]
    command = [sys.executable, "-c", code, *arguments, "--unfinished"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
