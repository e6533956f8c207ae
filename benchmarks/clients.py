"""Closed-loop clients: each sends one request, waits for the response, and sends the next."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import cycle
from statistics import median

import aiohttp
import grpc
import uvloop

from smallclass.v1 import classify_pb2, classify_pb2_grpc

SECONDS = 6
"""The default duration of a measurement. A warm-up of a quarter of that precedes it."""


@dataclass(frozen=True)
class Speed:
    responses_per_second: float
    median_ms: float


async def _run_clients(
    send: Callable[[object], Awaitable[object]], bodies: list, client_count: int, seconds: float
) -> Speed:
    pending_bodies, latencies = cycle(bodies), []
    start = time.perf_counter() + seconds / 4

    async def run_client() -> None:
        # On a slow server the measurement continues until one response has been recorded.
        while (send_time := time.perf_counter()) < start + seconds or not latencies:
            await send(next(pending_bodies))
            if (now := time.perf_counter()) > start and (now < start + seconds or not latencies):
                latencies.append(now - send_time)

    await asyncio.gather(*(run_client() for _ in range(client_count)))
    return Speed(len(latencies) / seconds, 1000 * median(latencies))


def measure_http_speed(
    url: str, bodies: list[dict], client_count: int, seconds: float = SECONDS
) -> Speed:
    async def measure_speed() -> Speed:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers={"content-type": "application/json"},
            raise_for_status=True,
        ) as session:

            async def send(body: object) -> None:
                async with session.post(url, data=body) as response:
                    await response.read()

            encoded_bodies = [json.dumps(body).encode() for body in bodies]
            return await _run_clients(send, encoded_bodies, client_count, seconds)

    return uvloop.run(measure_speed())


def measure_grpc_speed(
    address: str, bodies: list[dict], client_count: int, seconds: float = SECONDS
) -> Speed:
    async def measure_speed() -> Speed:
        async with grpc.aio.insecure_channel(address) as channel:
            requests = [classify_pb2.ClassifyRequest(**body) for body in bodies]
            send = classify_pb2_grpc.ClassifierStub(channel).Classify
            return await _run_clients(send, requests, client_count, seconds)

    return uvloop.run(measure_speed())
