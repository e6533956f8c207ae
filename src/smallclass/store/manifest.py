"""The manifest: what a model is, how it was made, and a checksum for each of its files."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, StringConstraints

from smallclass.errors import SmallclassError, translate_validation_errors

MANIFEST_FILE = "manifest.json"
FORMAT_VERSION = 2
PROBES_PREFIX = "probes/"
"""With an encoder's key, the name of the tensor of its probe vectors."""

RelativePath = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*(/\w[\w.-]*)?$")]


def compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_digest(content: object) -> str:
    """A 16-character digest of JSON content."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def build_corruption_error(location: object, cause: str) -> SmallclassError:
    return SmallclassError(
        f"The model {location} is damaged: {cause}. Restore it or train it again."
    )


class Manifest(BaseModel):
    format: Literal["smallclass"] = "smallclass"
    format_version: int = FORMAT_VERSION
    version: str = ""
    """A digest of all other fields: equal models have equal versions, and edits are noticed."""
    written_by: str
    task: str
    job: dict[str, Any]
    tensors: RelativePath
    encoders: list[RelativePath]
    files: dict[RelativePath, str]
    content: dict[str, Any]
    """Task-specific data."""

    def with_version(self) -> Self:
        fields = self.model_dump(mode="json", exclude={"version"})
        return self.model_copy(update={"version": compute_digest(fields)})

    def to_bytes(self) -> bytes:
        return self.model_dump_json(indent=1).encode()

    def check_replacement(self, task: str | None, location: object) -> None:
        """Refuse to replace this model by one of another `task`."""
        if task not in (None, self.task):
            raise SmallclassError(
                f"{location} is a model for '{self.task}' and will not be overwritten by one for "
                f"'{task}'. Choose another name or remove it."
            )

    def verify_file(self, file: str, path: Path, location: object) -> None:
        """Raise unless `path` has the checksum listed for `file`."""
        if not path.is_file():
            raise build_corruption_error(location, f"{file} is missing")
        if compute_checksum(path) != self.files.get(file):
            raise build_corruption_error(location, f"{file} does not match its checksum")

    @classmethod
    def read(cls, directory: Path) -> Self:
        if not (directory / MANIFEST_FILE).is_file():
            raise SmallclassError(
                f"{directory} is not a smallclass model: it has no {MANIFEST_FILE}."
            )
        return cls.parse((directory / MANIFEST_FILE).read_bytes(), directory)

    @classmethod
    def parse(cls, content: bytes, location: object) -> Self:
        try:
            fields = json.loads(content)
        except ValueError, RecursionError:
            raise build_corruption_error(location, f"{MANIFEST_FILE} is not valid JSON") from None
        if not isinstance(fields, dict) or fields.get("format") != "smallclass":
            raise SmallclassError(
                f"{location} is not a smallclass model: its {MANIFEST_FILE} is another program's."
            )
        format_version = fields.get("format_version")
        if isinstance(format_version, int) and format_version > FORMAT_VERSION:
            raise SmallclassError(
                f"The model {location} has format version {format_version}, which is newer than "
                f"the {FORMAT_VERSION} that this smallclass reads. Upgrade smallclass."
            )
        if fields.get("version") != compute_digest(
            {k: v for k, v in fields.items() if k != "version"}
        ):
            raise build_corruption_error(
                location, f"{MANIFEST_FILE} was changed after it was written"
            )
        with translate_validation_errors(f"The manifest of {location}"):
            return cls.model_validate(fields)
