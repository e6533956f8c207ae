"""Mark short answers from a few dozen examples, and say how far to trust each mark."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# These libraries report usage to their makers unless told otherwise before they are imported.
os.environ.setdefault("BENTOML_DO_NOT_TRACK", "true")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from smallclass import logs
    from smallclass.classification.inference.model import Model, load
    from smallclass.classification.inference.tables import classify
    from smallclass.classification.report.evaluate import evaluate
    from smallclass.classification.training.train import train
    from smallclass.classification.workflows.augment import augment
    from smallclass.classification.workflows.publish import publish
    from smallclass.errors import SmallclassError
    from smallclass.ranking.rank import rank
    from smallclass.runner import run
    from smallclass.serving.launch import serve
    from smallclass.store.rollback import rollback

__all__ = [
    "Model",
    "SmallclassError",
    "augment",
    "classify",
    "evaluate",
    "load",
    "logs",
    "publish",
    "rank",
    "rollback",
    "run",
    "serve",
    "train",
]

_EXPORT_MODULES = {
    "Model": "classification.inference.model",
    "SmallclassError": "errors",
    "augment": "classification.workflows.augment",
    "classify": "classification.inference.tables",
    "evaluate": "classification.report.evaluate",
    "load": "classification.inference.model",
    "publish": "classification.workflows.publish",
    "rank": "ranking.rank",
    "rollback": "store.rollback",
    "run": "runner",
    "serve": "serving.launch",
    "train": "classification.training.train",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts quickly."""
    if name == "__version__":
        return import_module("importlib.metadata").version("smallclass")
    if name == "logs":
        return import_module("smallclass.logs")
    if name not in _EXPORT_MODULES:
        raise AttributeError(f"module 'smallclass' has no attribute {name!r}")
    return getattr(import_module(f"smallclass.{_EXPORT_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
