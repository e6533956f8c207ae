"""The models that an endpoint uses, by name."""

from collections.abc import Callable

from smallclass.errors import NotFoundError, SmallclassError, format_names
from smallclass.serving.runtime.model_repository import ModelRepository
from smallclass.store import ModelArtifact


class ModelPool[Loaded]:
    """One task's models. A request's name is only ever looked up here, never on disk.

    `load` runs again for each new version, on another thread. If it raises, the old one stays.
    """

    def __init__(
        self, models: ModelRepository, task: str, load: Callable[[ModelArtifact], Loaded]
    ) -> None:
        self._models: dict[str, Loaded] = {}

        def store_model(artifact: ModelArtifact) -> None:
            self._models = self._models | {artifact.name: load(artifact)}

        models.subscribe(task, store_model)

    def get(self, name: str | None) -> Loaded:
        """Call this once a request, so that one version answers all of it."""
        models = self._models
        if name in models:
            return models[name]
        if name or not models:
            raise NotFoundError("model named", name or "", models)
        if len(models) > 1:
            raise SmallclassError(f"Say which model to use: {format_names(models)}.")
        return next(iter(models.values()))
