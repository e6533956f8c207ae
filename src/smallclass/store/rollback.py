"""Make an earlier version of a model the current one."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from smallclass.errors import SmallclassError
from smallclass.store import s3
from smallclass.store.history import select_version
from smallclass.store.location import Location, is_s3_url
from smallclass.store.manifest import Manifest
from smallclass.store.write import lock_model, read_history, write_model_files


@dataclass(frozen=True)
class RollbackResult:
    location: str
    version: str
    versions: list[str]
    """All stored versions, oldest first."""

    def __str__(self) -> str:
        return (
            f"{self.location} is now version {self.version}.\n"
            f"Stored versions, oldest first: {', '.join(self.versions)}. Choose one with --to."
        )


def rollback(model: Location, to: str | None = None) -> RollbackResult:
    """Restore the version before the current one, or version `to`. No version is removed."""
    if is_s3_url(model):
        manifest, history = s3.restore_version(str(model), to)
    else:
        manifest, history = _restore_version(Path(model), to)
    return RollbackResult(str(model), manifest.version, [entry.version for entry in history])


def _restore_version(directory: Path, version: str | None) -> tuple[Manifest, list[Manifest]]:
    if not directory.is_dir():
        raise SmallclassError(
            f"There is no model at {directory}. Give a model directory or an s3:// address. "
            "In BentoML's store, name the earlier version's tag instead."
        )
    if not read_history(directory):
        raise SmallclassError(f"{directory} has no earlier version to roll back to.")
    with lock_model(directory):
        history, current_version = read_history(directory), None
        with suppress(SmallclassError):  # a damaged manifest is a reason to roll back
            current_version = Manifest.read(directory).version
        manifest = select_version(history, current_version, version, directory)
        for file in manifest.files:
            manifest.verify_file(
                file, directory / file, f"{directory}, version {manifest.version},"
            )
        write_model_files(directory, manifest, {})
    return manifest, history
