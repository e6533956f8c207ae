"""The pods that the API server made, run from the built image: non-root, on a read-only root."""

import json
from contextlib import ExitStack, suppress
from copy import deepcopy
from functools import partial

import grpc
import httpx
import numpy as np
import pytest
from k8s.cluster import select_pods
from k8s.node import Node
from serving.scrape import read_metric
from support import read_example_rows, wait_until

from smallclass.serving.launch import reserve_port
from smallclass.store import Manifest
from smallclass.tables import Table, write_table
from smallclass.v1 import classify_pb2, classify_pb2_grpc

BEARER = "Bearer the-key-of-the-tests"
QUESTIONS = ("dark plant", "puddle")
FIRST, LATER, TEST = (
    [{key: row[key] for key in ("question", "text", "label")} for q in QUESTIONS for row in part(q)]
    for part in (
        lambda q: read_example_rows(q)[:10],
        lambda q: read_example_rows(q)[10:45],
        lambda q: read_example_rows(q)[45:],
    )
)


@pytest.fixture(scope="module")
def objects(installed):
    return installed["retraining"]


@pytest.fixture(scope="module")
def node(image, installed, objects, tmp_path_factory):
    """A node on which the training Jobs have run."""
    node = Node(image, objects, tmp_path_factory.mktemp("node"))
    for name, rows in {"answers.csv": FIRST, "test.csv": TEST}.items():
        write_table(Table.from_records(rows), node.get_volume("smallclass-work") / name)
    with ExitStack() as stack:
        for shard in [
            stack.enter_context(node.start(pod)) for pod in select_pods(objects, "shard")
        ]:
            shard.wait_for_exit()
    node.run(*select_pods(objects, "merge"))
    return node


def get_served_version(node):
    return Manifest.read(node.get_volume("smallclass-models") / "answers").version


def replace_command(pod, *command):
    changed = deepcopy(pod)
    changed["spec"]["containers"][0] |= {"command": command, "args": []}
    return changed


def wait_until_ready(container, url, pod):
    def is_probe_successful(probe):
        assert container.sandbox.poll() is None, container.log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(url + probe["httpGet"]["path"], trust_env=False).is_success

    for kind in ("startupProbe", "readinessProbe", "livenessProbe"):
        probe = pod["spec"]["containers"][0][kind]
        assert probe["httpGet"]["port"] == "http"
        wait_until(lambda probe=probe: is_probe_successful(probe), kind)


def classify(url, rows, key=BEARER):
    body = {"answers": [{"question": row["question"], "text": row["text"]} for row in rows]}
    return httpx.post(
        f"{url}/classify", json=body, headers={"Authorization": key}, trust_env=False, timeout=120
    )


def read_pod_metric(url, name, **labels):
    options = {"headers": {"Authorization": BEARER}, "trust_env": False, "timeout": 120}
    with httpx.Client(base_url=url, **options) as client:
        return read_metric(client, name, **labels)


def count_grpc_calls(urls):
    return np.array(
        [read_pod_metric(u, "smallclass_requests_total", protocol="grpc") for u in urls]
    )


def test_the_training_jobs_publish_the_unsharded_model(node, objects):
    pod = select_pods(objects, "shard")[0]
    assert "already" in node.run(pod)["shard"]
    node.run(replace_command(pod, "smallclass", "run", "/job/job.yaml", "--set=out=/work/whole"))
    work = node.get_volume("smallclass-work")
    assert Manifest.read(work / "whole").version == Manifest.read(work / "trained").version
    assert (node.get_volume("smallclass-models") / "answers/manifest.json").stat().st_uid == 1034


def test_the_idle_pod_can_publish_a_model_that_is_copied_in(node, objects):
    copy_in = "tar -c -C /work trained | tar -x -C /tmp"
    script = f"{copy_in} && smallclass publish /tmp/trained /models/.copied"
    logs = node.run(replace_command(*select_pods(objects, "files"), "sh", "-c", script))
    assert Manifest.read(node.get_volume("smallclass-work") / "trained").version in logs["files"]


def test_two_servers_share_one_grpc_client_require_the_key_and_stop_cleanly(node, installed):
    (pod,) = select_pods(installed["training"], "server")
    http, port = (entry["containerPort"] for entry in pod["spec"]["containers"][0]["ports"])
    with node.serve(pod) as (first, first_address), node.serve(pod) as (second, second_address):
        urls = [f"http://{address}:{http}" for address in (first_address, second_address)]
        for container, url in zip((first, second), urls, strict=True):
            wait_until_ready(container, url, pod)
            assert container.get_process().uids().real == 1034
            assert classify(url, TEST[:1]).json()["version"] == get_served_version(node)
            assert classify(url, TEST[:1], "Bearer another-key").status_code == 401
        # The addresses are what a look-up of the headless Service gives.
        options = [("grpc.lb_policy_name", "round_robin"), ("grpc.enable_http_proxy", 0)]
        with grpc.insecure_channel(
            f"ipv4:{first_address}:{port},{second_address}:{port}", options
        ) as channel:
            request = classify_pb2.ClassifyRequest(answers=[{"question": "puddle", "text": "Gas."}])
            stub = classify_pb2_grpc.ClassifierStub(channel)

            def send_requests(count):
                for _ in range(count):
                    stub.Classify(request, metadata=[("authorization", BEARER)], timeout=120)
                return count_grpc_calls(urls)

            # Round robin skips a subchannel that is still connecting.
            wait_until(lambda: send_requests(1).all(), "a gRPC call to each server")
            initial_counts = count_grpc_calls(urls)
            assert min(send_requests(40) - initial_counts) >= 15
        for container in (first, second):
            container.get_process().terminate()
            assert TEST[0]["text"] not in container.wait_for_exit()


def test_the_images_own_entry_point_serves(node, installed, image):
    (pod,) = select_pods(installed["training"], "server")
    with node.serve(replace_command(pod, *image.config["Entrypoint"])) as (container, address):
        wait_until_ready(container, f"http://{address}:3000", pod)
        assert classify(f"http://{address}:3000", TEST[:1]).json()["version"] == get_served_version(
            node
        )


def test_a_gpu_server_without_a_gpu_stops_and_names_the_fix(node, installed):
    with node.serve(*select_pods(installed["gpu"], "server")) as (container, _):
        assert container.sandbox.wait(120) == 2
        assert "onnxruntime-gpu" in container.log.read_text()


def submit_responses(client):
    """Mark what has reached Argilla, once all of it has."""
    true_labels = {row["text"]: row["label"] for row in LATER}

    def fetch_all_records():
        datasets = client.get("/me/datasets").json()["items"]
        dataset_ids = (item["id"] for item in datasets if item["name"].split(" (")[0] == "answers")
        pages = (
            client.get(f"/datasets/{item}/records", params={"limit": 1000}) for item in dataset_ids
        )
        records = [record for page in pages for record in page.json().get("items", ())]
        return len(records) >= len(true_labels) and records

    for record in wait_until(fetch_all_records, "the answers to reach Argilla"):
        values = {"label": {"value": true_labels[record["fields"]["text"]]}}
        response = {"status": "submitted", "values": values}
        client.post(f"/records/{record['id']}/responses", json=response).raise_for_status()


def test_the_retraining_job_learns_from_reviews_and_the_server_reloads_its_model(
    node, objects, argilla
):
    (pod,), (retraining_pod,) = select_pods(objects, "server"), select_pods(objects, "retraining")
    http, port = str(reserve_port()), str(reserve_port())
    # Argilla is on this machine's loopback, so the pods must be too.
    loopback = {
        "SMALLCLASS_HOST": "127.0.0.1",
        "SMALLCLASS_PORT": http,
        "SMALLCLASS_GRPC_PORT": port,
    }
    url, before = f"http://127.0.0.1:{http}", get_served_version(node)
    address = {"ARGILLA_API_URL": argilla.url, "ARGILLA_WORKSPACE": "default"}
    with argilla.create_client() as client, node.start(pod, **address, **loopback) as server:
        wait_until_ready(server, url, pod)
        assert all(result["needs_review"] for result in classify(url, LATER).json()["results"])
        # Argilla lists a record before it has indexed it, and rejects a response in between.
        count_answers = partial(read_pod_metric, url, "smallclass_review_answers_total")
        wait_until(lambda: count_answers(outcome="sent") == count_answers(outcome="queued"))
        submit_responses(client)
        logs = node.run(retraining_pod, **address)
        assert f"Pulled {len({row['text'] for row in LATER})} " in logs["pull"]
        assert get_served_version(node) != before, logs["publish"]
        wait_until(
            lambda: classify(url, TEST[:1]).json()["version"] == get_served_version(node),
            "the new model",
        )
    assert not [r for r in LATER if len(r["text"]) > 15 and r["text"][:15] in json.dumps(logs)]
