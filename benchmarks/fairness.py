"""How long one answer takes: alone, and while a request of 10,000 answers is being marked.

python -m benchmarks.fairness
"""

import asyncio
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

import smallclass
from benchmarks.traffic import PROTOCOLS, connect_traffic
from smallclass.examples import JOB, MARKED_ANSWERS
from smallclass.serving.launch import RunningServer, run_server
from smallclass.tables import read_table

ROWS = read_table(MARKED_ANSWERS).to_records()
ANSWERS = [{"question": row["question"], "text": row["text"]} for row in ROWS]
SMALL = {"answers": ANSWERS[:1]}
BULK = {"answers": (ANSWERS * 42)[:10_000]}


def print_latencies(name: str, seconds: list[float]) -> None:
    milliseconds = np.percentile(seconds, [50, 99, 100]) * 1000
    print("| {} | {:.1f} | {:.1f} | {:.0f} |".format(name, *milliseconds))


async def send_bulk(service: RunningServer, protocol: str) -> float:
    async with connect_traffic(service) as traffic:
        record = await traffic.send(protocol, BULK)
    if record.code != "ok":
        raise SystemExit(f"The bulk request ended as {record.code}.")
    return record.seconds


async def measure_protocol(service: RunningServer, protocol: str) -> None:
    async with connect_traffic(service) as traffic:
        alone = [(await traffic.send(protocol, SMALL)).seconds for _ in range(300)]
        print_latencies(f"{protocol}, alone", alone[50:])
        bulk, concurrent = asyncio.create_task(send_bulk(service, protocol)), []
        while not bulk.done():
            concurrent.append((await traffic.send(protocol, SMALL)).seconds)
        print_latencies(f"{protocol}, beside a bulk request of {bulk.result():.0f} s", concurrent)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        model = smallclass.run(JOB, file=MARKED_ANSWERS, out=Path(directory, "science"))
        print("| One answer | Median ms | p99 ms | Longest ms |\n|---|---|---|---|")
        timer = timeit.Timer(lambda: model.classify(SMALL["answers"]), timer=time.monotonic)
        print_latencies("In Python, no service", timer.repeat(300, 1)[50:])
        with run_server(["smallclass", "serve", model.artifact.directory]) as service:
            for protocol in PROTOCOLS:
                asyncio.run(measure_protocol(service, protocol))


if __name__ == "__main__":
    main()
