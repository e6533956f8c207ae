import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import httpx
import psutil
import pytest
from google.protobuf.json_format import ParseDict
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from support import run_cli

from smallclass.examples import NEW_ANSWERS
from smallclass.serving.launch import reserve_port, run_server
from smallclass.tables import read_table
from smallclass.v1 import classify_pb2, classify_pb2_grpc

ANSWERS = [
    row | {"id": f"a{index}"} for index, row in enumerate(read_table(NEW_ANSWERS).to_records())
]
SECRET = "my name is Wilhelmina"
SINGLE_ANSWER = [{"question": "puddle", "text": SECRET}]


def post_classify(service, **options):
    return httpx.post(f"{service.url}/classify", trust_env=False, timeout=60, **options)


def call_classify(service, body):
    with grpc.insecure_channel(service.grpc_address) as channel:
        stub = classify_pb2_grpc.ClassifierStub(channel)
        return stub.Classify(classify_pb2.ClassifyRequest(**body), timeout=60)


def dump_results(results):
    return [result.model_dump(exclude_none=True) for result in results]


@pytest.mark.parametrize("options", [{}, {"explain": True, "unit": "sentence"}])
def test_http_grpc_and_python_give_the_same_results(service, model, options):
    body = {"model": "science", "answers": ANSWERS, **options}
    reply = post_classify(service, json=body).json()
    results = dump_results(model.classify(ANSWERS, **options))
    assert reply == {"model": "science", "version": model.version, "results": results}
    assert call_classify(service, body) == ParseDict(reply, classify_pb2.ClassifyResponse())


def test_the_command_line_gives_those_results_too(model, tmp_path):
    run_cli("classify", model.artifact.directory, NEW_ANSWERS, "--out", tmp_path / "a.xlsx")
    rows = read_table(tmp_path / "a.xlsx").to_records()
    for row, result in zip(rows, model.classify(ANSWERS), strict=True):
        assert row["needs_review"] == str(result.needs_review).lower()
        for name, mark in result.criteria.items():
            assert row[f"{name}_predicted"] == mark.label
            assert float(row[f"{name}_confidence"]) == round(mark.confidence, 6)


def test_concurrent_requests_get_their_own_results(service, model):
    requests = [ANSWERS[index % 6 :] * (1 + index % 7) for index in range(24)]
    with ThreadPoolExecutor(12) as pool:
        replies = list(
            pool.map(lambda answers: post_classify(service, json={"answers": answers}), requests)
        )
    assert [r.json()["results"] for r in replies] == [
        dump_results(model.classify(a)) for a in requests
    ]


@pytest.mark.parametrize(
    ("body", "status", "code", "known"),
    [
        ({"answers": []}, 400, "INVALID_ARGUMENT", []),
        ({"answers": [{"text": SECRET}]}, 400, "INVALID_ARGUMENT", []),
        ({"answers": SINGLE_ANSWER, "unit": "page"}, 400, "INVALID_ARGUMENT", []),
        ({"answers": SINGLE_ANSWER, "model": "../science"}, 404, "NOT_FOUND", ["science"]),
        (
            {"answers": [{"question": "volcano", "text": SECRET}]},
            *(404, "NOT_FOUND", ["dark plant", "puddle", "sugar test"]),
        ),
        ({"answers": SINGLE_ANSWER * 10_001}, 413, "RESOURCE_EXHAUSTED", []),
        ({"answers": [SINGLE_ANSWER[0] | {"text": "a" * 200_001}]}, 413, "RESOURCE_EXHAUSTED", []),
    ],
)
def test_both_protocols_return_the_same_error(service, body, status, code, known):
    reply = post_classify(service, json=body)
    assert (reply.status_code, reply.json()["known"]) == (status, known)
    with pytest.raises(grpc.RpcError) as refused:
        call_classify(service, body)
    assert (refused.value.code().name, refused.value.details()) == (code, reply.json()["error"])
    assert SECRET not in reply.text + service.log.read_text()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"[]",
        b"\xff\xfe",
        b"[" * 100_000,
        b'{"answers": [{"text": "\\ud800"}]}',
        json.dumps({"answers": [SECRET]}).encode(),
        json.dumps({"answers": [{"txet": SECRET}]}).encode(),
    ],
    ids=range(7),
)
def test_a_malformed_body_is_a_400_that_stays_out_of_the_log(service, content):
    reply = post_classify(service, content=content)
    assert (reply.status_code, set(reply.json())) == (400, {"error", "code", "known"})
    assert SECRET not in reply.text + service.log.read_text()
    assert "Traceback" not in service.log.read_text()


def test_a_huge_body_is_refused_with_or_without_a_length(service):
    chunks = [b" " * 1_000_000] * 9
    for content in (b"".join(chunks), iter(chunks)):
        assert post_classify(service, content=content).json()["code"] == "too_large"
    with pytest.raises(grpc.RpcError, match="RESOURCE_EXHAUSTED"):
        call_classify(service, {"answers": [{"text": "a" * 9_000_000}]})


def test_openapi_describes_the_request_and_the_errors(service):
    spec = httpx.get(f"{service.url}/docs.json", trust_env=False, timeout=60).json()
    operation = spec["paths"]["/classify"]["post"]

    def resolve_schema(part):
        name = part["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        return spec["components"]["schemas"][name]

    assert resolve_schema(operation["requestBody"])["required"] == ["answers"]
    assert set(resolve_schema(operation["responses"]["429"])["properties"]) == {
        "error",
        "code",
        "known",
    }


def test_the_api_page_loads_only_from_the_service(service):
    page = httpx.get(service.url, trust_env=False, timeout=60).text
    assert "//" not in page
    for path in re.findall(r'(?:src|href)="(.*?)"', page):
        assert httpx.get(f"{service.url}/{path}", trust_env=False, timeout=60).status_code == 200


def test_grpc_has_health_and_reflection(service):
    with grpc.insecure_channel(service.grpc_address) as channel:
        request = health_pb2.HealthCheckRequest(service="smallclass.v1.Classifier")
        status = health_pb2_grpc.HealthStub(channel).Check(request).status
        described = ProtoReflectionDescriptorDatabase(channel)
        assert "smallclass.v1.Classifier" in described.get_services()
        assert (
            described.FindFileContainingSymbol("smallclass.v1.Classifier").package
            == "smallclass.v1"
        )
    assert status == health_pb2.HealthCheckResponse.SERVING


def test_the_service_listens_on_loopback_and_loads_no_torch(service):
    parent = psutil.Process(service.process.pid)
    processes = [parent, *parent.children(recursive=True)]
    sockets = [connection for process in processes for connection in process.net_connections()]
    addresses = {connection.laddr.ip for connection in sockets if connection.status == "LISTEN"}
    assert {address.removeprefix("::ffff:") for address in addresses} == {"127.0.0.1"}
    libraries = {Path(part.path).name for process in processes for part in process.memory_maps()}
    assert any("onnxruntime" in name for name in libraries)
    assert not any("torch" in name for name in libraries)


def test_a_port_in_use_or_a_missing_model_stops_the_start(service, model):
    http, rpc = (address.rpartition(":")[2] for address in (service.url, service.grpc_address))
    assert "--port" in run_cli("serve", model.artifact.directory, "--port", http, code=2).stderr
    assert (
        "--grpc-port"
        in run_cli(
            "serve", model.artifact.directory, "--port", reserve_port(), "--grpc-port", rpc, code=2
        ).stderr
    )
    assert "no model at nowhere" in run_cli("serve", "nowhere", code=2).stderr


def test_a_directory_of_models_is_served_by_name_without_a_network(
    models_directory, model, tuned_model
):
    with run_server(["smallclass", "serve", models_directory], {"HF_HUB_OFFLINE": "1"}) as both:
        assert (
            "'science', 'tuned'" in post_classify(both, json={"answers": ANSWERS}).json()["error"]
        )
        reply = post_classify(both, json={"model": "tuned", "answers": ANSWERS}).json()
    assert reply["results"] == dump_results(tuned_model.classify(ANSWERS))


def test_both_protocols_list_the_models_with_their_questions_and_labels(service, model):
    listing = httpx.get(f"{service.url}/models", trust_env=False, timeout=60).json()
    (entry,) = listing["models"]
    assert (entry["name"], entry["version"], entry["task"]) == (
        "science",
        model.version,
        "classify",
    )
    assert [question["name"] for question in entry["questions"]] == model.questions
    puddle = entry["questions"][model.questions.index("puddle")]
    assert puddle["criteria"] == [{"name": "label", "labels": ["0", "1", "2"]}]
    with grpc.insecure_channel(service.grpc_address) as channel:
        stub = classify_pb2_grpc.ClassifierStub(channel)
        reply = stub.ListModels(classify_pb2.ListModelsRequest(), timeout=60)
    assert reply == ParseDict(listing, classify_pb2.ListModelsResponse())


def test_on_request_an_unknown_question_holds_only_its_own_answer(service, model):
    answers = [{"id": "a", "question": "volcano", "text": "lava"}, *SINGLE_ANSWER]
    assert post_classify(service, json={"answers": answers}).status_code == 404
    body = {"answers": answers, "hold_unknown": True}
    reply = post_classify(service, json=body).json()
    unknown, known = reply["results"]
    assert (unknown["id"], unknown["reasons"], unknown["criteria"]) == (
        "a",
        ["unknown_question"],
        {},
    )
    assert [known] == dump_results(model.classify(SINGLE_ANSWER))
    assert call_classify(service, body) == ParseDict(reply, classify_pb2.ClassifyResponse())
