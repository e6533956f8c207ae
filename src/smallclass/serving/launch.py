"""Start the service: in the foreground, or in a child process for as long as it is needed."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from smallclass.errors import SmallclassError

_START_SECONDS = 120


def serve(*models: str | os.PathLike[str], **settings: Any) -> None:
    """Serve over HTTP and gRPC until stopped. The settings are those of `smallclass serve`."""
    from smallclass.serving.settings import Settings

    overrides = {name: value for name, value in settings.items() if value is not None}
    validated = Settings.read(**overrides, **({"models": list(map(str, models))} if models else {}))
    # BentoML's workers are other processes, which read their settings from the environment.
    os.environ.update(validated.to_environment())
    from smallclass.serving.all_endpoints import all_endpoints_service

    all_endpoints_service.serve_http(host=str(validated.host), port=validated.port)


@dataclass(frozen=True)
class RunningServer:
    process: subprocess.Popen[bytes]
    url: str
    grpc_address: str
    log: Path


def reserve_port() -> int:
    """A free loopback port for a child process, which must bind it with SO_REUSEADDR.

    The port is left in TIME_WAIT, so for a minute the kernel gives it to no other socket.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
        with socket.create_connection(("127.0.0.1", port)):
            listener.accept()[0].close()
    return port


@contextmanager
def run_server(
    command: Sequence[object],
    environment: Mapping[str, str] | None = None,
    directory: Path | None = None,
) -> Iterator[RunningServer]:
    """Run `python -m COMMAND --port N` on free loopback ports, and stop it afterwards."""
    port, grpc_port = reserve_port(), reserve_port()
    ports = {"SMALLCLASS_HOST": "127.0.0.1", "SMALLCLASS_GRPC_PORT": str(grpc_port)}
    variables = {**os.environ, **ports, **(environment or {})}
    scheme = "https" if variables.get("SMALLCLASS_TLS_CERT") else "http"
    with tempfile.NamedTemporaryFile(suffix=".log") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", *map(str, command), "--port", str(port)],
            env=variables,
            cwd=directory,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            service = RunningServer(
                process, f"{scheme}://127.0.0.1:{port}", f"127.0.0.1:{grpc_port}", Path(log.name)
            )
            _wait_until_ready(service)
            yield service
        finally:
            process.terminate()
            process.wait()


def _wait_until_ready(service: RunningServer) -> None:
    deadline = time.monotonic() + _START_SECONDS
    # A child process on loopback, whose certificate need not be valid for that address.
    with httpx.Client(trust_env=False, timeout=1, verify=False) as client:
        while service.process.poll() is None and time.monotonic() < deadline:
            try:
                client.get(f"{service.url}/readyz").raise_for_status()
                return
            except httpx.HTTPError:
                time.sleep(0.05)
    raise SmallclassError(f"The service did not start:\n{service.log.read_text()[-3000:]}")
