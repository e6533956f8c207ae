"""Train from the command line, then mark the test rows through HTTP and gRPC."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import grpc
import httpx

from benchmarks.suites import build_suite
from smallclass.serving.launch import run_server
from smallclass.tables import Table, write_table
from smallclass.v1 import classify_pb2, classify_pb2_grpc


def measure_command(*arguments: object) -> tuple[float, float]:
    """A command's seconds, start-up included, and its peak megabytes."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "smallclass", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def measure_suite(name: str, directory: Path) -> dict[str, float]:
    data = build_suite(name)
    write_table(Table.from_records(data.train), directory / "train.csv")
    seconds, megabytes = measure_command(
        "train", directory / "train.csv", "--out", directory / name
    )
    with run_server(["smallclass", "serve", directory / name]) as service:
        body = {"answers": data.answers}
        reply = httpx.post(f"{service.url}/classify", json=body, timeout=300, trust_env=False)
        with grpc.insecure_channel(service.grpc_address) as channel:
            stub = classify_pb2_grpc.ClassifierStub(channel)
            message = stub.Classify(classify_pb2.ClassifyRequest(**body))
    return {
        "http": data.score([r["criteria"]["label"]["label"] for r in reply.json()["results"]]),
        "grpc": data.score([r.criteria["label"].label for r in message.results]),
        "seconds": seconds,
        "megabytes": megabytes,
    }


def main() -> None:
    print(
        "| Suite | Figure | HTTP | gRPC | Seconds to train | Peak MB |\n|---|---|---|---|---|---|"
    )
    for name in ("asap-100", "beetle-50"):
        with tempfile.TemporaryDirectory() as directory:
            results = measure_suite(name, Path(directory))
        print(
            f"| {name} | {build_suite(name).metric} | {results['http']:.3f} "
            f"| {results['grpc']:.3f} | {results['seconds']:.1f} | {results['megabytes']:.0f} |"
        )


if __name__ == "__main__":
    main()
