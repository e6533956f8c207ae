"""The `column` grader: another grader's labels, read from the input file."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.errors import NotFoundError, SmallclassError
from smallclass.graders.base import (
    Grade,
    Grader,
    Grades,
    GradingTask,
    Submission,
    parse_probability,
)
from smallclass.tables.table import normalize_header


class ColumnGrader(Grader):
    column: str = Field(min_length=1)
    """Holds the labels. For a rubric, each criterion has a column `<column>_<criterion>`."""

    def fingerprint(self, client: GeneratorClient) -> str:
        return f"column:{normalize_header(self.column)}"

    def assign_grades(
        self, task: GradingTask, submissions: Sequence[Submission], client: GeneratorClient
    ) -> list[Grades]:
        all_headers = {header for submission in submissions for header in submission.cells}
        headers = {normalize_header(header): header for header in all_headers}
        all_grades: list[Grades] = [{} for _ in submissions]
        for criterion in task.criteria if submissions else ():
            names = [f"{self.column}_{criterion}", *[self.column] * (len(task.criteria) == 1)]
            label_header = _find_header(headers, names)
            if label_header is None:
                raise NotFoundError("column for --grader named", names[-1], all_headers)
            confidence_header = _find_header(
                headers, [f"{label_header}_confidence", f"{self.column}_confidence"]
            )
            for submission, grades in zip(submissions, all_grades, strict=True):
                if label := submission.cells.get(label_header, "").strip():
                    grades[criterion] = Grade(
                        label, _read_confidence(submission, confidence_header)
                    )
        return all_grades


def _find_header(headers: Mapping[str, str], names: Sequence[str]) -> str | None:
    return next((headers[key] for key in map(normalize_header, names) if key in headers), None)


def _read_confidence(submission: Submission, header: str | None) -> float | None:
    cell = submission.cells.get(header, "").strip() if header else ""
    probability = parse_probability(cell)
    if cell and probability is None:
        location = f" in row {submission.row_number}" if submission.row_number else ""
        raise SmallclassError(
            f"The column {header!r} has {cell[:40]!r}{location}. A confidence must be from 0 to "
            "1, or from 0% to 100% with the percent sign."
        )
    return probability
