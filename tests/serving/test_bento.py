import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import bentoml
import httpx
import psutil
import pytest
from support import ROOT

from smallclass.serving.launch import run_server

ANSWER = {"question": "puddle", "text": "It evaporates."}


def run_module(*arguments, cwd=None):
    process = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=cwd, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout.strip()


def fetch_confidence(service):
    reply = httpx.post(
        f"{service.url}/classify", json={"answers": [ANSWER]}, trust_env=False, timeout=60
    )
    return reply.json()["results"][0]["criteria"]["label"]["confidence"]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory, model):
    directory = tmp_path_factory.mktemp("bento") / "checkout"
    shutil.copytree(
        ROOT, directory, ignore=shutil.ignore_patterns(".*", "models", "smallclass-demo")
    )
    shutil.copytree(model.artifact.directory, directory / "models" / "science")
    shutil.copy(model.report.page, directory / "models")
    return directory


def test_bentoml_serve_works_from_the_bentofile_on_loopback(checkout, model):
    with run_server(["bentoml", "serve"], directory=checkout) as service:
        assert fetch_confidence(service) == model.classify(ANSWER)[0].confidence
        sockets = psutil.Process(service.process.pid).net_connections()
        assert {connection.laddr.ip for connection in sockets if connection.status == "LISTEN"} == {
            "127.0.0.1"
        }


def test_the_built_bento_serves_from_its_own_package_and_model(checkout, model, tmp_path):
    tag = run_module("bentoml", "build", "--output", "tag", cwd=checkout).rpartition("__tag__:")[2]
    bento_path = bentoml.get(tag).path
    run_module("build", "--wheel", "--outdir", str(tmp_path), f"{bento_path}/src")
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    with (tmp_path / "installed/smallclass/__init__.py").open("a") as package:
        package.write("print('the carried copy', flush=True)")
    first_on_path = {"PYTHONPATH": str(tmp_path / "installed")}
    with run_server(["bentoml", "serve", tag], first_on_path, tmp_path) as service:
        assert fetch_confidence(service) == model.classify(ANSWER)[0].confidence
        assert "the carried copy" in service.log.read_text()
    refused = subprocess.run(
        [sys.executable, "-m", "bentoml", "serve", tag, "--host", "0.0.0.0"],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (refused.returncode, "SMALLCLASS_API_KEY" in refused.stderr) == (2, True)
    assert [path.name for path in Path(bento_path, "src/models").iterdir()] == ["science"]
