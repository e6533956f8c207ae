"""Reloads, crashes and shutdown under load. With `pytest -s`, each prints its outcome counts."""

import asyncio
import time
from itertools import repeat

import pytest
from serving.scrape import create_client, read_metric
from support import read_example_rows, wait_until

import smallclass
from benchmarks.overload import find_worker_process
from benchmarks.traffic import PROTOCOLS, connect_traffic
from smallclass.serving.launch import run_server
from smallclass.store import copy_model

ANSWER = {"question": "puddle", "text": "The sun makes it evaporate."}
SMALL = {"answers": [ANSWER]}
# Distinct texts, since equal ones are predicted once. They take seconds, and SMALL milliseconds.
BULK = {"answers": [ANSWER | {"text": f"{ANSWER['text'] * 8} {index}"} for index in range(400)]}


@pytest.fixture(scope="module")
def live_service(tmp_path_factory, model):
    directory = tmp_path_factory.mktemp("live") / "science"
    copy_model(model.artifact.directory, directory)
    command = ["smallclass", "serve", directory, "--reload-seconds", 0.1]
    # BentoML's images set the first variable, which stops it from replacing workers.
    environment = {"BENTOML_CONTAINERIZED": "true", "SMALLCLASS_GRPC_CONNECTION_SECONDS": "2"}
    with run_server(command, environment) as service:
        yield service, directory


def wait_in_thread(condition):
    return asyncio.to_thread(wait_until, condition)


def run_under_load(service, disrupt):
    async def run_scenario():
        async with connect_traffic(service) as traffic, traffic.run_clients(16, repeat(SMALL)):
            await wait_in_thread(lambda: len(traffic.records) > 50)
            await disrupt(traffic)
        print(traffic.count_outcomes(), dict(traffic.causes))
        return traffic.records

    return asyncio.run(run_scenario())


def test_swaps_and_a_broken_version_fail_no_request(live_service, model, tmp_path):
    service, directory = live_service
    other = smallclass.train(read_example_rows("puddle", 30), tmp_path / "other", augment="none")
    expected = {m.version: m.classify(ANSWER)[0].confidence for m in (model, other)}

    async def swap_models(traffic):
        for new in (other, model) * 3:
            await asyncio.to_thread(copy_model, new.artifact.directory, directory)
            await wait_in_thread(
                lambda new=new: {s.version for s in traffic.records[-32:]} == {new.version}
            )
        (directory / other.artifact.manifest.tensors).unlink()
        (directory / "manifest.json").write_bytes(other.artifact.manifest.to_bytes())
        await wait_in_thread(lambda: "safetensors is missing" in service.log.read_text())
        (directory / "manifest.json").write_bytes(model.artifact.manifest.to_bytes())

    records = run_under_load(service, swap_models)
    assert {(s.code, s.version, s.confidence) for s in records} == {
        ("ok", *pair) for pair in expected.items()
    }
    with create_client(service) as client:
        assert read_metric(client, "smallclass_model_loads_total", outcome="loaded") == 7
        assert read_metric(client, "smallclass_model_loads_total", outcome="refused") >= 1


def test_a_killed_worker_is_replaced(live_service):
    service, _ = live_service

    async def kill_worker(traffic):
        find_worker_process(service).kill()
        killed = time.monotonic()

        def has_recovered():
            later = [
                s for s in traffic.records[-200:] if s.code == "ok" and s.started > killed + 0.1
            ]
            return {s.protocol for s in later} == set(PROTOCOLS)

        await wait_in_thread(has_recovered)
        print(f"Both protocols answered again after {time.monotonic() - killed:.0f} s.")

    assert {s.code for s in run_under_load(service, kill_worker)} == {"ok", "no_reply"}
    with create_client(service) as client:
        assert read_metric(client, "smallclass_queue_requests") == 0
        assert read_metric(client, "smallclass_model_version") == 1


def test_sigterm_loses_no_accepted_request(live_service):
    service, _ = live_service
    timestamps = {}

    async def terminate_service(traffic):
        bulk = asyncio.gather(*(traffic.send(protocol, BULK) for protocol in PROTOCOLS))
        count = len(traffic.records)
        await wait_in_thread(lambda: len(traffic.records) > count + 50)
        timestamps["signal"] = time.monotonic()
        service.process.terminate()
        timestamps["bulk done"] = min(record.started + record.seconds for record in await bulk)
        assert await asyncio.to_thread(service.process.wait, 120) == 0

    records = run_under_load(service, terminate_service)
    assert timestamps["bulk done"] > timestamps["signal"]
    assert {s.code for s in records if s.started < timestamps["signal"]} == {"ok"}
    assert {s.code for s in records} <= {"ok", "no_reply"}
    assert "Traceback" not in service.log.read_text()
