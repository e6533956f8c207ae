"""A real S3 server on loopback, with one empty bucket named `models`."""

import json
import subprocess
import time
from contextlib import contextmanager

import pytest
import s3fs
from botocore.exceptions import BotoCoreError
from support import require_program

from smallclass.serving.launch import reserve_port

KEYS = {"accessKey": "test-key", "secretKey": "test-secret"}
_PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


@contextmanager
def run_s3_server(directory):
    """Yields the variables that point an S3 client at it."""
    identity = {
        "name": "test",
        "credentials": [KEYS],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {name: reserve_port() for name in _PORTS}
    options = ports | {
        "dir": directory,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 16,
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": directory / "s3.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    command = [
        require_program("weed"),
        "server",
        *(f"-{name}={value}" for name, value in options.items()),
    ]
    with (directory / "weed.log").open("w") as log:
        server = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log)
    try:
        url = f"http://127.0.0.1:{ports['s3.port']}"
        _make_bucket(url, server, directory / "weed.log")
        yield {
            "AWS_ACCESS_KEY_ID": KEYS["accessKey"],
            "AWS_SECRET_ACCESS_KEY": KEYS["secretKey"],
            "AWS_ENDPOINT_URL": url,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
    finally:
        server.kill()
        server.wait()


def _make_bucket(url, server, log):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        client = s3fs.S3FileSystem(
            key=KEYS["accessKey"], secret=KEYS["secretKey"], endpoint_url=url
        )
        deadline = time.monotonic() + 120
        while server.poll() is None and time.monotonic() < deadline:
            try:
                client.makedirs("models", exist_ok=True)
                client.pipe_file("models/ready", b"ready")
                client.rm_file("models/ready")
                return
            except OSError, BotoCoreError:
                time.sleep(0.2)
    pytest.fail(f"seaweedfs did not start:\n{log.read_text()[-3000:]}")
