"""Run tasks in parallel. Each task uses one thread, so the core count changes no result."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

from smallclass.errors import SmallclassError


@cache
def get_thread_count() -> int:
    """SMALLCLASS_THREADS, or else the cores that the container's CPU limit allows."""
    setting = os.environ.get("SMALLCLASS_THREADS")
    if not setting:
        from joblib import cpu_count

        return int(cpu_count())
    if not setting.isdecimal() or int(setting) < 1:
        raise SmallclassError(f"SMALLCLASS_THREADS is {setting!r}. Set it to 1 or more.")
    return int(setting)


@lru_cache(maxsize=1)
def _get_controller(module_count: int) -> Any:
    """Cached per `module_count`, because importing SciPy loads a second BLAS library."""
    return ThreadpoolController()


class _SingleThreadedBlas:
    """Limits BLAS to one thread while any thread is in the context, so rounding is repeatable."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entry_count = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._entry_count:
                self._controller = _get_controller(len(sys.modules))
                self._limit = self._controller.limit(limits=1, user_api="blas")
                self._release_ownership()
            self._entry_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._entry_count -= 1
            if not self._entry_count:
                self._limit.restore_original_limits()
                self._release_ownership()

    def _release_ownership(self) -> None:
        """Once a thread has set a limit, threadpoolctl ignores the others until a `with` ends."""
        with self._controller.limit():
            pass


single_threaded = _SingleThreadedBlas()


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """An ordered, parallel `map` that runs at most two items per thread ahead of the consumer."""
    futures: deque[Future[Result]] = deque()
    with single_threaded, ThreadPoolExecutor(get_thread_count()) as pool:
        try:
            for item in items:
                futures.append(pool.submit(function, item))
                if len(futures) > 2 * get_thread_count():
                    yield futures.popleft().result()
            while futures:
                yield futures.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
