import asyncio
import json
import socket
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlsplit

import grpc
import httpx
import pytest
from pydantic import BaseModel
from serving.scrape import create_client

from smallclass.serving.bentoml_adapter.headers import MAX_HEADER_BYTES
from smallclass.serving.errors import BusyError
from smallclass.serving.settings import Settings
from smallclass.serving.transport.endpoint import Endpoint
from smallclass.serving.transport.limits import RequestQueue


@pytest.mark.parametrize(
    ("content", "status", "message"),
    [
        (b'{"answers": ' + b"[" * 17 + b"]" * 17 + b"}", 400, "nested more than 16"),
        (b'{"answers": [' + b"{}," * 500_000 + b"{}]}", 413, "over 500,000 values"),
        (b'{"model": "' + b"m" * 200_001 + b'"}', 413, "limit is 200,000"),
        (b'{"answers": [{"text": NaN}]}', 400, "not valid JSON"),
        (json.dumps(dict.fromkeys(range(1001))), 413, "over 1,000 keys"),
    ],
    ids=range(5),
)
def test_a_body_past_a_limit_is_refused_by_name(service, content, status, message):
    with create_client(service) as client:
        reply = client.post("/classify", content=content)
    assert reply.status_code == status
    assert message in reply.json()["error"]


@pytest.mark.parametrize(
    ("payload", "message"),
    [(b"\x12\x00" * 1_000_000, "over 500,000 values"), (b"\xff", "not a valid ClassifyRequest")],
    ids=["a million empty answers", "garbage"],
)
def test_a_bad_grpc_message_is_refused_by_name(service, payload, message):
    with grpc.insecure_channel(service.grpc_address) as channel:
        method = channel.unary_unary("/smallclass.v1.Classifier/Classify")
        assert message in method.future(payload).exception().details()


@pytest.mark.parametrize(
    "name", ["../science", "/etc", "science/", ".", "s3://models/m", "a:latest"]
)
def test_a_name_in_a_request_is_never_a_location(service, name):
    with create_client(service) as client:
        reply = client.post("/classify", json={"model": name, "answers": [{"text": "x"}]})
    assert (reply.status_code, reply.json()["known"]) == (404, ["science"])


def test_headers_that_never_end_are_refused(service):
    with socket.create_connection(("127.0.0.1", httpx.URL(service.url).port), 60) as connection:
        connection.sendall(b"GET /livez HTTP/1.1\r\nX: ".ljust(MAX_HEADER_BYTES + 1, b"x"))
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_large_bodies_cannot_exhaust_the_capacity_for_small_ones():
    queue = RequestQueue(Settings.read(max_body_bytes=100_000))
    with ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(queue.track_bytes())(100_000)
        with pytest.raises(BusyError), queue.track_bytes() as reserve:
            reserve(70_000)
        with queue.track_bytes() as reserve:
            reserve(1000)
    with queue.track_bytes() as reserve:
        reserve(100_000)


def test_stalled_uploads_do_not_block_other_requests(service):
    url = urlsplit(service.url)
    head = b"POST /classify HTTP/1.1\r\nHost: x\r\nContent-Length: 100\r\n\r\n{"
    with ExitStack() as stack, create_client(service) as client:
        for _ in range(Settings().max_queue + 8):
            stack.enter_context(socket.create_connection((url.hostname, url.port))).sendall(head)
        answer = {"question": "puddle", "text": "It evaporates."}
        for _ in range(3):
            assert client.post("/classify", json={"answers": [answer]}).status_code == 200


class Text(BaseModel):
    text: str


def call_handler(handler, **overrides):
    async def read_fields(reserve):
        return {"text": "Wilhelmina"}

    settings = Settings.read(**overrides)
    service = SimpleNamespace(settings=settings, request_queue=RequestQueue(settings))
    return asyncio.run(
        Endpoint("test", "", Text, Text, handler).call(service, "python", read_fields)
    )


def test_a_request_that_never_ends_times_out():
    failure = call_handler(lambda service, request: asyncio.Event().wait(), timeout_seconds=0.01)
    assert failure.code == "timeout"


def test_a_fault_is_logged_without_the_text_that_it_quotes(monkeypatch):
    async def raise_key_error(service, request):
        raise KeyError(request.text)

    logged = []
    monkeypatch.setattr("smallclass.serving.errors.logger.error", lambda *a: logged.extend(a))
    failure = call_handler(raise_key_error)
    assert (failure.code, logged[1]) == ("internal", "KeyError")
    assert "Wilhelmina" not in failure.error + str(logged)
