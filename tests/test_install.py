"""Install outside the checkout, as a user would, with nothing but what is declared."""

import http.server
import os
import shutil
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from store.seaweed import run_s3_server
from support import ROOT, read_example_rows, require_program

from smallclass.hub import ONNX_REPOSITORIES
from smallclass.tables import Table, write_table

OPTIONAL = {"torch", "transformers", "openai", "argilla", "s3fs", "spellchecker"}


def run_uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


@dataclass
class Installation:
    """A virtual environment, and a working directory that contains a.csv."""

    directory: Path
    wheel: Path

    def install(self, *requirements):
        """Whatever these do not need is removed."""
        run_uv("pip", "install", "--exact", "--python", self.directory / "venv", *requirements)

    def run(self, name, *arguments, code=0, **variables):
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        process = subprocess.run(
            [self.directory / "venv" / "bin" / name, *map(str, arguments)],
            cwd=self.directory,
            env=environment | variables,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert process.returncode == code, process.stdout + process.stderr
        assert "Traceback" not in process.stderr, process.stderr
        return process.stdout + process.stderr

    def run_smallclass(self, command, **options):
        return self.run("smallclass", *command.split(), **options)

    def list_extras(self):
        return {name for name in OPTIONAL if (self.packages / name).exists()}

    @property
    def packages(self):
        return next(self.directory.glob("venv/lib/*/site-packages"))


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installation")
    run_uv("build", ROOT, "--out-dir", directory / "dist")
    run_uv("venv", "--python", sys.executable, directory / "venv")
    write_table(Table.from_records(read_example_rows("puddle", 12)), directory / "a.csv")
    return Installation(directory, next(directory.glob("dist/*.whl")))


@pytest.fixture
def unauthorized_url():
    """Always responds 401. A client reports that only if all its dependencies import."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def refuse(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_error(401)

        do_GET = do_POST = refuse

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_base_install_runs_the_demo_without_torch(installation, source):
    require_program("git")
    installation.install(installation.wheel if source == "wheel" else f"git+{ROOT.as_uri()}")
    assert not installation.list_extras()
    output = installation.run_smallclass(f"demo --out {source}")
    assert "released" in output
    assert (installation.directory / source / "science.yaml").is_file()


def test_the_base_install_can_load_every_built_in_part_or_name_its_extra(installation):
    installation.install(installation.wheel)
    script = """
from importlib.metadata import distribution
from smallclass import SmallclassError

for entry in distribution("smallclass").entry_points:
    try:
        entry.load()
        print(entry.group)
    except SmallclassError as error:
        assert "pip install" in str(error), error
"""
    assert "smallclass.readers" in installation.run("python", "-c", script)
    assert "'.[torch]'" in installation.run_smallclass("train a.csv --out m --finetune", code=2)


def test_without_a_network_the_message_leads_to_a_local_encoder_that_works(installation):
    installation.install(installation.wheel)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        offline = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HUB_CACHE": str(installation.directory / "hub"),
            "SMALLCLASS_CACHE": str(installation.directory / "cache"),
        }
        message = installation.run_smallclass("train a.csv --out m", code=2, **offline)
        (repository,) = [
            name for name in ONNX_REPOSITORIES.values() if f"download {name} " in message
        ]
        assert "--encoder DIRECTORY" in message
        directory = snapshot_download(repository, allow_patterns=["*.json", "onnx/model.onnx"])
        installation.run_smallclass(
            f"train a.csv --out m --augment none --encoder {directory}", **offline
        )
        assert "Wrote 12 rows" in installation.run_smallclass(
            "classify m a.csv --out b.csv", **offline
        )


def test_the_s3_extra_alone_publishes_and_reads_a_model(installation, tmp_path):
    installation.install(f"{installation.wheel}[s3]")
    assert installation.list_extras() == {"s3fs"}
    installation.run_smallclass("train a.csv --out m --augment none")
    with run_s3_server(tmp_path) as variables:
        variables["SMALLCLASS_CACHE"] = str(tmp_path / "cache")
        script = "import sys, smallclass.store as store; store.copy_model(*sys.argv[1:])"
        installation.run("python", "-c", script, "m", "s3://models/m", **variables)
        output = installation.run_smallclass(
            "classify s3://models/m a.csv --out b.csv", **variables
        )
    assert "Wrote 12 rows" in output


def test_the_llm_extra_alone_calls_an_endpoint(installation, unauthorized_url):
    installation.install(f"{installation.wheel}[llm]")
    assert installation.list_extras() == {"openai"}
    command = "train a.csv --out m --augment llm --generator openai:any"
    assert "refused the key" in installation.run_smallclass(
        command, code=2, OPENAI_BASE_URL=unauthorized_url
    )


def test_the_review_extra_alone_calls_argilla(installation, unauthorized_url):
    installation.install(f"{installation.wheel}[review]")
    assert installation.list_extras() == {"argilla"}
    variables = {"ARGILLA_API_URL": unauthorized_url, "ARGILLA_API_KEY": "wrong"}
    output = installation.run_smallclass("review pull --dataset d --out r.csv", code=2, **variables)
    assert "does not know the key" in output


def test_the_spelling_extra_alone_corrects_a_word(installation):
    installation.install(f"{installation.wheel}[spelling]")
    assert installation.list_extras() == {"spellchecker"}
    script = """
from smallclass.augmentation.translation import Translation, TranslationOptions

print(Translation(TranslationOptions(spelling=True), "en", "de").prepare("it evaperates"))
"""
    assert "it evaporates" in installation.run("python", "-c", script)


def test_the_torch_extra_alone_fine_tunes_and_exports(installation):
    # The installed torch is linked in, since the registry's is a download of gigabytes.
    # Its record lists no files, so that uninstalling cannot reach through the links.
    torch = distribution("torch")
    for name in {file.parts[0] for file in torch.files} - {"..", "__pycache__"}:
        if name.endswith(".dist-info"):
            shutil.copytree(torch.locate_file(name), installation.packages / name)
            (installation.packages / name / "RECORD").write_text("")
        else:
            (installation.packages / name).symlink_to(torch.locate_file(name))
    installation.install(f"{installation.wheel}[torch]", f"torch=={torch.version}")
    assert installation.list_extras() == {"torch", "transformers"}
    options = "--finetune --lora --epochs 1 --folds 2"
    assert "exported to ONNX" in installation.run_smallclass(f"train a.csv --out tuned {options}")
