"""The base of all jobs. A job's fields are its command's options and its job file's keys."""

from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field

from smallclass.errors import SmallclassError, translate_validation_errors
from smallclass.progress import Progress


class Options(BaseModel):
    """Settings that are checked before any work starts. An unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        coerce_numbers_to_str=True,
    )

    @classmethod
    def validate_options(cls, values: dict[str, Any], subject: str = "Options") -> Self:
        with translate_validation_errors(subject):
            return cls.model_validate(values)


class Job(Options):
    """What `smallclass run` runs. Jobs are registered under `smallclass.tasks`."""

    arguments: ClassVar[tuple[str, ...]] = ()
    """The fields that are positional on the command line."""

    seed: int = Field(
        0, ge=0, lt=2**32, description="The same input and seed give the same result."
    )

    def run(self, progress: Progress) -> object:
        """Run the job and return a printable result."""
        raise NotImplementedError

    def trial(self) -> dict[str, float]:
        """Score these settings once, on a split that depends only on the data and the seed."""
        raise SmallclassError("This task has no variants to compare. Remove `variants`.")

    def to_manifest(self) -> dict[str, Any]:
        """The options as stored in a manifest, with paths reduced to file names."""
        options = self.model_dump(mode="json", exclude={"out", "report", "tag", "overwrite"})
        names = {
            key: value.name for key, value in self if isinstance(value, Path) and key in options
        }
        return options | names
