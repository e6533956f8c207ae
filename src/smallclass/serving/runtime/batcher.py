"""The one queue of CPU work, shared by HTTP and gRPC."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from smallclass.serving.errors import BusyError

_MAX_QUEUED_BATCHES = 4096
_SMALL_REQUEST_BATCHES = 8
_MAX_COUNTED_BATCHES = 512
"""The cap on one request's contribution to `_MAX_QUEUED_BATCHES`."""


class Batcher:
    """Runs requests' batches on a thread per core.

    Nothing waits for a batch to fill. A request has only a batch per thread in the queue at once,
    so large and small requests interleave, and cancellation takes effect early. The batches
    of unfinished requests are limited, which bounds the results that are held in memory.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads, "smallclass")
        self._batches = 0

    async def map[Item, Result](
        self, function: Callable[[Item], Result], batches: Sequence[Item]
    ) -> list[Result]:
        loop = asyncio.get_running_loop()
        if len(batches) == 1:
            return [await loop.run_in_executor(self._pool, function, batches[0])]
        counted = min(len(batches), _MAX_COUNTED_BATCHES)
        if counted > _SMALL_REQUEST_BATCHES and self._batches + counted > _MAX_QUEUED_BATCHES:
            raise BusyError("other large requests are running")
        pending, results = enumerate(batches), {}

        async def consume_batches() -> None:
            for index, batch in pending:
                results[index] = await loop.run_in_executor(self._pool, function, batch)

        consumers = [asyncio.create_task(consume_batches()) for _ in range(self._threads)]
        self._batches += counted
        try:
            await asyncio.gather(*consumers)
        finally:
            self._batches -= counted
            for consumer in consumers:
                consumer.cancel()
        return [results[index] for index in range(len(batches))]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
