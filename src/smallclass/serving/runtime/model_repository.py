"""The models at the served locations, kept up to date without a restart."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path

from smallclass.errors import SmallclassError
from smallclass.serving.errors import logger
from smallclass.serving.metrics import LOADS, VERSIONS
from smallclass.store import Manifest, ModelArtifact, ModelListing, list_models, open_model

DEFAULT_ROOT = Path("models")
_MAX_BACKOFF_SECONDS = 300

ModelLoader = Callable[[ModelArtifact], None]
"""Puts a model into service, or raises."""


@dataclass(frozen=True)
class _LoadAttempt:
    fingerprint: object
    retry_time: float = inf
    backoff_seconds: float = 0.5


class ModelRepository:
    def __init__(self, locations: Sequence[str]) -> None:
        """Load every model. Raise only if all the models at a location fail to load."""
        self._locations = list(dict.fromkeys(locations))
        self._models: dict[str, ModelArtifact] = {}
        self._locations_by_name: dict[str, str] = {}
        self._attempts: dict[str, _LoadAttempt] = {}
        self._unreachable: set[str] = set()
        self._subscribers: list[tuple[str, ModelLoader]] = []
        self._lock = threading.RLock()
        for location in self._list_locations():
            listings = list_models(location)
            if not listings and locations and not _is_empty_directory(Path(location)):
                raise SmallclassError(f"There is no model at {location} or directly under it.")
            for listing in listings:
                self._claim_name(listing)
            errors = [error for listing in listings if (error := self._try_load(listing))]
            if listings and len(errors) == len(listings):
                raise errors[0]

    def subscribe(self, task: str, load_model: ModelLoader) -> None:
        """Call `load_model` with each model of `task`, now and when one is added or replaced."""
        with self._lock:
            self._subscribers.append((task, load_model))
            for artifact in self._models.values():
                if artifact.manifest.task == task:
                    load_model(artifact)
                    _record_load(artifact)

    def get_manifests(self) -> dict[str, Manifest]:
        """The models in service, by name. Takes no lock, since a load may hold it for seconds."""
        tasks = {task for task, _ in self._subscribers}
        models = self._models.copy().items()
        return {name: model.manifest for name, model in models if model.manifest.task in tasks}

    def watch(self, seconds: float, stopped: threading.Event) -> None:
        while not stopped.wait(seconds):
            self.refresh()

    def refresh(self) -> None:
        """A model that breaks or disappears stays in service as it was."""
        for location in self._list_locations():
            try:
                listings = list_models(location)
            except Exception as error:
                if location not in self._unreachable:
                    logger.error("Cannot look for new models in %s. %s", location, error)
                self._unreachable.add(location)
                continue
            self._unreachable.discard(location)
            for listing in listings:
                self._try_load(listing)

    def _list_locations(self) -> list[str]:
        return self._locations or ([str(DEFAULT_ROOT)] if DEFAULT_ROOT.is_dir() else [])

    def _claim_name(self, listing: ModelListing) -> None:
        claimed_location = self._locations_by_name.setdefault(listing.name, listing.location)
        if claimed_location != listing.location:
            raise SmallclassError(
                f"{claimed_location} and {listing.location} would both be served as "
                f"{listing.name!r}. Rename one of them."
            )

    def _try_load(self, listing: ModelListing) -> Exception | None:
        last = self._attempts.get(listing.location)
        if last is None or last.fingerprint != listing.fingerprint:
            last = _LoadAttempt(listing.fingerprint)
        elif time.monotonic() < last.retry_time:
            return None
        try:
            self._claim_name(listing)
            self._swap_model(open_model(listing.location, private=True))
        except Exception as error:
            # Its other files may still be uploading, so the same manifest is retried.
            backoff_seconds = min(2 * last.backoff_seconds, _MAX_BACKOFF_SECONDS)
            self._attempts[listing.location] = _LoadAttempt(
                listing.fingerprint, time.monotonic() + backoff_seconds, backoff_seconds
            )
            LOADS.labels(listing.name, "refused").inc()
            logger.error("Refused %s; what is in service stays. %s", listing.location, error)
            return error
        self._attempts[listing.location] = _LoadAttempt(listing.fingerprint)
        return None

    def _swap_model(self, new: ModelArtifact) -> None:
        with self._lock:
            old = self._models.get(new.name)
            if old and old.manifest.version == new.manifest.version:
                return
            if old and old.manifest.task != new.manifest.task:
                raise SmallclassError(
                    f"It is a model for '{new.manifest.task}', not for '{old.manifest.task}'."
                )
            for task, load_model in self._subscribers:
                if task == new.manifest.task:
                    load_model(new)
                    _record_load(new)
                    if old:
                        VERSIONS.labels(old.name, old.manifest.version).set(0)
            self._models[new.name] = new


def _record_load(artifact: ModelArtifact) -> None:
    LOADS.labels(artifact.name, "loaded").inc()
    VERSIONS.labels(artifact.name, artifact.manifest.version).set(1)
    logger.info("Serving %s, version %s.", artifact.name, artifact.manifest.version)


def _is_empty_directory(path: Path) -> bool:
    """Whether `path` is a new volume, which may contain `lost+found`."""
    return path.is_dir() and all(entry.name == "lost+found" for entry in path.glob("[!.]*"))
