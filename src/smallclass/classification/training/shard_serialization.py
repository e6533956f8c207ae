"""Serialize a shard's output in the model format, which is atomic and checksummed."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from smallclass.arrays import Tensors
from smallclass.classification.training.fitting import merge_outputs
from smallclass.classification.training.plan import LearnerOutput
from smallclass.errors import SmallclassError
from smallclass.store import Manifest, ModelArtifact, open_model, save_model

_TASK = "shard"
_TENSOR = "$tensor"


class _Content(BaseModel, arbitrary_types_allowed=True):
    learned: LearnerOutput


def save_shard(directory: Path, output: LearnerOutput, fingerprint: str) -> None:
    tensors: Tensors = {}

    def extract_tensor(value: object) -> object:
        if not isinstance(value, np.ndarray):
            return to_jsonable_python(value)
        tensors[name := str(len(tensors))] = value
        return {_TENSOR: name}

    content = _Content(learned=replace(output, encoders={})).model_dump()
    json_content = json.loads(json.dumps(content, default=extract_tensor))
    try:
        save_model(
            directory,
            task=_TASK,
            job={"settings": fingerprint},
            content=json_content,
            tensors=tensors,
            encoders=output.encoders.values(),
        )
    except OSError:
        # Kubernetes may start a shard twice, and the other process may have finished first.
        if not is_saved(directory, fingerprint):
            raise


def is_saved(directory: Path, fingerprint: str) -> bool:
    """Reads only the manifest. `read_shards` verifies the checksums."""
    try:
        return Manifest.read(directory).job == {"settings": fingerprint}
    except SmallclassError:
        return False


def read_shards(directories: Iterable[Path], fingerprint: str) -> LearnerOutput:
    outputs = []
    for directory in directories:
        artifact = open_model(directory, _TASK)
        if artifact.manifest.job != {"settings": fingerprint}:
            raise SmallclassError(
                f"{directory} was made from other settings or data. Run it again."
            )
        outputs.append(_deserialize_output(artifact))
    return merge_outputs(outputs)


def _deserialize_output(artifact: ModelArtifact) -> LearnerOutput:
    def restore_tensor(fields_by_name: dict[str, Any]) -> object:
        name = fields_by_name.get(_TENSOR)
        return artifact.read_tensor(name) if isinstance(name, str) else fields_by_name

    content = json.loads(json.dumps(artifact.manifest.content), object_hook=restore_tensor)
    encoders = {key: artifact.directory / key for key in artifact.manifest.encoders}
    return replace(_Content.model_validate(content).learned, encoders=encoders)
