import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
import pytest
from serving.scrape import create_client
from support import ROOT, read_example_rows

from smallclass.serving.launch import run_server
from smallclass.v1 import classify_pb2, classify_pb2_grpc

KEY = "correct-horse-battery"
ANSWERS = [{"question": "puddle", "text": row["text"]} for row in read_example_rows("puddle", 8)]


def run_service(name, model):
    environment = {"SMALLCLASS_MODELS": str(model.artifact.directory), "SMALLCLASS_API_KEY": KEY}
    return run_server(["bentoml", "serve", name, "--host", "127.0.0.1"], environment, ROOT)


def predict_labels(model, held):
    return [held if r.needs_review else r.criteria["label"].label for r in model.classify(ANSWERS)]


def test_a_service_that_inherits_the_endpoints_has_them_behind_the_key(model):
    with (
        run_service("examples.own_service:Tutor", model) as service,
        create_client(service) as client,
    ):
        hints = [client.post("/hint", json=answer).text for answer in ANSWERS]
        assert hints == predict_labels(model, "Your teacher will look at this one.")
        assert client.post("/hint", json={"question": "volcano", "text": "x"}).status_code == 404
        assert client.post("/classify", json={"answers": ANSWERS}).status_code == 401
        client.headers["authorization"] = f"Bearer {KEY}"
        assert client.post("/classify", json={"answers": ANSWERS}).json()["model"] == "science"
        assert "smallclass_answers_total" in client.get("/metrics").text
        with grpc.insecure_channel(service.grpc_address) as channel:
            method = classify_pb2_grpc.ClassifierStub(channel).Classify
            request = classify_pb2.ClassifyRequest(answers=ANSWERS)
            assert method.future(request).code() == grpc.StatusCode.UNAUTHENTICATED
            reply = method(request, metadata=[("authorization", f"Bearer {KEY}")])
        assert reply.version == model.version


def test_a_service_that_depends_on_ours_reaches_it_on_a_private_socket(model):
    with run_service("examples.depends:Quiz", model) as service, create_client(service) as client:

        def grade(answer):
            return client.post("/grade", json={"answers": {"puddle": answer["text"]}}).json()

        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(grade, ANSWERS * 30))
        assert (
            replies == [{"puddle": label} for label in predict_labels(model, "ask a teacher")] * 30
        )
        assert client.post("/grade", json={"answers": {"volcano": "x"}}).status_code == 404
        workers = psutil.Process(service.process.pid).children()
        sockets = [connection for worker in workers for connection in worker.net_connections()]
        ports = {connection.laddr.port for connection in sockets if connection.status == "LISTEN"}
        assert ports == {client.base_url.port}


@pytest.mark.parametrize(
    "arguments",
    [["services.classify:classifier", "--host", "0.0.0.0"], ["examples.own_service:Tutor"]],
    ids=["ours on every address", "theirs, with BentoML's default address"],
)
def test_bentoml_serve_refuses_an_open_address_without_a_key(arguments):
    command = [sys.executable, "-m", "bentoml", "serve", *arguments]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert process.returncode == 2
    assert "SMALLCLASS_API_KEY" in process.stderr
    assert "Traceback" not in process.stdout + process.stderr
