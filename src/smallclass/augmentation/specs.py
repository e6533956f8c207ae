"""Build a plugin from its spec."""

import inspect
import re
from collections.abc import Mapping
from typing import Any

from pydantic import BeforeValidator

from smallclass import registry
from smallclass.errors import SmallclassError

Spec = str | dict[str, Any]
"""`self`, `self:3`, `self:level=3` or, in a job file, `{name: self, level: 3}`."""

plus_separated = BeforeValidator(
    lambda value: value.split("+") if isinstance(value, str) else value
)
"""Accepts a list written as `de+fr` on the command line."""


def build_plugin(kind: str, spec: str | Mapping[str, Any]) -> Any:
    """A value without a key is assigned to the plugin's first field."""
    if isinstance(spec, str):
        name, _, text = spec.partition(":")
        plugin = registry.load_plugin(kind, name)
        pairs = (part.partition("=") for part in text.split(",") if part)
        field_names = [*inspect.get_annotations(plugin), *plugin.model_fields]
        default_field = next((field for field in field_names if field in plugin.model_fields), "")
        options = dict(
            (key, value) if separator else (default_field or key, key)
            for key, separator, value in pairs
        )
    else:
        options = dict(spec)
        if "name" not in options:
            raise SmallclassError(f"Each {kind} needs a name, as in {{name: NAME, OPTION: VALUE}}.")
        name = str(options.pop("name"))
        plugin = registry.load_plugin(kind, name)
    return plugin.validate_options(options, f"The {kind} {name!r}")


def get_spec_name(spec: str | Mapping[str, Any]) -> str:
    """A short name for reports: `self:3` unchanged, and a spec with more options by name only."""
    text = spec if isinstance(spec, str) else str(spec.get("name"))
    return text if re.fullmatch(r"\w+(:\w+)?", text) else text.partition(":")[0]
