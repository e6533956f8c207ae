"""Cache the directories built from models. A damaged entry is detected and rebuilt."""

import json
import logging
import shutil
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from smallclass.errors import SmallclassError
from smallclass.hub.download import ONNX_REPOSITORIES, REVISIONS, split_layer_count
from smallclass.store import get_cache_directory
from smallclass.store.manifest import compute_checksum, compute_digest

_CHECKSUM_FILE = ".checksums.json"
"""The store does not copy dot files into a model."""
_BUILD_VERSION = 2
"""Increment this when the same model would be built into different files."""

_logger = logging.getLogger("smallclass")


def get_cached_directory(kind: str, name: str, fill: Callable[[str, Path], None]) -> Path:
    """The directory that `fill(name, directory)` wrote, verified against its checksums."""
    directory = get_cache_directory() / kind / _compute_cache_key(name)
    if _is_intact(directory):
        return directory
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(directory.with_suffix(".lock")):
            if not _is_intact(directory):
                _build_entry(directory, name, fill)
    except OSError as error:
        raise SmallclassError(
            f"Cannot prepare {name} in the cache {get_cache_directory()}: "
            f"{error.strerror or error}. Free some disk space, or set SMALLCLASS_CACHE to another "
            "directory."
        ) from None
    return directory


def _build_entry(directory: Path, name: str, fill: Callable[[str, Path], None]) -> None:
    if directory.exists():
        _logger.warning("The cached copy of %s in %s is damaged. Rebuilding it.", name, directory)
    # A fixed name, so that the next build removes what a killed process left.
    staging_directory = directory.with_suffix(".partial")
    for path in (directory, staging_directory):
        shutil.rmtree(path, ignore_errors=True)
    try:
        (output_directory := staging_directory / "output").mkdir(parents=True)
        fill(name, output_directory)
        checksums = {path.name: compute_checksum(path) for path in output_directory.iterdir()}
        (output_directory / _CHECKSUM_FILE).write_text(json.dumps(checksums), encoding="utf-8")
        output_directory.rename(directory)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def _is_intact(directory: Path) -> bool:
    try:
        return _verify_checksums(directory, _compute_fingerprint(directory))
    except OSError, ValueError:
        return False


@lru_cache(maxsize=32)
def _verify_checksums(directory: Path, fingerprint: str) -> bool:
    """Cached per `fingerprint`, so a process hashes unchanged files once."""
    expected = json.loads((directory / _CHECKSUM_FILE).read_bytes())
    actual = {path.name: compute_checksum(path) for path in directory.glob("[!.]*")}
    return bool(actual == expected)


def _compute_fingerprint(directory: Path) -> str:
    statuses = {str(path): path.stat() for path in directory.rglob("*") if path.is_file()}
    return compute_digest({path: (s.st_size, s.st_mtime_ns) for path, s in statuses.items()})


def _compute_cache_key(name: str) -> str:
    repository, _ = split_layer_count(name)
    if Path(repository).is_dir():
        return compute_digest(
            [_BUILD_VERSION, name, _compute_fingerprint(Path(repository).resolve())]
        )
    revisions = [REVISIONS.get(key) for key in (repository, ONNX_REPOSITORIES.get(repository, ""))]
    return compute_digest([_BUILD_VERSION, name, revisions])
