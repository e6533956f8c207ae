"""Send requests over HTTP and gRPC, and record the outcome of each."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import aiohttp
import grpc

from smallclass.serving.launch import RunningServer
from smallclass.v1 import classify_pb2, classify_pb2_grpc

PROTOCOLS = ("http", "grpc")


@dataclass(frozen=True, slots=True)
class RequestRecord:
    protocol: str
    started: float
    seconds: float
    code: str
    """The code of the service's refusal, or else `ok` or `no_reply`."""
    version: str = ""
    confidence: float = 0
    """The lowest among the first answer's marks."""


@dataclass
class Traffic:
    session: aiohttp.ClientSession
    stub: classify_pb2_grpc.ClassifierStub
    records: list[RequestRecord] = field(default_factory=list)
    causes: Counter[str] = field(default_factory=Counter)
    """Why requests got no reply."""

    async def send(self, protocol: str, body: dict) -> RequestRecord:
        started = time.monotonic()
        outcome = await (self._send_http if protocol == "http" else self._send_grpc)(body)
        self.records.append(RequestRecord(protocol, started, time.monotonic() - started, *outcome))
        return self.records[-1]

    @asynccontextmanager
    async def run_clients(self, count: int, bodies: Iterator[dict]):
        """Keep `count` clients busy, half of them on each protocol."""
        is_running = True

        async def run_client(protocol: str) -> None:
            while is_running:
                if (await self.send(protocol, next(bodies))).code != "ok":
                    await asyncio.sleep(0.1)

        protocols = itertools.islice(itertools.cycle(PROTOCOLS), count)
        running = asyncio.gather(*map(run_client, protocols))
        try:
            yield
        finally:
            is_running = False
            await running

    def count_outcomes(self) -> dict[str, int]:
        return dict(sorted(Counter(f"{s.protocol} {s.code}" for s in self.records).items()))

    async def _send_http(self, body: dict) -> tuple:
        try:
            async with self.session.post("/classify", json=body) as response:
                reply = await response.json()
        except (aiohttp.ClientError, TimeoutError) as error:
            self.causes[type(error).__name__] += 1
            return ("no_reply",)
        if not response.ok:
            return (reply["code"],)
        marks = reply["results"][0]["criteria"].values()
        return "ok", reply["version"], min(mark["confidence"] for mark in marks)

    async def _send_grpc(self, body: dict) -> tuple:
        try:
            reply = await self.stub.Classify(classify_pb2.ClassifyRequest(**body), timeout=300)
        except grpc.aio.AioRpcError as error:
            code = dict(iter(error.trailing_metadata())).get("smallclass-code")
            if not code:
                self.causes[error.code().name] += 1
            return (code or "no_reply",)
        marks = reply.results[0].criteria.values()
        return "ok", reply.version, min(mark.confidence for mark in marks)


@asynccontextmanager
async def connect_traffic(service: RunningServer):
    # The service closes a connection that is idle for 5 seconds, so the client closes it first.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
    options = [("grpc.max_receive_message_length", -1), ("grpc.max_reconnect_backoff_ms", 1000)]
    async with (
        aiohttp.ClientSession(service.url, connector=connector) as session,
        grpc.aio.insecure_channel(service.grpc_address, options) as channel,
    ):
        yield Traffic(session, classify_pb2_grpc.ClassifierStub(channel))
