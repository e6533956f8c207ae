"""A real Argilla server on loopback, without Docker, for the tests and the benchmark.

The first use installs it with micromamba and pip. Each use starts from an empty database.
"""

import os
import pwd
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from smallclass.serving.launch import reserve_port

VERSION = "2.8.0"
# Not under the home directory: OpenSearch refuses to run as root, and others cannot enter root's.
HOME = Path(os.environ.get("SMALLCLASS_TEST_ARGILLA", f"/var/tmp/smallclass-argilla-{VERSION}"))
# The server lags behind Python's releases, so it has an interpreter of its own.
PROGRAMS = ["opensearch=2.19.1", "openjdk=21", "redis-server", "python=3.11", "pip"]
# The server's typer needs an old click, and the other two pins allow that.
PACKAGES = [
    f"argilla-server=={VERSION}",
    "click==8.1.8",
    "huggingface_hub==0.36.2",
    "datasets==3.6.0",
]
OWNER, PASSWORD, KEY = "owner", "test-password", "test.key.of.owner"

# conda-forge builds OpenSearch without vector search, so the index must not ask for it.
_LAUNCH = """
import sys, uvicorn
from argilla_server.search_engine import opensearch
from argilla_server._app import app
engine = opensearch.OpenSearchEngine
engine._configure_index_settings = engine.__base__._configure_index_settings
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
"""


@dataclass(frozen=True)
class Argilla:
    url: str

    @property
    def environment(self) -> dict[str, str]:
        return {"ARGILLA_API_URL": self.url, "ARGILLA_API_KEY": KEY}

    def create_client(self, key: str = KEY) -> httpx.Client:
        headers = {"X-Argilla-Api-Key": key}
        return httpx.Client(
            base_url=f"{self.url}/api/v1", headers=headers, trust_env=False, timeout=120
        )


def _build_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def install_server() -> None:
    if (HOME / "complete").exists():
        return
    shutil.rmtree(prefix := HOME / "programs", ignore_errors=True)
    subprocess.check_call(
        ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *PROGRAMS]
    )
    pip = [prefix / "bin/python", "-m", "pip", "install", "-q", "--no-compile", *PACKAGES]
    subprocess.check_call(pip, env=_build_environment())
    (HOME / "complete").touch()


@contextmanager
def run_argilla_server() -> Iterator[Argilla]:
    install_server()
    web, search, transport, redis = (reserve_port() for _ in range(4))
    with ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="argilla-")))
        state.chmod(0o755)
        log = stack.enter_context((state / "log").open("wb"))
        processes = []

        def start_process(*command: object, **options: object) -> None:
            process = subprocess.Popen(
                list(map(str, command)), cwd=state, stdout=log, stderr=log, **options
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            processes.append(process)

        def wait_for_url(url: str) -> None:
            deadline = time.monotonic() + 300
            while time.monotonic() < deadline and all(item.poll() is None for item in processes):
                try:
                    httpx.get(url, trust_env=False).raise_for_status()
                    return
                except httpx.HTTPError:
                    time.sleep(0.3)
            raise RuntimeError(f"Argilla did not start:\n{(state / 'log').read_text()[-3000:]}")

        program, options = _prepare_search_engine(state / "search", search, transport)
        start_process(program, **options)
        start_process(HOME / "programs/bin/redis-server", "--bind", "127.0.0.1", "--port", redis)
        environment = _build_environment() | {
            "ARGILLA_HOME_PATH": str(state / "argilla"),
            "ARGILLA_SEARCH_ENGINE": "opensearch",
            "ARGILLA_ELASTICSEARCH": f"http://127.0.0.1:{search}",
            "ARGILLA_REDIS_URL": f"redis://127.0.0.1:{redis}/0",
            "ARGILLA_ENABLE_TELEMETRY": "0",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_OFFLINE": "1",
        }
        python = HOME / "programs/bin/python"
        owner = f"--first-name Owner --username {OWNER} --role owner --password {PASSWORD}"
        for step in ("migrate", f"users create {owner} --api-key {KEY} --workspace default"):
            command = [python, "-m", "argilla_server", "database", *step.split()]
            subprocess.run(command, env=environment, stdout=log, stderr=log, check=True)
        wait_for_url(f"http://127.0.0.1:{search}/_cluster/health?wait_for_status=yellow")
        start_process(python, "-c", _LAUNCH, web, env=environment)
        wait_for_url(f"http://127.0.0.1:{web}/api/v1/version")
        yield Argilla(f"http://127.0.0.1:{web}")


def _prepare_search_engine(
    directory: Path, port: int, transport: int
) -> tuple[Path, dict[str, object]]:
    home = HOME / "programs/libexec/opensearch"
    (home / "plugins").mkdir(exist_ok=True)
    config = directory / "config"
    config.mkdir(parents=True)
    shutil.copy(home / "config/log4j2.properties", config)
    # The stock options write logs into the installation, which this user may not change.
    default_options = (home / "config/jvm.options").read_text().splitlines()
    options = [line for line in default_options if "logs/" not in line and "HeapDump" not in line]
    (config / "jvm.options").write_text("\n".join(options))
    settings = {
        "discovery.type": "single-node",
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": transport,
        "path.data": directory / "data",
        "path.logs": directory / "logs",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    (config / "opensearch.yml").write_text("".join(f"{k}: {v}\n" for k, v in settings.items()))
    process_options: dict[str, object] = {
        "env": {
            "PATH": os.environ["PATH"],
            "OPENSEARCH_JAVA_HOME": str(HOME / "programs/lib/jvm"),
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
            "OPENSEARCH_PATH_CONF": str(config),
            "OPENSEARCH_TMPDIR": str(directory),
        }
    }
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        for path in (directory, config):
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
        process_options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    return home / "bin/opensearch", process_options
