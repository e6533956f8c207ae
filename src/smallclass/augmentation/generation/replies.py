"""Extract a prompt's fields from a reply. Not every endpoint enforces the JSON schema."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from smallclass.augmentation.generator import Prompt

_MAX_OBJECT_STARTS = 50


def parse_reply(
    text: str, prompt: Prompt, restore: Callable[[str], str | None]
) -> dict[str, str] | None:
    """Return None if a required field is missing or invalid. `restore` undoes the redaction."""
    values = _find_object(text, prompt)
    fields = {}
    for name, allowed_values in prompt.fields.items():
        value = _convert_to_string(values.get(name))
        if value is not None and not allowed_values:
            value = restore(value)
        elif value is not None and name not in prompt.optional_fields:
            value = _match_value(value, allowed_values)
        if value is not None:
            fields[name] = value
        elif name not in prompt.optional_fields:
            return None
    return fields


def _find_object(text: str, prompt: Prompt) -> dict[str, Any]:
    """Find the one JSON object with a field of `prompt`, amid reasoning, fences and prose.

    With two that differ, one may be a quotation from a student, so neither is used.
    """
    if not text.lstrip().startswith("{"):
        text = text.split("</think>", 1)[-1].split("<think>", 1)[0]
    decoder, objects, end = json.JSONDecoder(strict=False), [], 0
    for match in islice(re.finditer(r'\{\s*"', text), _MAX_OBJECT_STARTS):
        if match.start() < end:
            continue
        try:
            candidate, end = decoder.raw_decode(text, match.start())
        except ValueError, RecursionError:
            continue
        if candidate.keys() & prompt.fields.keys() and candidate not in objects:
            objects.append(candidate)
    return objects[0] if len(objects) == 1 else {}


def _convert_to_string(value: object) -> str | None:
    if isinstance(value, int | float):
        return json.dumps(value)
    return value if isinstance(value, str) else None


def _match_value(value: str, allowed_values: Sequence[str]) -> str | None:
    """Match exactly, or else uniquely by number or regardless of case."""
    if value in allowed_values:
        return value
    matches = [other for other in allowed_values if _normalize(other) == _normalize(value)]
    return matches[0] if len(matches) == 1 else None


def _normalize(value: str) -> str | float:
    try:
        return float(value.replace(",", "."))
    except ValueError:
        return value.strip().casefold()
