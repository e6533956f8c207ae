"""The loaded predictors of all models, under one memory limit."""

import os
import threading
from collections.abc import Callable
from functools import cache

from cachetools import LRUCache

from smallclass.classification.inference.predictor import QuestionPredictor
from smallclass.errors import SmallclassError

DEFAULT_MEGABYTES = 700


class PredictorCache:
    """An LRU cache of `size` bytes. An evicted predictor is loaded again on its next use."""

    def __init__(self, size: int) -> None:
        # A predictor larger than `size` must still fit, alone.
        self._predictors = LRUCache[tuple[object, str], QuestionPredictor](
            size, lambda predictor: min(predictor.size, size)
        )
        self._lock = threading.Lock()
        self._dropped: list[object] = []

    @property
    def size(self) -> int:
        return int(self._predictors.currsize)

    def get(
        self, owner: object, question: str, load: Callable[[], QuestionPredictor]
    ) -> QuestionPredictor:
        with self._lock:
            while self._dropped:
                dropped_owner = self._dropped.pop()
                for key in [key for key in self._predictors if key[0] is dropped_owner]:
                    del self._predictors[key]
            if (predictor := self._predictors.get((owner, question))) is None:
                predictor = self._predictors[owner, question] = load()
            return predictor

    def drop(self, owner: object) -> None:
        """Takes no lock, since the garbage collector may call it from inside `get`."""
        self._dropped.append(owner)


@cache
def get_predictor_cache() -> PredictorCache:
    setting = os.environ.get("SMALLCLASS_HEAD_MEMORY_MB") or str(DEFAULT_MEGABYTES)
    if not setting.isdecimal() or int(setting) < 1:
        raise SmallclassError(f"SMALLCLASS_HEAD_MEMORY_MB is {setting!r}. Set it to 1 or more.")
    return PredictorCache(int(setting) << 20)
