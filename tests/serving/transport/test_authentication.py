import asyncio
import json
import ssl
import subprocess

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from serving.scrape import create_client, read_metric
from support import ROOT, require_program, run_cli, wait_until

from smallclass.errors import SmallclassError
from smallclass.serving.launch import run_server
from smallclass.serving.settings import Settings
from smallclass.serving.transport.authentication import check_http_access
from smallclass.v1 import classify_pb2, classify_pb2_grpc

KEY = "correct-horse-battery"
BEARER = {"authorization": f"Bearer {KEY}"}
ANSWER = {"question": "puddle", "text": "The sun makes it evaporate."}
BODY = {"answers": [ANSWER]}
SLOW_BODY = {"answers": [ANSWER | {"text": ANSWER["text"] * 25}] * 10_000}


@pytest.fixture(scope="module")
def tls_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tls")
    options = "-x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [
        require_program("openssl"),
        "req",
        *options.split(),
        "-out",
        "cert",
        "-keyout",
        "key",
    ]
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    return directory


@pytest.fixture(scope="module")
def secured_service(model, tls_directory):
    """With a key, TLS and a queue of two requests."""
    environment = {
        "SMALLCLASS_API_KEY": KEY + "\n",
        "SMALLCLASS_TLS_CERT": str(tls_directory / "cert"),
        "SMALLCLASS_MAX_QUEUE": "2",
    }
    command = ["smallclass", "serve", model.artifact.directory, "--tls-key", tls_directory / "key"]
    with run_server(command, environment) as service:
        yield service
        assert KEY not in service.log.read_text()
        assert "Traceback" not in service.log.read_text()


@pytest.fixture
def client(secured_service, tls_directory):
    with create_client(
        secured_service, verify=ssl.create_default_context(cafile=tls_directory / "cert")
    ) as opened:
        yield opened


@pytest.fixture
def channel(secured_service, tls_directory):
    credentials = grpc.ssl_channel_credentials((tls_directory / "cert").read_bytes())
    with grpc.secure_channel(secured_service.grpc_address, credentials) as opened:
        yield opened


def call_classify(channel, body, headers):
    method = classify_pb2_grpc.ClassifierStub(channel).Classify
    return method.future(classify_pb2.ClassifyRequest(**body), metadata=list(headers.items()))


@pytest.mark.parametrize("authorization", [None, "Bearer", "Bearer wrong", KEY, f"Basic {KEY}"])
def test_both_protocols_require_the_key(client, channel, authorization):
    headers = {"authorization": authorization} if authorization else {}
    reply = client.post("/classify", json=BODY, headers=headers)
    assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")
    assert call_classify(channel, BODY, headers).code() == grpc.StatusCode.UNAUTHENTICATED
    assert client.post("/classify", json=BODY, headers=BEARER).status_code == 200
    assert call_classify(channel, BODY, BEARER).result().model == "science"


def test_only_health_checks_are_open(client, channel):
    for path in ("/livez", "/readyz", "/healthz"):
        assert client.get(path).status_code == 200
    for path in ("/", "/metrics", "/docs.json", "/schema.json"):
        assert client.get(path).status_code == 401
        assert client.get(path, headers=BEARER).status_code == 200
    status = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status
    assert status == health_pb2.HealthCheckResponse.SERVING


def test_with_tls_neither_port_accepts_plain_text(secured_service):
    with pytest.raises(httpx.TransportError):
        httpx.get(secured_service.url.replace("https", "http") + "/livez", trust_env=False)
    with grpc.insecure_channel(secured_service.grpc_address) as plain:
        assert call_classify(plain, BODY, BEARER).code() == grpc.StatusCode.UNAVAILABLE


@pytest.mark.parametrize(
    "proto_options", [[], ["-import-path", ROOT / "src", "-proto", "smallclass/v1/classify.proto"]]
)
def test_grpcurl_works_by_reflection_and_from_the_shipped_proto(
    secured_service, tls_directory, model, proto_options
):
    def run_grpcurl(*options):
        command = [
            require_program("grpcurl"),
            "-cacert",
            tls_directory / "cert",
            "-d",
            json.dumps(BODY),
            *options,
        ]
        target = [secured_service.grpc_address, "smallclass.v1.Classifier/Classify"]
        return subprocess.run([*command, *proto_options, *target], capture_output=True, text=True)

    assert "Unauthenticated" in run_grpcurl().stderr
    reply = json.loads(run_grpcurl("-H", f"Authorization: Bearer {KEY}").stdout)
    expected = model.classify(ANSWER)[0].criteria["label"]
    assert reply["results"][0]["criteria"]["label"]["confidence"] == expected.confidence


def test_a_full_queue_refuses_and_abandoned_requests_free_it(
    secured_service, client, channel, tls_directory
):
    client.headers.update(BEARER)
    answer_count = read_metric(client, "smallclass_answers_total")

    async def run_scenario():
        credentials = ssl.create_default_context(cafile=tls_directory / "cert")
        async with httpx.AsyncClient(verify=credentials, trust_env=False, timeout=None) as other:
            url = f"{secured_service.url}/classify"
            posted = asyncio.create_task(other.post(url, json=SLOW_BODY, headers=BEARER))
            called = call_classify(channel, SLOW_BODY, BEARER)
            await asyncio.to_thread(
                wait_until, lambda: read_metric(client, "smallclass_queue_requests") == 2
            )
            refusals = (
                client.post("/classify", json=BODY),
                call_classify(channel, BODY, BEARER).exception(),
            )
            assert client.get("/readyz").status_code == 200
            posted.cancel()
            called.cancel()
            return refusals

    http, rpc = asyncio.run(run_scenario())
    assert (http.status_code, http.headers["retry-after"]) == (429, "1")
    assert rpc.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert dict(rpc.trailing_metadata())["smallclass-code"] == http.json()["code"] == "busy"
    wait_until(lambda: read_metric(client, "smallclass_queue_requests") == 0)
    assert read_metric(client, "smallclass_requests_total", code="abandoned") == 2
    assert read_metric(client, "smallclass_answers_total") == answer_count
    assert client.post("/classify", json=BODY).status_code == 200


def test_smallclass_serve_refuses_an_open_address_without_a_key(model):
    process = run_cli("serve", model.artifact.directory, "--host", "0.0.0.0", code=2)
    assert "SMALLCLASS_API_KEY" in process.stderr


def test_a_certificate_without_its_key_stops_the_start(model, tls_directory):
    files = ["--tls-cert", tls_directory / "cert", "--tls-key", tls_directory / "cert"]
    assert "its own key" in run_cli("serve", model.artifact.directory, *files, code=2).stderr


@pytest.mark.parametrize(
    ("overrides", "local", "status"),
    [
        ({}, "127.0.0.1", None),
        ({}, "::ffff:127.0.0.1", None),
        ({}, "192.0.2.7", "unauthorized"),
        ({"no_auth": True}, "192.0.2.7", None),
    ],
)
def test_under_any_asgi_server_only_loopback_is_open(overrides, local, status):
    refusal = check_http_access(Settings.read(**overrides), {"server": (local, 80), "headers": []})
    assert (refusal and refusal.code) == status


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"api_key": "guessable"}, "16 or more"),
        ({"api_key": " " * 20}, "16 or more"),
        ({"api_key": KEY, "no_auth": True}, "both set"),
        ({"tls_cert": __file__}, "needs both"),
    ],
)
def test_unsafe_settings_are_refused_without_showing_the_key(overrides, message):
    with pytest.raises(SmallclassError, match=message) as refused:
        Settings.read(**overrides)
    assert KEY not in str(refused.value)
    assert "guessable" not in str(refused.value)
