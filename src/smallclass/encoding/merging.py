"""Merge concurrent calls of a batch function into one call."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import islice


class CallMerger[Item, Result]:
    """Flat combining: the thread that acquires the lock processes every queued call.

    A lone call runs immediately. Calls that arrive while the function runs form the next batch.
    """

    def __init__(self) -> None:
        self._queue: deque[tuple[Sequence[Item], Future[list[Result]]]] = deque()
        self._lock = threading.Lock()

    def run(
        self, function: Callable[[list[Item]], list[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """All callers must pass an equivalent `function` that returns one result per item."""
        future: Future[list[Result]] = Future()
        self._queue.append((items, future))
        with self._lock:
            if not future.done():
                self._process_queue(function)
        return future.result()

    def _process_queue(self, function: Callable[[list[Item]], list[Result]]) -> None:
        calls = [self._queue.popleft() for _ in range(len(self._queue))]
        try:
            results = iter(function([item for items, _ in calls for item in items]))
        except BaseException as error:
            for _, future in calls:
                future.set_exception(error)
        else:
            for items, future in calls:
                future.set_result(list(islice(results, len(items))))
