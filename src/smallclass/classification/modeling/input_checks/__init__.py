"""Checks of an answer's text against the marked answers. They need no encoder."""

from smallclass.classification.modeling.input_checks.checker import InputCheck, InputChecker
from smallclass.classification.modeling.input_checks.fitting import (
    FittedInputChecker,
    fit_input_checker,
)
from smallclass.classification.modeling.input_checks.statistics import InputStatistics

__all__ = [
    "FittedInputChecker",
    "InputCheck",
    "InputChecker",
    "InputStatistics",
    "fit_input_checker",
]
