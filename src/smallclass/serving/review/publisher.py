"""Publish a service's held predictions for review. A request waits only for the local spool."""

import asyncio
import logging
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, Self

from prometheus_client import Counter, Gauge
from pydantic import Field, TypeAdapter, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from smallclass import registry
from smallclass.classification.inference.model import Model
from smallclass.classification.review.items import (
    ReviewItem,
    ReviewRejectedError,
    build_review_items,
)
from smallclass.classification.schema import Answer, Result
from smallclass.errors import SmallclassError, translate_validation_errors
from smallclass.serving.review.spool import Spool

_ANSWERS = Counter(
    "smallclass_review_answers",
    "Answers for reviewers: queued, not_queued, sent or rejected.",
    ["outcome"],
)
_SPOOLED = Gauge(
    "smallclass_review_spool_bytes",
    "What the spool holds.",
    ["dataset"],
    multiprocess_mode="livemax",
)
_ITEMS = TypeAdapter(list[ReviewItem])
_ITEMS_PER_SEND = 500
_MIN_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS = 1, 30

_log = logging.getLogger(__name__)


class Outbox(Protocol):
    """Registered under `smallclass.review_queues`, and made with the name of the dataset."""

    def send(self, items: Sequence[ReviewItem]) -> None:
        """Return once they are stored. Any error but `ReviewRejectedError` causes a retry."""


class ReviewSettings(BaseSettings):
    """docs/review.md describes each."""

    model_config = SettingsConfigDict(env_prefix="SMALLCLASS_REVIEW_", env_ignore_empty=True)

    dataset: str | None = Field(None, max_length=180)
    spool: Path | None = None
    spool_mb: float = Field(1000, gt=0, allow_inf_nan=False)
    audit: float = Field(0, ge=0, le=1)
    outbox: str = "argilla"

    @model_validator(mode="after")
    def _check_spool(self) -> Self:
        if self.dataset and not self.spool:
            raise ValueError("with DATASET, also set SPOOL to a directory on a persistent volume")
        return self


class LiveReview:
    def __init__(self, settings: ReviewSettings, outbox: Outbox, spool: Spool) -> None:
        self._settings, self._outbox, self._spool = settings, outbox, spool
        self._stopped = threading.Event()

    @classmethod
    def from_environment(cls) -> Self | None:
        """None unless the operator has turned it on."""
        with translate_validation_errors("The review settings (SMALLCLASS_REVIEW_<NAME>)"):
            settings = ReviewSettings()
        if not (settings.dataset and settings.spool):
            return None
        outbox = registry.load_plugin("review_queue", settings.outbox)(settings.dataset)
        return cls(settings, outbox, Spool(settings.spool, int(settings.spool_mb * 1e6)))

    def start(self) -> None:
        # Initialise each series to 0, so that an alert on `increase` sees the first event.
        for outcome in ("queued", "not_queued", "sent", "rejected"):
            _ANSWERS.labels(outcome)
        threading.Thread(target=self._run_send_loop, daemon=True).start()

    def stop(self) -> None:
        """An interrupted send is repeated after the next start. Sending is idempotent."""
        self._stopped.set()

    async def queue(self, model: Model, answers: Sequence[Answer], results: list[Result]) -> None:
        """Set `queued` on each result that needs review."""
        if self._settings.audit or any(result.needs_review for result in results):
            await asyncio.to_thread(self._queue, model, answers, results)

    def _queue(self, model: Model, answers: Sequence[Answer], results: list[Result]) -> None:
        items = [
            item.model_copy(update={"live": True})
            for answer, result in zip(answers, results, strict=True)
            for item in build_review_items(model, answer, result, self._settings.audit)
        ]
        if not items:
            return
        queued = self._spool.put(_ITEMS.dump_json(items, exclude_defaults=True))
        _ANSWERS.labels("queued" if queued else "not_queued").inc(len(items))
        for result in results:
            result.queued = queued if result.needs_review else None

    def _run_send_loop(self) -> None:
        backoff_seconds = 0.0
        while not self._stopped.wait(backoff_seconds):
            try:
                self.drain()
                # Listing a large spool is slow, so the interval grows with its size.
                backoff_seconds = _MIN_BACKOFF_SECONDS + self._spool.used_bytes / 1e8
            except Exception as error:
                # Only our own messages are known to quote no answer.
                cause = error if isinstance(error, SmallclassError) else type(error).__name__
                _log.warning("Answers for review stay in the spool. %s", cause)
                backoff_seconds = min(
                    2 * backoff_seconds + _MIN_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS
                )

    def drain(self) -> None:
        """Send all pending files, unless another process holds the send lock."""
        with self._spool.acquire_send_lock() as acquired:
            pending = self._spool.list_pending()
            _SPOOLED.labels(self._settings.dataset).set(self._spool.used_bytes)
            batch: dict[Path, list[ReviewItem]] = {}
            for path in pending if acquired else ():
                try:
                    batch[path] = _ITEMS.validate_json(path.read_bytes())
                except ValidationError:
                    self._reject(path, 1, "It is damaged.")
                if path == pending[-1] or sum(map(len, batch.values())) >= _ITEMS_PER_SEND:
                    self._send(batch)
                    batch = {}

    def _send(self, files: dict[Path, list[ReviewItem]]) -> None:
        items = [item for file_items in files.values() for item in file_items]
        try:
            self._outbox.send(items)
        except ReviewRejectedError as error:
            for path, file_items in files.items():
                if len(files) > 1:
                    self._send({path: file_items})
                else:
                    self._reject(path, len(file_items), str(error))
            return
        for path in files:
            self._spool.remove(path)
        _ANSWERS.labels("sent").inc(len(items))

    def _reject(self, path: Path, count: int, cause: str) -> None:
        self._spool.reject(path)
        _ANSWERS.labels("rejected").inc(count)
        _log.error("%s in the spool was set aside as .rejected. %s", path.name, cause)
