"""Open a saved model, after verifying its checksums."""

import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from weakref import WeakValueDictionary

from numpy.typing import NDArray
from safetensors import safe_open

from smallclass.encoding import Encoder
from smallclass.encoding.probes import load_verified_encoder
from smallclass.errors import SmallclassError
from smallclass.store.location import Location, locate_model
from smallclass.store.manifest import PROBES_PREFIX, Manifest

_loaded_encoders: WeakValueDictionary[str, Encoder] = WeakValueDictionary()
"""Models that hold the same encoder share one session."""


@dataclass(frozen=True)
class ModelArtifact:
    name: str
    directory: Path
    manifest: Manifest
    encoders: dict[str, Encoder]
    _tensors: Any

    def read_tensor(self, name: str) -> NDArray[Any]:
        """Read one tensor. The file is mapped, so this works after a newer save removed it."""
        tensor: NDArray[Any] = self._tensors.get_tensor(name)
        return tensor


def open_model(
    location: Location, task: str | None = None, *, private: bool = False
) -> ModelArtifact:
    """Open a directory, a BentoML tag or an s3:// address. With `task`, refuse a model for another.

    With `private`, the tensors are mapped from a copy, so that writing over the model's file
    can neither change results nor crash the process.
    """
    name, directory = locate_model(location)
    manifest = Manifest.read(directory)
    if task not in (None, manifest.task):
        raise SmallclassError(f"{location} is a model for '{manifest.task}', not for '{task}'.")
    with ExitStack() as stack:
        paths = {file: directory / file for file in [*manifest.files, manifest.tensors]}
        if private and paths[manifest.tensors].is_file():
            copy = Path(stack.enter_context(TemporaryDirectory()), "tensors")
            paths[manifest.tensors] = shutil.copyfile(paths[manifest.tensors], copy)
        for file, path in paths.items():
            manifest.verify_file(file, path, location)
        tensors: Any = safe_open(paths[manifest.tensors], "numpy")
    encoders = {
        key: _loaded_encoders.get(key)
        or load_verified_encoder(directory / key, tensors.get_tensor(PROBES_PREFIX + key))
        for key in manifest.encoders
    }
    _loaded_encoders.update(encoders)
    return ModelArtifact(name, directory, manifest, encoders, tensors)
