"""The marking loop through a spreadsheet: store its marks, then rewrite it with the next rows."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from smallclass.classification.data.labels import Labels, parse_number
from smallclass.errors import SmallclassError, format_names
from smallclass.grading.data.cards import Card
from smallclass.grading.loop.planner import Plan, Predictor, plan_round
from smallclass.grading.loop.similarity import group_cards
from smallclass.grading.store.project import Project
from smallclass.grading.store.state import Decision, ProjectState
from smallclass.tables import Table, check_writable, read_table, write_atomically, write_table
from smallclass.tables.marks import is_date, is_placeholder

_COLUMNS = ["question", "text", "count", "label", "comment", "question_text", "reference", "id"]
_ARCHIVE_DIRECTORY_NAME = "sheets"
_MAX_CELL_LENGTH = 30_000
"""A workbook's cell holds 32,767 characters."""


def check_sheet_path(path: Path, inputs: Sequence[Path]) -> None:
    check_writable(path, overwrite=True)
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise SmallclassError(f"{path} is the file of answers. Name a new file with --sheet.")


def run_sheet_round(project: Project, path: Path, predictor: Predictor) -> tuple[int, Plan]:
    """Return the number of marks that were stored, and the plan that the sheet now shows."""
    stored_count = 0
    while True:
        content = _read_bytes(path)
        if content:
            stored_count += _import_sheet(project, path, content)
        plan = plan_round(project, predictor)
        # Refitting takes a while, and a sheet that was saved meanwhile has more marks.
        if _read_bytes(path) == content:
            write_table(build_sheet(project.load_state(), plan), path, overwrite=True)
            return stored_count, plan


def build_sheet(state: ProjectState, plan: Plan) -> Table:
    rows = [
        [
            name,
            card.text[:_MAX_CELL_LENGTH],
            str(card.count),
            "",
            state.comments.get(card, ""),
            state.questions[name].settings.wording,
            state.questions[name].settings.reference,
            card.id,
        ]
        for name, cards in plan.requests.items()
        for group in group_cards(cards)
        for card in group
    ]
    return Table("the sheet", _COLUMNS, rows, list(range(2, len(rows) + 2)))


def _read_bytes(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _import_sheet(project: Project, path: Path, content: bytes) -> int:
    """Store every usable row. Raises afterwards if any other row was filled in."""
    table = read_table(path, ["text", "count", "label"])
    table = table.sheet or table
    state = project.load_state()
    if not _is_marking_sheet(state, table):
        raise SmallclassError(
            f"{path} exists and is not a marking sheet: it lacks the columns `count` and `label`. "
            "Restore its header, or name a new file with --sheet."
        )
    decisions, problems = _parse_rows(state, table)
    # The copy keeps whatever else was typed, such as notes in a further column.
    digest = hashlib.sha256(content).hexdigest()[:12]
    if len(table):
        archive_path = project.directory / _ARCHIVE_DIRECTORY_NAME / f"{digest}{path.suffix}"
        with write_atomically(archive_path) as temporary_path:
            temporary_path.write_bytes(content)
    project.record_decisions(decisions, "sheet")
    if problems:
        more = [f"and {len(problems) - 5:,} more"] * (len(problems) > 5)
        raise SmallclassError(
            f"{path}: {'; '.join([*problems[:5], *more])}. The other marks are stored, and the "
            "sheet is unchanged. Correct it and run the command again."
        )
    return sum(decision.label is not None for decision in decisions)


def _is_marking_sheet(state: ProjectState, table: Table) -> bool:
    """Without `count`, it must have only the sheet's columns and the project's answers."""
    if "label" not in table or "count" in table:
        return "label" in table
    if "text" not in table or sum(name in table for name in _COLUMNS) < len(table.columns):
        return False
    rows = zip(
        table.get_optional_column(None, "question", ""), table.get_column("text"), strict=True
    )
    return all(_find_card_by_text(state, question, text) for question, text in rows)


def _find_card_by_text(state: ProjectState, question: str, text: str) -> Card | None:
    if not question.strip() and len(state.questions) == 1:
        question = next(iter(state.questions))
    return state.index.find_card(question, text)


def _parse_rows(state: ProjectState, table: Table) -> tuple[list[Decision], list[str]]:
    names = ("id", "question", "text", "label", "comment")
    columns = [table.get_optional_column(None, name, "") for name in names]
    decisions: dict[Card, Decision] = {}
    problems = []
    inferred = Labels.from_cells(
        [*(mark.label for mark in state.human_marks.values()), *columns[3]]
    )
    for number, card_id, question, text, label, comment in zip(
        table.numbers, *columns, strict=True
    ):
        label, comment = label.strip(), comment.strip()
        if not label and not comment:
            continue
        try:
            card = _find_card(state, card_id, question, text)
            resolved = _resolve_label(state, card, label, inferred) if label else None
            previous = decisions.get(card, Decision(card))
            if resolved and previous.label not in (None, resolved):
                del decisions[card]
                raise SmallclassError("an earlier row gives the same answer another mark")
        except SmallclassError as error:
            problems.append(f"row {number}: {error}")
        else:
            decisions[card] = Decision(
                card, resolved or previous.label, comment or previous.comment
            )
    return list(decisions.values()), problems


def _find_card(state: ProjectState, card_id: str, question: str, text: str) -> Card:
    """By id, since a spreadsheet rewrites texts such as 1/2 and 007. Else by question and text."""
    by_id = state.index.cards.get(card_id.strip().lower())
    by_text = _find_card_by_text(state, question, text) if text.strip() else None
    is_rewritable = parse_number(text) is not None or text.strip().upper() in ("TRUE", "FALSE")
    if by_id and by_text and by_id is not by_text and not is_rewritable:
        raise SmallclassError(
            "its id belongs to another answer, as if only some columns were sorted"
        )
    if card := by_id or by_text:
        return card
    raise SmallclassError("this project has no such question and answer")


def _resolve_label(state: ProjectState, card: Card, label: str, inferred: Labels) -> str:
    if scale := state.index.all_questions[card.question].scale:
        if (index := scale.get_index(label)) < 0:
            raise SmallclassError(f"{label[:40]!r} is not on the scale {format_names(scale.names)}")
        return scale.names[index]
    if is_date(label):
        raise SmallclassError(
            f"{label!r} is a date. Format the column as text, and retype the mark"
        )
    if is_placeholder(label) or (index := inferred.get_index(label)) < 0:
        raise SmallclassError(f"{label[:40]!r} is not a mark. Clear the cell to be asked again")
    return inferred.names[index]
