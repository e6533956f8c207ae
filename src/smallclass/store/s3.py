"""Models in S3, laid out as in a directory. The standard AWS variables configure the client."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from smallclass.errors import SmallclassError, require_extra
from smallclass.store.cache import get_cache_directory
from smallclass.store.history import (
    HISTORY_FILE,
    extend_history,
    parse_history,
    select_version,
    serialize_history,
)
from smallclass.store.manifest import (
    MANIFEST_FILE,
    Manifest,
    build_corruption_error,
    compute_digest,
)
from smallclass.store.write import remove_files, write_model_files

SCHEME = "s3://"


def list_manifests(url: str) -> dict[str, str]:
    """The address and ETag of the model at `url`, or else of each model directly under it."""
    url = url.rstrip("/")
    with _connect(url) as s3:
        objects = s3.find(url, detail=True)
    models = {
        SCHEME + key.removesuffix(f"/{MANIFEST_FILE}"): str(metadata["ETag"])
        for key, metadata in objects.items()
        if key.endswith(f"/{MANIFEST_FILE}")
    }
    if url in models:
        return {url: models[url]}
    return {model: tag for model, tag in models.items() if model.rpartition("/")[0] == url}


def download(url: str) -> Path:
    """Bring the model's copy in the cache up to date. Only files that differ are fetched."""
    url = url.rstrip("/")
    directory = get_cache_directory() / "models" / compute_digest(url)
    with _connect(url) as s3:
        manifest = _read_manifest(s3, url)
        if manifest is None:
            raise SmallclassError(f"There is no model at {url}. Check the bucket and the path.")
        sources = {name: partial(_download_file, s3, url, name) for name in manifest.files}
        write_model_files(directory, manifest, sources)
    cached_files = {
        file.relative_to(directory).as_posix()
        for file in directory.rglob("[!.]*")
        if file.is_file()
    }
    remove_files(directory, cached_files - {MANIFEST_FILE, *manifest.files})
    return directory


def upload(directory: Path, manifest: Manifest, url: str) -> None:
    """As on disk, the manifest is written last and is the one step that changes the version."""
    url = url.rstrip("/")
    with _connect(url) as s3:
        current = _read_manifest(s3, url)
        if current:
            current.check_replacement(manifest.task, url)
        history, unused_files = extend_history(_read_history(s3, url), current, manifest)
        for name in manifest.files:
            s3.put_file(str(directory / name), f"{url}/{name}")
        if current:
            s3.pipe_file(f"{url}/{HISTORY_FILE}", serialize_history(history))
        s3.pipe_file(f"{url}/{MANIFEST_FILE}", manifest.to_bytes())
        for name in unused_files:
            s3.rm_file(f"{url}/{name}")


def restore_version(url: str, version: str | None) -> tuple[Manifest, list[Manifest]]:
    """Make a stored version current. Return it and the history."""
    url = url.rstrip("/")
    with _connect(url) as s3:
        history, current = _read_history(s3, url), _read_manifest(s3, url)
        manifest = select_version(history, current.version if current else None, version, url)
        for name in manifest.files:
            if not s3.exists(f"{url}/{name}"):
                raise build_corruption_error(url, f"{name} of {manifest.version} is missing")
        s3.pipe_file(f"{url}/{MANIFEST_FILE}", manifest.to_bytes())
    return manifest, history


def _read_history(s3: Any, url: str) -> list[Manifest]:
    path = f"{url}/{HISTORY_FILE}"
    return parse_history(s3.cat_file(path) if s3.exists(path) else None)


def _read_manifest(s3: Any, url: str) -> Manifest | None:
    if "/" not in url.removeprefix(SCHEME):
        raise SmallclassError(f"{url} is a whole bucket. Add the model's name: {url}/NAME.")
    try:
        return Manifest.parse(s3.cat_file(f"{url}/{MANIFEST_FILE}"), url)
    except FileNotFoundError:
        return None


def _download_file(s3: Any, url: str, name: str, target: Path) -> None:
    try:
        s3.get_file(f"{url}/{name}", str(target))
    except FileNotFoundError:
        raise build_corruption_error(url, f"{name} is missing") from None


@contextmanager
def _connect(url: str) -> Iterator[Any]:
    with require_extra("s3", f"Reaching {url}"):
        from botocore.exceptions import BotoCoreError
        from s3fs import S3FileSystem
    try:
        yield S3FileSystem(use_listings_cache=False)
    except (BotoCoreError, OSError, ValueError) as error:
        raise SmallclassError(
            f"Cannot use {url}: {str(error).rstrip('.')}. Check the bucket's name, "
            "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL."
        ) from None
