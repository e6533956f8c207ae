"""The grader in the service. The endpoint is a mock, so that it can stall and fail."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from augmentation.endpoints import MockEndpoint
from serving.scrape import create_client, read_metric
from support import read_example_rows, wait_until

import smallclass
from smallclass.serving.launch import run_server

ROWS = read_example_rows("puddle") + read_example_rows("dark plant")
TRUE_LABELS = {row["text"]: row["label"] for row in ROWS}


def grade_correctly(data):
    label = TRUE_LABELS.get(data["answer"], "0")
    return {"fields": {"label": label, "probability": "0.95", "reason": "A reason."}}


@pytest.fixture(scope="module")
def graded_service(tmp_path_factory):
    directory = tmp_path_factory.mktemp("grader")
    with MockEndpoint() as endpoint, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=endpoint.serve_forever, args=(0.01,), daemon=True).start()
        patch.setenv("OPENAI_BASE_URL", endpoint.spec["url"])
        patch.setenv("SMALLCLASS_CACHE", str(directory / "cache"))
        endpoint.script = grade_correctly
        options = {"preset": "instant", "grader": "llm", "generator": "openai:m"}
        model = smallclass.train(ROWS[::2], directory / "m", **options)
        answers = [{"question": row["question"], "text": row["text"]} for row in ROWS[1::2]]
        local = model.classify(answers)
        held = [answer for answer, r in zip(answers, local, strict=True) if r.needs_review]
        environment = {
            "SMALLCLASS_GRADER": "llm",
            "SMALLCLASS_GRADER_GENERATOR": "openai:m",
            "SMALLCLASS_GRADER_SECONDS": "10",
        }
        with (
            run_server(["smallclass", "serve", directory / "m"], environment) as service,
            create_client(service) as client,
        ):
            # The first call imports the provider's library, which can outlast the grader's timeout.
            wait_until(lambda: classify(client, held[:1]).json()["results"][0]["stage"] == "grader")
            yield endpoint, client, held, service
        endpoint.shutdown()


def classify(client, answers, **options):
    return client.post("/classify", json={"answers": answers, **options}, timeout=60)


def test_only_held_answers_go_to_the_grader_and_calls_are_counted(graded_service):
    endpoint, client, held, _ = graded_service
    endpoint.script, call_count = grade_correctly, len(endpoint.requests)
    counted = read_metric(client, "smallclass_grader_calls_total")
    blank = {"question": "puddle", "text": ""}
    results = classify(client, [blank, *held[:4]]).json()["results"]
    assert [result["stage"] for result in results] == ["local", *["grader"] * 4]
    assert results[1]["criteria"]["label"]["grader_reason"] == "A reason."
    assert len(endpoint.requests) - call_count == 4
    assert read_metric(client, "smallclass_grader_calls_total") - counted == 4
    assert classify(client, held[:1], grader="llm").status_code == 400


def test_a_failing_grader_leaves_the_answer_held(graded_service):
    endpoint, client, held, service = graded_service
    endpoint.script = lambda data: {"status": 401, "body": {"error": {"message": data["answer"]}}}
    (result,) = classify(client, held[:1]).json()["results"]
    assert (result["needs_review"], result["stage"]) == (True, "local")
    assert "grader_unavailable" in result["reasons"]
    assert held[0]["text"] not in service.log.read_text()


def test_a_stalled_grader_times_out_and_delays_no_other_request(graded_service):
    endpoint, client, held, _ = graded_service
    called, finished = threading.Event(), threading.Event()
    endpoint.script = lambda data: (called.set(), finished.wait(60), grade_correctly(data))[-1]
    with ThreadPoolExecutor(1) as executor:
        stalled = executor.submit(classify, client, held[:1])
        assert called.wait(30)
        assert classify(client, [{"question": "puddle", "text": ""}]).status_code == 200
        assert not stalled.done()
        assert "grader_unavailable" in stalled.result().json()["results"][0]["reasons"]
    finished.set()
