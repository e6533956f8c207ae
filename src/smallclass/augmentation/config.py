"""The options that training and `smallclass augment` share. This module has no heavy imports."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from smallclass.augmentation.specs import Spec
from smallclass.job import Options

MAX_CALLS = 2000
_URL = re.compile(r"https?://[^,]*")

as_list = BeforeValidator(lambda value: [value] if isinstance(value, str | dict | Path) else value)
Specs = Annotated[list[Spec], as_list]
Language = Annotated[str, Field(pattern=r"^[a-z]{2,3}$")]
Descriptions = dict[str, dict[str, str]]
"""Descriptions by criterion and label."""


def _parse_descriptions(value: Any) -> Any:
    """Parse `LABEL=MEANING`, which applies to every criterion that has the label."""
    value = [value] if isinstance(value, str) else value
    if isinstance(value, list) and all("=" in str(item) for item in value):
        return {"": dict(str(item).split("=", 1) for item in value)}
    if isinstance(value, list):
        raise ValueError("write each as LABEL=MEANING")
    return value


class GeneratorOptions(Options):
    generator: Spec = Field(
        "local", description="The language model: local[:MODEL] or openai:MODEL."
    )
    max_calls: int = Field(MAX_CALLS, ge=0, description="The cap on calls to the generator.")
    protect: Annotated[list[str], as_list] = Field(
        [], description="A phrase that must stay as it is."
    )


class AugmentOptions(GeneratorOptions):
    describe: Annotated[Descriptions, BeforeValidator(_parse_descriptions)] = Field(
        {}, description="What a label means, for the generator's prompts, as LABEL=MEANING."
    )


class TranslationOptions(GeneratorOptions):
    translator: Spec = Field(
        "seq2seq", description="seq2seq[:MODEL], llm (the generator) or column:NAME."
    )
    spelling: bool = Field(False, description="Correct spelling first. Needs the spelling extra.")
    acronyms: Path | None = Field(None, description="A glossary of acronyms to spell out first.")


def strip_locations(spec: Any) -> Any:
    """Remove URLs and directory paths from `spec`, so that it can be saved with a model."""
    if isinstance(spec, dict):
        return {key: strip_locations(value) for key, value in spec.items()}
    if isinstance(spec, list):
        return [strip_locations(value) for value in spec]
    if not isinstance(spec, str):
        return spec
    return re.sub(r"(?:^|(?<=[:=]))(?:~|\.\.?|[A-Z]:)?[/\\][^,]*[/\\]", "", _URL.sub("(url)", spec))
