"""The last versions of a model. They share its directory, and so its content-addressed files."""

import json
from collections.abc import Sequence
from contextlib import suppress

from smallclass.errors import NotFoundError, SmallclassError
from smallclass.store.manifest import Manifest

HISTORY_FILE = "history.json"
MAX_VERSIONS = 5
"""Including the current version."""


def parse_history(content: bytes | None) -> list[Manifest]:
    """The manifests, oldest first. A damaged history must not block the save that replaces it."""
    history = []
    with suppress(ValueError, TypeError, SmallclassError):
        for fields in json.loads(content or b"[]"):
            history.append(Manifest.parse(json.dumps(fields).encode(), HISTORY_FILE))
    return history


def serialize_history(history: Sequence[Manifest]) -> bytes:
    return json.dumps([manifest.model_dump(mode="json") for manifest in history]).encode()


def extend_history(
    history: Sequence[Manifest], current: Manifest | None, new: Manifest
) -> tuple[list[Manifest], set[str]]:
    """The history once `new` replaces `current`, and the files that no version then lists."""
    by_version: dict[str, Manifest] = {}
    for manifest in filter(None, [*history, current, new]):
        # After a rollback `current` moves to the end, so that the next rollback returns to it.
        by_version.pop(manifest.version, None)
        by_version[manifest.version] = manifest
    manifests = list(by_version.values())
    retained = manifests[-MAX_VERSIONS:]
    return retained, _list_files(manifests) - _list_files(retained)


def select_version(
    history: Sequence[Manifest], current_version: str | None, version: str | None, location: object
) -> Manifest:
    """`version`, which may be a unique prefix, or else the one before `current_version`."""
    versions = [manifest.version for manifest in history]
    if version is not None:
        matches = [manifest for manifest in history if manifest.version.startswith(version)]
        if len(matches) != 1:
            raise NotFoundError(f"single version of {location} that starts with", version, versions)
        return matches[0]
    end = versions.index(current_version) if current_version in versions else len(versions)
    if not end:
        raise SmallclassError(f"{location} has no earlier version to roll back to.")
    return history[end - 1]


def _list_files(manifests: Sequence[Manifest]) -> set[str]:
    return {file for manifest in manifests for file in manifest.files}
