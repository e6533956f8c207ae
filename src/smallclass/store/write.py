"""Save a model so that a crash at any moment leaves either the old one or the new one.

Files are content-addressed, so new ones never overwrite old ones. Replacing the manifest is
the atomic commit.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from filelock import BaseFileLock, FileLock

from smallclass.arrays import Tensors
from smallclass.encoding import Encoder
from smallclass.encoding.probes import compute_probe_vectors
from smallclass.errors import SmallclassError
from smallclass.store.history import HISTORY_FILE, extend_history, parse_history, serialize_history
from smallclass.store.manifest import (
    MANIFEST_FILE,
    PROBES_PREFIX,
    Manifest,
    compute_checksum,
    compute_digest,
)
from smallclass.tables import write_atomically

_LOCK_FILE = ".lock"

FileWriter = Callable[[Path], object]
"""Writes one of a model's files to the path that it is given."""


def compute_encoder_key(directory: Path) -> str:
    """The name that an encoder has inside every model that uses it."""
    return _format_encoder_key(_compute_checksums(directory))


def check_destination(directory: Path, task: str | None = None) -> Manifest | None:
    """Refuse to replace anything but a model of `task`. Return the existing model, if any."""
    if directory.parts[:1] == ("s3:",):
        raise SmallclassError("Write the model to a directory, then `smallclass publish` it to S3.")
    if not directory.exists() or (
        directory.is_dir() and all(path.name == _LOCK_FILE for path in directory.iterdir())
    ):
        return None
    try:
        manifest = Manifest.read(directory)
    except SmallclassError as error:
        raise SmallclassError(
            f"{directory} exists and will not be overwritten; choose another name or remove it. "
            f"{error}"
        ) from None
    manifest.check_replacement(task, directory)
    return manifest


def lock_model(directory: Path) -> BaseFileLock:
    """A reentrant lock that serializes the writers of an existing model directory."""
    return FileLock(directory.resolve() / _LOCK_FILE, is_singleton=True)


def read_history(directory: Path) -> list[Manifest]:
    path = directory / HISTORY_FILE
    return parse_history(path.read_bytes() if path.is_file() else None)


def save_model(
    directory: Path,
    *,
    task: str,
    job: dict[str, Any],
    content: dict[str, Any],
    tensors: Tensors,
    encoders: Iterable[Path] = (),
) -> Manifest:
    files: dict[str, str] = {}
    sources: dict[str, FileWriter] = {}
    directories = {}
    for encoder in dict.fromkeys(encoders):
        checksums = _compute_checksums(encoder)
        directories[key := _format_encoder_key(checksums)] = encoder
        files |= {f"{key}/{name}": value for name, value in checksums.items()}
        sources |= {f"{key}/{name}": partial(shutil.copyfile, encoder / name) for name in checksums}
    probes = {
        PROBES_PREFIX + key: compute_probe_vectors(Encoder(directories[key])) for key in directories
    }
    # safetensors writes an array's buffer and ignores its strides.
    serialized = safetensors.numpy.save(
        {name: np.ascontiguousarray(tensor) for name, tensor in {**tensors, **probes}.items()}
    )
    tensor_checksum = hashlib.sha256(serialized).hexdigest()
    tensor_file = f"tensors-{tensor_checksum[:16]}.safetensors"
    files[tensor_file] = tensor_checksum
    sources[tensor_file] = lambda path: path.write_bytes(serialized)
    manifest = Manifest(
        written_by=f"smallclass {version('smallclass')}",
        task=task,
        job=job,
        tensors=tensor_file,
        encoders=sorted(directories),
        files=dict(sorted(files.items())),
        content=content,
    ).with_version()
    install_model(directory, manifest, sources)
    return manifest


def install_model(directory: Path, manifest: Manifest, sources: Mapping[str, FileWriter]) -> None:
    """Create a model directory, or add a version to an existing one and make it current."""
    check_destination(directory, manifest.task)
    try:
        if not directory.exists() and _create_directory(directory, manifest, sources):
            return
        with lock_model(directory):
            current = check_destination(directory, manifest.task)
            history, unused_files = extend_history(read_history(directory), current, manifest)
            write_model_files(directory, manifest, sources, history if current else ())
            remove_files(directory, unused_files)
    except OSError as error:
        raise SmallclassError(
            f"Cannot write the model {directory}: {error.strerror or error}. "
            "Any model that was there is unchanged."
        ) from None


def _create_directory(
    directory: Path, manifest: Manifest, sources: Mapping[str, FileWriter]
) -> bool:
    """False if another process created `directory` first."""
    temporary_directory = directory.with_name(f".{directory.name}.{secrets.token_hex(4)}")
    try:
        write_model_files(temporary_directory, manifest, sources)
        temporary_directory.rename(directory)
    except OSError:
        if (directory / MANIFEST_FILE).exists():
            return False
        raise
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)
    return True


def write_model_files(
    directory: Path,
    manifest: Manifest,
    sources: Mapping[str, FileWriter],
    history: Sequence[Manifest] = (),
) -> None:
    for name, source in sources.items():
        if (
            not (directory / name).is_file()
            or compute_checksum(directory / name) != manifest.files[name]
        ):
            _write_file(directory / name, source)
    if history:
        _write_file(
            directory / HISTORY_FILE, lambda path: path.write_bytes(serialize_history(history))
        )
    _write_file(directory / MANIFEST_FILE, lambda path: path.write_bytes(manifest.to_bytes()))


def remove_files(directory: Path, names: Iterable[str]) -> None:
    for name in names:
        (directory / name).unlink(missing_ok=True)
        with suppress(OSError):
            (directory / name).parent.rmdir()


def _compute_checksums(directory: Path) -> dict[str, str]:
    return {
        file.name: compute_checksum(file)
        for file in sorted(directory.iterdir())
        if file.name[0] != "."
    }


def _format_encoder_key(checksums: dict[str, str]) -> str:
    return f"encoder-{compute_digest(checksums)}"


def _write_file(path: Path, source: FileWriter) -> None:
    with write_atomically(path) as temporary_path:
        source(temporary_path)
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
