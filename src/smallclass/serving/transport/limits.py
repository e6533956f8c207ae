"""The limits that hold for every endpoint: a request's shape, and how many wait at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from smallclass.classification.schema import MAX_TEXT_LENGTH
from smallclass.errors import SmallclassError, TooLargeError
from smallclass.serving.errors import BusyError
from smallclass.serving.settings import Settings

MAX_DEPTH = 16
MAX_VALUES = 500_000
MAX_KEYS = 1000
_FULL_BODIES_QUEUED = 8
SMALL_BODY_BYTES = 65_536

Reserve = Callable[[int], None]
"""Reserves this many more bytes for a request, or raises."""


def check_values(count: int) -> None:
    if count > MAX_VALUES:
        raise TooLargeError(f"The request has over {MAX_VALUES:,} values. Send it in parts.")


def check_shape(fields: Any) -> None:
    """Runs before validation, which costs far more for each value."""
    level, count = [fields], 1
    for _ in range(MAX_DEPTH + 1):
        children: list[Any] = []
        for value in level:
            if isinstance(value, str):
                if len(value) > MAX_TEXT_LENGTH:
                    raise TooLargeError(
                        f"A text in the request has {len(value):,} characters; "
                        f"the limit is {MAX_TEXT_LENGTH:,}."
                    )
            elif isinstance(value, dict) and len(value) > MAX_KEYS:
                raise TooLargeError(f"An object in the request has over {MAX_KEYS:,} keys.")
            elif isinstance(value, list | dict):
                check_values(count := count + len(value))
                children += value.values() if isinstance(value, dict) else value
        if not children:
            return
        level = children
    raise SmallclassError(f"The request is nested more than {MAX_DEPTH} deep.")


class RequestQueue:
    """Counts one worker's unanswered requests and their bytes. Used on the event loop only."""

    def __init__(self, settings: Settings) -> None:
        self._max_requests, self._body_limit = settings.max_queue, settings.max_body_bytes
        self._requests = self._bytes = 0

    def check_capacity(self) -> None:
        if self._requests >= self._max_requests:
            raise BusyError(f"{self._max_requests:,} requests are waiting")

    @contextmanager
    def acquire_slot(self) -> Iterator[None]:
        """For a request that has fully arrived, so that a stalled upload blocks no other."""
        self.check_capacity()
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1

    @contextmanager
    def track_bytes(self) -> Iterator[Reserve]:
        reserved = 0

        def reserve(size: int) -> None:
            nonlocal reserved
            reserved += size
            self._bytes += size
            if reserved > self._body_limit:
                raise build_body_size_error(self._body_limit)
            # Large requests must not exhaust the capacity for small ones.
            if reserved > SMALL_BODY_BYTES and self._bytes > _FULL_BODIES_QUEUED * self._body_limit:
                raise BusyError("other large requests are waiting")

        try:
            yield reserve
        finally:
            self._bytes -= reserved


def build_body_size_error(limit: int) -> TooLargeError:
    return TooLargeError(f"The request is over {limit:,} bytes. Send it in parts.")
