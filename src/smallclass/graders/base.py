"""The grader interface. Graders are registered under `smallclass.graders`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from smallclass.augmentation.base import Criterion, Example
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.specs import build_plugin
from smallclass.errors import SmallclassError
from smallclass.graders.injection import addresses_grader
from smallclass.job import Options
from smallclass.store.manifest import compute_digest


@dataclass(frozen=True, kw_only=True)
class GradingTask:
    """One question, as a grader sees it."""

    question: str
    """The question's name."""
    criteria: Mapping[str, Criterion]
    question_text: str = ""
    references: Sequence[str] = ()
    tolerance: float = 0
    """A numeric label within this distance of a person's counts as agreeing."""
    language: str = "en"
    examples: Sequence[Example] = ()
    """The labelled answers that the grader may be shown. Calibration must use other rows."""
    private: Sequence[str] = ()
    """Students' names and ids, to be redacted from the examples and the submissions."""

    @property
    def public_text(self) -> str:
        """The text that the teacher wrote: question, references and label descriptions."""
        descriptions = (text for c in self.criteria.values() for text in c.descriptions.values())
        return "\n".join([self.question_text, *self.references, *descriptions])


@dataclass(frozen=True)
class Submission:
    text: str
    cells: Mapping[str, str] = field(default_factory=dict)
    """The other cells of its row, by header. Built-in graders never send them anywhere."""
    row_number: int | None = None
    """For error messages."""


@dataclass(frozen=True)
class Grade:
    label: str
    """As the grader wrote it. The caller matches it to one of the criterion's labels."""
    probability: float | None = None
    """The grader's uncalibrated probability that a person agrees, within the tolerance."""
    reason: str = ""
    suspicious: bool = False
    """Whether the answer addresses the grader. If so, it must earn no credit unreviewed."""


Grades = dict[str, Grade]
"""By criterion. A missing criterion means no opinion, or a failed call."""


class Grader(Options):
    """Subclass this and implement `assign_grades`.

    Fields are the options, and the first can be given as `NAME:VALUE`.
    """

    def assign_grades(
        self, task: GradingTask, submissions: Sequence[Submission], client: GeneratorClient
    ) -> list[Grades]:
        """Return the grades of each submission, in order."""
        raise NotImplementedError

    def example_count(self, labelled_count: int) -> int:
        """How many of `marked_count` labelled answers it asks for in `GradingTask.examples`."""
        return 0

    def fingerprint(self, client: GeneratorClient) -> str:
        """Identify the grader that a calibration belongs to. It is saved with the model."""
        return f"{type(self).__qualname__}:{compute_digest(self.model_dump(mode='json'))[:12]}"

    def count_calls(self, submission_count: int) -> int:
        """An upper bound on the generator calls for `submission_count` submissions."""
        return 0

    def grade(
        self, task: GradingTask, submissions: Sequence[Submission], client: GeneratorClient
    ) -> list[Grades]:
        """Run `assign_grades`, and flag the submissions that address the grader."""
        all_grades = self.assign_grades(task, submissions, client)
        if len(all_grades) != len(submissions):
            raise SmallclassError(
                f"The grader {type(self).__name__} returned {len(all_grades)} results for "
                f"{len(submissions)} submissions."
            )
        public_text = task.public_text
        return [
            {name: replace(grade, suspicious=True) for name, grade in grades.items()}
            if grades and addresses_grader(submission.text, public_text)
            else grades
            for submission, grades in zip(submissions, all_grades, strict=True)
        ]


def build_grader(spec: str | Mapping[str, Any]) -> Grader:
    grader: Grader = build_plugin("grader", spec)
    return grader


def parse_probability(text: str) -> float | None:
    """Parse `0.9`, `0,9` or `90%`. Return None for other text, or a value outside [0, 1]."""
    try:
        probability = float(text.strip().strip("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        return None
    return probability if 0 <= probability <= 1 else None
