"""Run SetFit and Infinity from their own virtual environments."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from benchmarks.peers import MINILM
from smallclass.hub import get_encoder
from smallclass.hub.download import download_files
from smallclass.serving.launch import reserve_port

_NO_TELEMETRY = {"DO_NOT_TRACK": "1", "BENTOML_DO_NOT_TRACK": "true", "ORT_DISABLE_TELEMETRY": "1"}
_ROOT = Path(__file__).parents[1]


def add_peer_arguments(parser: argparse.ArgumentParser) -> None:
    def parse_path(text: str) -> Path:
        return Path(text).absolute()

    parser.add_argument(
        "--setfit", type=parse_path, help="A virtual environment with setfit and bentoml."
    )
    parser.add_argument(
        "--infinity", type=parse_path, help="One with infinity-emb[server,optimum]."
    )


@contextmanager
def serve_setfit(environment: Path) -> Iterator[str]:
    """Yields the URL that takes {"texts": [...]}."""
    command = [environment / "bin/bentoml", "serve", "benchmarks.setfit_service:SetFit"]
    with _run_peer_server(command, "/readyz", _ROOT) as url:
        yield f"{url}/classify"


@contextmanager
def serve_infinity(environment: Path) -> Iterator[str]:
    """Yields the embeddings URL. Infinity gets smallclass's int8 graph of all six layers."""
    command = [environment / "bin/infinity_emb", "v2", "--engine", "optimum"]
    # With Optimum 2, Infinity finds a local graph only in its working directory.
    command += ["--device", "cpu", "--model-id", ".", "--log-level", "warning", "--no-model-warmup"]
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = shutil.copytree(
            download_files(MINILM, "*.json", "*.txt"),
            Path(temporary_directory, "minilm"),
            ignore=shutil.ignore_patterns("*.safetensors"),
        )
        graph = get_encoder(MINILM).directory / "model.int8.onnx"
        shutil.copyfile(graph, directory / "model_quantized.onnx")
        with _run_peer_server(command, "/health", directory) as url:
            yield f"{url}/embeddings"


def build_infinity_body(texts: list[str]) -> dict:
    return {"input": texts, "encoding_format": "base64"}


def time_setfit_predictions(environment: Path, text_lists: list[list[str]]) -> list[float]:
    """The seconds that one call of `predict` takes for each list."""
    command = [environment / "bin/python", "-m", "benchmarks.setfit_service"]
    output = subprocess.check_output(
        command,
        input=json.dumps(text_lists),
        text=True,
        cwd=_ROOT,
        env=_build_variables(),
        stderr=subprocess.DEVNULL,
    )
    return json.loads(output.splitlines()[-1])


def _build_variables() -> dict[str, str]:
    """A peer uses every core, and only its own packages."""
    excluded = ("OMP_NUM_THREADS", "PYTHONPATH")
    return {k: v for k, v in os.environ.items() if k not in excluded} | _NO_TELEMETRY


@contextmanager
def _run_peer_server(command: list[object], readiness_path: str, directory: Path) -> Iterator[str]:
    port = reserve_port()
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [*map(str, command), "--host", "127.0.0.1", "--port", str(port)],
            env=_build_variables(),
            cwd=directory,
            stdout=log,
            stderr=log,
        )
        try:
            while process.poll() is None:
                with suppress(httpx.HTTPError):
                    httpx.get(url + readiness_path, trust_env=False).raise_for_status()
                    break
                time.sleep(0.2)
            else:
                log.seek(0)
                raise SystemExit(log.read())
            yield url
        finally:
            process.terminate()
            process.wait()
