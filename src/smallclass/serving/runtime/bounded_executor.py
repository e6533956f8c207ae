"""Threads for slow calls to a generator, with a bounded backlog."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor

from smallclass.progress import Progress
from smallclass.serving.errors import BusyError

_BACKLOG_PER_THREAD = 8


class BoundedExecutor:
    """Separate from the batcher's threads, so that slow calls delay no prediction."""

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "smallclass-generating")
        self._slots = threading.BoundedSemaphore(threads * _BACKLOG_PER_THREAD)

    async def run[Result](self, function: Callable[[Progress], Result]) -> Result:
        """If the request is cancelled, `function` stops when it next reports progress."""
        if not self._slots.acquire(blocking=False):
            raise BusyError("other requests are waiting for the generator")
        cancelled = threading.Event()

        def check_cancelled(stage: str, completed_count: int, total: int) -> None:
            if cancelled.is_set():
                raise CancelledError

        future = self._pool.submit(function, check_cancelled)
        future.add_done_callback(lambda _: self._slots.release())
        try:
            return await asyncio.wrap_future(future)
        finally:
            cancelled.set()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
