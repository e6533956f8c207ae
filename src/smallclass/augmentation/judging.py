"""The interface of the pipeline's fourth stage. Judges are registered under `smallclass.judges`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from smallclass.augmentation.base import Context, Example
from smallclass.errors import SmallclassError
from smallclass.job import Options

Ruling = Mapping[str, str] | None
"""The labels to train a row with, by criterion, or None to drop it."""


class Paused(SmallclassError):
    """A judge is waiting for people. The message says what to do before the next run.

    The job first completes its other folds and questions, so that all candidates are submitted
    together. A rerun generates the same candidates, and therefore resumes.
    """


@dataclass(frozen=True)
class Candidate:
    row: Example
    """The synthetic row, with the labels that it was generated for."""
    source: Example | None
    """The labelled row that it was derived from, if any."""
    question: str


class Judge(Options):
    """Subclass this. Fields are the options, and the first can be given as `NAME:VALUE`."""

    def judge(
        self, candidates: Sequence[Candidate], labelled: Sequence[Example], context: Context
    ) -> list[Ruling]:
        """A ruling for each candidate, in order, or raise `Paused`.

        It is called for each question, fold and round, and a candidate may come up in several.
        `labelled` holds the fold's real rows, and `context.criteria` the labels to choose from.
        """
        raise NotImplementedError

    def calls(self, candidates: int) -> int:
        """An upper bound on the generator calls for `candidates` rows."""
        return 0
