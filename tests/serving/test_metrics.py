import pytest
from serving.scrape import create_client, read_metric
from support import read_example_rows

import smallclass
from smallclass.classification.schema import Answer
from smallclass.serving.runtime.drift import DriftMonitor


def build_answers(rows):
    return [{"question": row["question"], "text": row["text"]} for row in rows]


def test_metrics_count_requests_answers_and_reviews_by_model(service, model):
    names = ["request_seconds_count", "answers_total", "answers_for_review_total"]
    with create_client(service) as client:
        before = [read_metric(client, f"smallclass_{name}", model="science") for name in names]
        reply = client.post(
            "/classify", json={"answers": build_answers(read_example_rows("puddle", 30))}
        )
        after = [read_metric(client, f"smallclass_{name}", model="science") for name in names]
        assert read_metric(client, "smallclass_model_version", version=model.version) == 1
        assert read_metric(client, "smallclass_drift", model="science", signal="labels") > 0
    held = sum(result["needs_review"] for result in reply.json()["results"])
    assert [new - old for new, old in zip(after, before, strict=True)] == [1, 30, held]


def test_nothing_that_a_caller_sends_reaches_the_metrics_or_the_log(service):
    name = "Wilhelmina"
    answer = {"id": name, "question": "puddle", "text": name}
    with create_client(service) as client:
        client.get(f"/{name}?text={name}")
        client.post("/classify", json={"answers": [answer]})
        client.post("/classify", json={"answers": [answer], "model": name})
        client.post("/classify", json={"answers": [answer | {"question": name}]})
        client.post("/classify", content=name, headers={"content-type": "multipart/form-data"})
        assert name not in client.get("/metrics").text + service.log.read_text()


def measure_drift(model, answers):
    drift, validated = DriftMonitor(model), [Answer(**answer) for answer in answers]
    drift.observe(validated, model.classify(validated))
    return drift.measure()


def test_drift_is_small_for_in_distribution_answers_and_large_for_others(tmp_path):
    rows = read_example_rows("puddle")
    model = smallclass.train(rows[::2], tmp_path / "m", augment="none")
    baseline = measure_drift(model, build_answers(rows[1::2]))
    assert baseline == pytest.approx({"labels": 0, "confidence": 0, "words": 0}, abs=0.2)
    same_label = [row for row in rows if row["label"] == rows[0]["label"]]
    assert measure_drift(model, build_answers(same_label))["labels"] > 0.4
    off_topic = [
        answer | {"question": "puddle"} for answer in build_answers(read_example_rows("sugar test"))
    ]
    assert measure_drift(model, off_topic)["words"] > 0.25
