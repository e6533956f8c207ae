"""Add up each student's marks."""

from collections import Counter
from dataclasses import dataclass, field

from smallclass.errors import SmallclassError
from smallclass.grading.store.state import ProjectState


@dataclass
class Attempt:
    student: str
    """Blank where the file identifies nobody."""
    identity: dict[str, str]
    """The file's cells that identify the student, by header."""
    labels: dict[str, str] = field(default_factory=dict)
    """By question. Blank for an answer that has no final mark yet."""
    comments: dict[str, str] = field(default_factory=dict)
    points: float = 0
    max_points: float | None = 0
    """None unless every question has a declared scale."""
    unmarked_count: int = 0

    @property
    def name(self) -> str:
        names = " ".join(cell for header, cell in self.identity.items() if "name" in header.lower())
        return names.strip() or next(filter(None, self.identity.values()), "")

    @property
    def total(self) -> float | None:
        return None if self.unmarked_count else self.points

    @property
    def feedback(self) -> str:
        return " | ".join(f"{q}: {text}" if q else text for q, text in self.comments.items())


def collect_attempts(state: ProjectState) -> list[Attempt]:
    """One for each row of a wide file, or for each student of a file with a row per answer."""
    attempts: dict[tuple[object, ...], Attempt] = {}
    occurrences: Counter[tuple[str, str]] = Counter()
    for source_index, source in enumerate(state.index.sources):
        is_long = source.shape == "row_per_answer"
        if is_long and not source.student_columns:
            raise SmallclassError(
                f"No column of {source.table.name} identifies the students. Name one on the "
                "set-up screen, or run `smallclass grade` again with --student."
            )
        for answer in source.answers:
            card = state.index.get_card(answer)
            if (question := state.questions.get(card.question)) is None:
                continue
            key: tuple[object, ...] = source_index, answer.row_number
            if is_long and answer.student:
                occurrences[answer.student, question.name] += 1
                key = answer.student, occurrences[answer.student, question.name]
            if key not in attempts:
                identity = source.get_cells(answer.row_number, source.identity_columns)
                attempts[key] = Attempt(answer.student, identity or {"row": str(answer.row_number)})
            attempt, mark = attempts[key], state.get_answer_mark(answer)
            attempt.labels[question.name] = mark.label if mark else ""
            if comment := state.comments.get(card):
                attempt.comments[question.name] = comment
            if mark:
                attempt.points += _get_points(state, question.name, mark.label)
            else:
                attempt.unmarked_count += 1
            values = question.scale and question.scale.values
            is_known = values and attempt.max_points is not None
            attempt.max_points = (
                (attempt.max_points or 0) + values[-1] if values and is_known else None
            )
    return list(attempts.values())


def select_best_attempts(attempts: list[Attempt]) -> list[Attempt]:
    """Each student's highest attempt. An unfinished one takes precedence: it may be the highest."""
    best: dict[object, Attempt] = {}
    for index, attempt in enumerate(attempts):
        key = attempt.student or index
        best[key] = max(best.get(key, attempt), attempt, key=lambda a: (a.total is None, a.points))
    return list(best.values())


def format_points(points: float | None) -> str:
    return "" if points is None else f"{round(points, 5) + 0:.10g}"


def _get_points(state: ProjectState, question: str, label: str) -> float:
    if (points := state.get_points(question, label)) is None:
        raise SmallclassError(
            f"The mark {label[:40]!r} has no numeric value, so there are no totals. Correct it, "
            "or run `smallclass grade` again with --scale, from the worst mark to the best."
        )
    return points
