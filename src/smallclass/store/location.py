"""Model locations: a directory, S3, or BentoML's model store under a `name:version` tag."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from smallclass.errors import NotFoundError, SmallclassError
from smallclass.store import s3
from smallclass.store.manifest import MANIFEST_FILE, Manifest
from smallclass.store.write import install_model

TAG_NAME = r"[a-z0-9](?:[a-z0-9._-]{0,61}[a-z0-9])?"

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class ModelListing:
    name: str
    location: str
    fingerprint: object
    """File metadata or an ETag, which changes when the model is replaced."""


def locate_model(location: Location) -> tuple[str, Path]:
    """A model's name and directory. A model in S3 is downloaded."""
    if is_s3_url(location):
        return Path(location).name, s3.download(str(location))
    path = Path(location)
    if path.exists():
        return Path(os.path.abspath(path)).name, path
    if not re.fullmatch(f"{TAG_NAME}:{TAG_NAME}", str(location)):
        raise SmallclassError(
            f"There is no model at {location}. Give the directory that `smallclass train` wrote, "
            "a BentoML tag such as biology:latest, or an s3:// address."
        )
    import bentoml

    try:
        bento_model = bentoml.models.get(str(location))
    except bentoml.exceptions.NotFound:
        known = [str(model.tag) for model in bentoml.models.list()]
        raise NotFoundError("model in BentoML's store tagged", str(location), known) from None
    return bento_model.tag.name, Path(bento_model.path)


def list_models(location: Location) -> list[ModelListing]:
    """The model at `location`, or else the models directly under it. None of them is opened."""
    if is_s3_url(location):
        tags = s3.list_manifests(str(location))
        return [ModelListing(Path(url).name, url, tag) for url, tag in sorted(tags.items())]
    name, root = locate_model(location)
    directories = {name: root}
    if not (root / MANIFEST_FILE).exists():
        directories = {directory.name: directory for directory in sorted(root.glob("[!.]*"))}
    listings = []
    for name, directory in directories.items():
        with suppress(OSError):
            file = (directory / MANIFEST_FILE).stat()
            model_location = str(location if directory is root else directory)
            listings.append(
                ModelListing(name, model_location, (file.st_ino, file.st_size, file.st_ctime_ns))
            )
    return listings


def contains_model(location: Location) -> bool:
    """Whether a model has been written to this directory or s3:// address."""
    if is_s3_url(location):
        return str(location).rstrip("/") in s3.list_manifests(str(location))
    return Path(location, MANIFEST_FILE).exists()


def copy_model(source: Location, destination: Location) -> Manifest:
    """Copy a model to a directory or an s3:// address. Readers see the old model or the new one."""
    _, directory = locate_model(source)
    manifest = Manifest.read(directory)
    for file in manifest.files:
        manifest.verify_file(file, directory / file, source)
    if is_s3_url(destination):
        s3.upload(directory, manifest, str(destination))
    else:
        sources = {file: partial(shutil.copyfile, directory / file) for file in manifest.files}
        install_model(Path(destination), manifest, sources)
    return manifest


def save_to_bentoml_store(directory: Path, name: str) -> str:
    """Copy a saved model into BentoML's store and return its tag."""
    import bentoml

    manifest = Manifest.read(directory)
    labels = {"smallclass_task": manifest.task, "smallclass_version": manifest.version}
    with bentoml.models.create(name, labels=labels) as bento_model:
        copy_model(directory, bento_model.path)
    return str(bento_model.tag)


def is_s3_url(location: Location) -> bool:
    return str(location).startswith(s3.SCHEME)
