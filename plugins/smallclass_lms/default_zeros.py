"""Canvas and Microsoft Forms export 0 for an answer that nobody has graded yet.

No column distinguishes it from a real 0, so partial grading is inferred from the pattern of a
question's marks. Where there is no such evidence, zeros are real marks.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import takewhile
from typing import NamedTuple

from smallclass.classification.data.labels import parse_number
from smallclass.errors import format_names
from smallclass.tables import Table
from smallclass.tables.export import Item
from smallclass.text.words import normalize_text

_MAX_RUN_PROBABILITY = 0.001
_MAX_ZERO_PROPORTION = 0.85
_MAX_CONFLICT_PROPORTION = 0.3
_MIN_CONFLICT_COUNT = 3


class _MarkedAnswer(NamedTuple):
    row_index: int
    text: str
    points: Decimal


def blank_default_zeros(table: Table, items: Sequence[Item]) -> tuple[Table, list[str]]:
    """The table with the ungraded answers' marks blank, and remarks for the user."""
    questions = {item.mark: item for item in items if item.mark is not None and item.is_question}
    answers = {index: _read_answers(table, item.answer, index) for index, item in questions.items()}
    graded = {index: _trim_zero_runs(column) for index, column in answers.items()}
    incomplete = [index for index, column in graded.items() if _is_partly_graded(column)]
    # Points on a question that needs a person show that somebody has opened that attempt.
    opened_rows = {a.row_index for index in incomplete for a in graded[index] if a.points}
    for index in incomplete:
        graded[index] = [answer for answer in graded[index] if answer.row_index in opened_rows]
        if _is_partly_graded(graded[index]):
            graded[index] = [answer for answer in graded[index] if answer.points]
    rows, titles, blank_count = [list(row) for row in table.rows], [], 0
    for index, item in questions.items():
        if len(graded[index]) == len(answers[index]):
            continue
        # A model that saw every mark but 0 would give credit to wrong answers.
        points = {answer.points for answer in graded[index]}
        ungraded = set(answers[index]) - set(
            graded[index] if 0 in points or len(points) < 2 else ()
        )
        for answer in ungraded:
            rows[answer.row_index][index] = ""
        titles.append(item.title)
        blank_count += len(ungraded)
    remark = (
        f"Ungraded answers are exported as 0, and grading looks unfinished, so {blank_count:,} "
        f"marks are taken as not marked yet, for {format_names(titles, 5)}. Finish grading or "
        "delete the ungraded rows, and keep the rows in their downloaded order."
    )
    return replace(table, rows=rows), [remark] if titles else []


def _read_answers(table: Table, answer_index: int, mark_index: int) -> list[_MarkedAnswer]:
    return [
        _MarkedAnswer(row_index, text, points)
        for row_index, row in enumerate(table.rows)
        if (text := normalize_text(row[answer_index]))
        if (points := parse_number(row[mark_index])) is not None
    ]


def _trim_zero_runs(answers: list[_MarkedAnswer]) -> list[_MarkedAnswer]:
    """Remove a final or initial run of zeros that is too long to occur in random row order."""
    for _ in range(2):
        answers = answers[::-1]
        zero_count = sum(not answer.points for answer in answers)
        run_length = len(list(takewhile(lambda answer: not answer.points, answers)))
        probability = math.prod((zero_count - i) / (len(answers) - i) for i in range(run_length))
        if probability < _MAX_RUN_PROBABILITY:
            answers = answers[run_length:]
    return answers


def _is_partly_graded(answers: Sequence[_MarkedAnswer]) -> bool:
    """Whether nearly all marks are 0, or answers that earned points often have a copy with 0."""
    zeros = [answer for answer in answers if not answer.points]
    credited_texts = {answer.text for answer in answers if answer.points}
    conflict_count = sum(answer.text in credited_texts for answer in zeros)
    copy_count = sum(answer.text in credited_texts for answer in answers) - len(credited_texts)
    return len(zeros) > _MAX_ZERO_PROPORTION * len(answers) or (
        conflict_count >= max(_MIN_CONFLICT_COUNT, _MAX_CONFLICT_PROPORTION * copy_count)
    )
