"""A service that sends its doubtful marks to reviewers."""

import asyncio
import socket

import grpc
import httpx
import pytest
from smallclass_argilla.outbox import ArgillaOutbox
from smallclass_argilla.pulling import pull
from support import run_cli, wait_until

from smallclass.classification.review.items import ReviewRejectedError
from smallclass.classification.schema import Answer
from smallclass.errors import SmallclassError
from smallclass.serving.launch import reserve_port, run_server
from smallclass.serving.review.publisher import LiveReview
from smallclass.serving.review.spool import Spool
from smallclass.v1 import classify_pb2, classify_pb2_grpc


@pytest.fixture
def spool(reviewers, tmp_path, monkeypatch):
    monkeypatch.setenv("SMALLCLASS_REVIEW_DATASET", reviewers.name)
    monkeypatch.setenv("SMALLCLASS_REVIEW_SPOOL", str(tmp_path / "spool"))
    return tmp_path / "spool"


def is_queued(service, text):
    body = {"answers": [{"text": text}]}
    reply = httpx.post(f"{service.url}/classify", json=body, trust_env=False, timeout=30)
    return reply.json()["results"][0]["queued"]


def queue_answer(live, model, text):
    asyncio.run(live.queue(model, [Answer(text=text)], model.classify(text, "puddle")))


def test_answers_survive_an_outage_and_a_restart(reviewers, puddle, spool):
    command = ["smallclass", "serve", puddle.artifact.directory]
    # It accepts and never answers, so a request that waited for it would time out.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        unresponsive = {"ARGILLA_API_URL": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        with run_server(command, unresponsive | {"SMALLCLASS_REVIEW_SPOOL_MB": "0.01"}) as service:
            assert [is_queued(service, f"Wilhelmina {n}") for n in range(3)] == [True, True, False]
            metrics = httpx.get(f"{service.url}/metrics", trust_env=False, timeout=60).text
            assert 'smallclass_review_answers_total{outcome="not_queued"} 1.0' in metrics
            assert "Wilhelmina" not in service.log.read_text()
    with run_server(command) as service, grpc.insecure_channel(service.grpc_address) as channel:
        request = classify_pb2.ClassifyRequest(answers=[{"text": "Wilhelmina 3"}])
        assert classify_pb2_grpc.ClassifierStub(channel).Classify(request).results[0].queued
        wait_until(lambda: not any(spool.glob("*.waiting")), "the spool to drain")
    texts = [record["fields"]["text"] for record in reviewers.list_records()]
    assert texts == ["Wilhelmina 0", "Wilhelmina 1", "Wilhelmina 3"]


def test_a_file_that_cannot_be_sent_is_kept_and_stops_no_other(
    reviewers, puddle, spool, monkeypatch
):
    live, send = LiveReview.from_environment(), ArgillaOutbox.send

    def refuse_one(outbox, items):
        if any(item.text == "bad" for item in items):
            raise ReviewRejectedError("No.")
        send(outbox, items)

    monkeypatch.setattr(ArgillaOutbox, "send", refuse_one)
    for text in ("first", "bad", "last"):
        queue_answer(live, puddle, text)
    Spool(spool, 10**6).put(b"[{")
    live.drain()
    assert [record["fields"]["text"] for record in reviewers.list_records()] == ["first", "last"]
    assert sorted(path.suffix for path in spool.glob("*.*")) == [".rejected"] * 2


def test_the_answers_of_two_models_are_not_pulled_together(
    reviewers, puddle, model, spool, monkeypatch
):
    monkeypatch.setenv("SMALLCLASS_REVIEW_AUDIT", "1")
    live = LiveReview.from_environment()
    for served in (puddle, model):
        answers = [Answer(text="bananas are yellow", question="puddle")]
        asyncio.run(live.queue(served, answers, served.classify(answers)))
    live.drain()
    for record in reviewers.list_records():
        reviewers.respond(record, label="0")
    with pytest.raises(SmallclassError, match="several models: 'puddle', 'science'"):
        pull(reviewers.name)
    assert len(pull(reviewers.name, model="science").table) == 1


def test_processes_share_a_spools_limit_and_its_send_lock(tmp_path):
    spool, other = Spool(tmp_path, 10_000), Spool(tmp_path, 10_000)
    assert [spool.put(b"a"), spool.put(b"b"), spool.put(b"c")] == [True, True, False]
    first, second = other.list_pending()
    assert (first.read_bytes(), second.read_bytes(), other.put(b"c")) == (b"a", b"b", False)
    other.remove(first)
    assert other.put(b"c")
    with spool.acquire_send_lock() as is_acquired, other.acquire_send_lock() as is_other_acquired:
        assert (is_acquired, is_other_acquired) == (True, False)


def test_a_service_without_a_spool_does_not_start(puddle):
    ports = ["--port", reserve_port(), "--grpc-port", reserve_port()]
    settings = {"SMALLCLASS_REVIEW_DATASET": "live"}
    assert (
        "set SPOOL"
        in run_cli("serve", puddle.artifact.directory, *ports, env=settings, code=2).stderr
    )
