"""The protocol-independent handling of one request."""

import asyncio
import time
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from smallclass.errors import translate_validation_errors
from smallclass.serving.errors import Failure
from smallclass.serving.metrics import LATENCY, QUEUE, REQUESTS
from smallclass.serving.transport.limits import Reserve, check_shape

Handler = Callable[[Any, Any], Awaitable[BaseModel]]
Reader = Callable[[Reserve], Awaitable[Any]]


@dataclass(frozen=True)
class Endpoint:
    name: str
    rpc: str
    """The gRPC method, such as "smallclass.v1.Classifier.Classify"."""
    request: type[BaseModel]
    reply: type[BaseModel]
    handler: Handler

    async def call(self, service: Any, protocol: str, read: Reader) -> BaseModel:
        """The reply or a `Failure`. Cancel it if the client disconnects."""
        started, model, code = time.perf_counter(), "", "abandoned"
        try:
            reply = await self._run_in_queue(service, read)
            model, code = getattr(reply, "model", None) or "", "ok"
            LATENCY.labels(self.name, protocol, model).observe(time.perf_counter() - started)
            return reply
        except Exception as error:
            failure = Failure.from_exception(error)
            code = failure.code
            # Its frames hold the request, in cycles that may wait long for the garbage collector.
            traceback.clear_frames(error.__traceback__)
            return failure
        finally:
            REQUESTS.labels(self.name, protocol, model, code).inc()

    async def _run_in_queue(self, service: Any, read: Reader) -> BaseModel:
        queue = service.request_queue
        queue.check_capacity()
        with queue.track_bytes() as reserve:
            async with asyncio.timeout(service.settings.timeout_seconds):
                fields = await read(reserve)
                with queue.acquire_slot(), QUEUE.labels(self.name).track_inprogress():
                    return await self.handler(service, self._validate_request(fields))

    def _validate_request(self, fields: Any) -> BaseModel:
        check_shape(fields)
        with translate_validation_errors("The request"):
            return self.request.model_validate(fields)
