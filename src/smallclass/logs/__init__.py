"""Predict a final score from what a student did in a quiz, and when."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from smallclass.logs.model import ScoreModel, load
    from smallclass.logs.prediction import predict
    from smallclass.logs.training import train

__all__ = ["ScoreModel", "load", "predict", "train"]

_HOMES = {"ScoreModel": "model", "load": "model", "predict": "prediction", "train": "training"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'smallclass.logs' has no attribute {name!r}")
    return getattr(import_module(f"smallclass.logs.{_HOMES[name]}"), name)
