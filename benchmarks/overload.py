"""Send twice a service's capacity, and record its refusals and its memory.

    python -m benchmarks.overload [--minutes 10] [--cpu 0.15] [--answers 4]

The worker is throttled with SIGSTOP and SIGCONT, as a container's CPU limit does.
"""

import argparse
import asyncio
import itertools
import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

import smallclass
from benchmarks.traffic import PROTOCOLS, Traffic, connect_traffic
from smallclass.examples import JOB, MARKED_ANSWERS
from smallclass.serving.launch import RunningServer, run_server
from smallclass.tables import read_table

_THROTTLE_INTERVAL_SECONDS = 0.02


def find_worker_process(service: RunningServer) -> psutil.Process:
    children = psutil.Process(service.process.pid).children()
    return next(child for child in children if "--worker-id" in child.cmdline())


def generate_bodies(size: int):
    """Texts that never repeat, so that any cache keeps filling."""
    rows, rng = read_table(MARKED_ANSWERS).to_records(), random.Random(0)
    for number in itertools.count():
        sample = rng.choices(rows, k=size)
        yield {
            "answers": [
                {"question": r["question"], "text": f"{r['text']} {number}"} for r in sample
            ]
        }


async def limit_cpu(worker: psutil.Process, cpu_fraction: float) -> None:
    """A token bucket: `worker` is suspended whenever it exceeds `cpu_fraction` of a core."""
    budget_seconds, previous_time, previous_cpu_seconds = (
        0.0,
        time.monotonic(),
        sum(worker.cpu_times()[:2]),
    )
    try:
        while True:
            await asyncio.sleep(_THROTTLE_INTERVAL_SECONDS)
            now, cpu_seconds = time.monotonic(), sum(worker.cpu_times()[:2])
            budget_seconds = min(
                budget_seconds
                + cpu_fraction * (now - previous_time)
                - (cpu_seconds - previous_cpu_seconds),
                cpu_fraction,
            )
            previous_time, previous_cpu_seconds = now, cpu_seconds
            (worker.resume if budget_seconds > 0 else worker.suspend)()
    finally:
        worker.resume()


async def measure_capacity(traffic: Traffic, requests: Iterator[dict], seconds: float) -> float:
    async with traffic.run_clients(32, requests):
        await asyncio.sleep(seconds / 4)
        before = len(traffic.records)
        await asyncio.sleep(seconds)
        return (len(traffic.records) - before) / seconds


async def send_at_rate(
    traffic: Traffic, requests: Iterator[dict], rate: float, seconds: float
) -> None:
    """Open loop: send `rate` requests per second, without waiting for responses."""
    start = time.monotonic()
    async with asyncio.TaskGroup() as group:
        for index, body in zip(range(int(rate * seconds)), requests, strict=False):
            await asyncio.sleep(start + index / rate - time.monotonic())
            group.create_task(traffic.send(PROTOCOLS[index % 2], body))


async def measure_overload(
    service: RunningServer, minutes: int, cpu: float, answer_count: int
) -> None:
    worker, requests = find_worker_process(service), generate_bodies(answer_count)
    limit = asyncio.create_task(limit_cpu(worker, cpu))
    async with connect_traffic(service) as traffic:
        capacity = await measure_capacity(traffic, requests, 20)
        traffic.records.clear()
        print(f"Capacity: {capacity:.0f} requests a second. Offered: {2 * capacity:.0f}.\n")
        print("| Minute | Answered | Refused as busy | Other | Worker MB |\n|---|---|---|---|---|")
        sender = asyncio.create_task(send_at_rate(traffic, requests, 2 * capacity, 60 * minutes))
        reported_count = 0
        for minute in range(1, minutes + 1):
            await asyncio.sleep(60)
            codes = [record.code for record in traffic.records[reported_count:]]
            reported_count += len(codes)
            ok, busy = codes.count("ok"), codes.count("busy")
            cells = minute, ok, busy, len(codes) - ok - busy, worker.memory_info().rss / 1e6
            print("| {} | {:,} | {:,} | {} | {:.1f} |".format(*cells), flush=True)
        await sender
    limit.cancel()
    print(f"\n{traffic.count_outcomes()} {dict(traffic.causes)}")
    for code in ("ok", "busy"):
        if seconds := [record.seconds for record in traffic.records if record.code == code]:
            print(
                "{}: median {:.2f} s, p99 {:.2f} s".format(code, *np.percentile(seconds, [50, 99]))
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--cpu", type=float, default=0.15, help="the worker's share of one core")
    parser.add_argument("--answers", type=int, default=4, help="in each request")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        model = smallclass.run(JOB, file=MARKED_ANSWERS, out=Path(directory, "science"))
        command = ["smallclass", "serve", model.artifact.directory]
        with run_server(command, {"SMALLCLASS_THREADS": "1"}) as service:
            asyncio.run(measure_overload(service, options.minutes, options.cpu, options.answers))
            errors = service.log.read_text().count("[ERROR]")
    print(f"Errors in the log: {errors}")


if __name__ == "__main__":
    main()
