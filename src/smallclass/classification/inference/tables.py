"""Mark a whole table: every row comes back, in order, with the marks beside it."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from smallclass.classification.config import CascadeOptions, Unit
from smallclass.classification.inference.cascade import apply_grader
from smallclass.classification.inference.model import Model, load
from smallclass.classification.modeling.population import hold_shifted_population
from smallclass.classification.schema import MAX_TEXT_LENGTH, Answer, Decision, Mark, Reason, Result
from smallclass.errors import SmallclassError, format_names
from smallclass.progress import Progress, ignore_progress
from smallclass.tables import Table, TableSource, check_writable, read_table, write_table
from smallclass.tables.export import ANSWER_COLUMN, Export, Item, pivot_columns
from smallclass.text.words import normalize_text


def classify(
    model: Model | str | os.PathLike[str],
    file: TableSource,
    out: str | os.PathLike[str] | None = None,
    *,
    text: str | None = None,
    question: str | None = None,
    explain: bool = False,
    unit: Unit | None = None,
    agreement: float | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
    **grader_options: Any,
) -> Table:
    """Mark a file or a list of dicts. Columns are named as in training, unless given here.

    `grader_options` are `grader`, `generator` and the other options of the command's grader.
    """
    cascade_options = CascadeOptions.validate_options(grader_options)
    if cascade_options.grader and unit == "sentence":
        raise SmallclassError("--grader grades whole answers, so it excludes --unit sentence.")
    if out is not None:
        check_writable(out, [file], overwrite)
    model = load(model, agreement=agreement)
    table, answers = read_answers(model, file, text, question, encoding)
    local = predict_answers(model, answers, explain=explain, unit=unit, progress=progress)
    results = apply_grader(model, cascade_options, table, answers, local, progress)
    hold_shifted_population(model.artifact, model.get_saved_question, answers, results, local)
    build_columns = partial(
        _build_result_columns, model, explain=explain, with_stage=bool(cascade_options.grader)
    )
    if (unit or model.content.unit) == "sentence":
        table, decisions = _expand_sentence_rows(table, answers, results)
        output = table.with_columns(build_columns(decisions))
    elif table.sheet:
        output = _annotate_sheet(table, table.sheet, results, build_columns)
    else:
        output = table.with_columns(build_columns(results))
    if out is not None:
        write_table(output, out, [file], overwrite)
    return output


def read_answers(
    model: Model,
    file: TableSource,
    text: str | None = None,
    question: str | None = None,
    encoding: str | None = None,
) -> tuple[Table, list[Answer]]:
    """Questions are matched by their wording too, unless `question` names the column to use."""
    job, by_name = model.artifact.manifest.job, question is not None
    default_text, default_question = job["text"], job["question"] or "question"
    table = read_table(file, [text or default_text, question or default_question], encoding)
    if text is None and default_text not in table and "text" not in table and not table.sheet:
        table = _read_wide_sheet(model, table)
    if text is None and default_text not in table and "text" in table:
        text = "text"
    if question is None and default_question not in table and "question" in table:
        question = "question"
    texts = table.get_column(text or default_text, "--text")
    if len(model.questions) > 1:
        question = question or default_question
    names = table.get_optional_column(question, default_question, "--question")
    check_one_question(model, table, names)
    wordings = table.get_optional_column(None, job["question_text"] or "question_text", "")
    keys = _match_questions(model, names, [""] * len(names) if by_name else wordings)
    return table, [Answer(text=t, question=key) for t, key in zip(texts, keys, strict=True)]


def _match_questions(model: Model, names: Sequence[str], wordings: Sequence[str]) -> list[str]:
    """Each row's question in the model, or else a name that the model lacks."""
    # A file may give a question's wording in its first row alone.
    first_wordings = {n: w for n, w in zip(names[::-1], wordings[::-1], strict=True) if w.strip()}
    pairs = [
        (name, wording.strip() or first_wordings.get(name, ""))
        for name, wording in zip(names, wordings, strict=True)
    ]
    keys, errors = {}, []
    for name, wording in dict.fromkeys(pairs):
        try:
            keys[name, wording] = model.find_question(name, wording)
        except SmallclassError as error:
            keys[name, wording] = f"{name} ({wording})"
            errors.append(error)
    if errors and len(errors) == len(keys):
        raise errors[0]
    return [keys[pair] for pair in pairs]


def _read_wide_sheet(model: Model, table: Table) -> Table:
    """A form's linked sheet has no score columns, so it is recognised by question headers."""
    known = set(map(normalize_text, model.questions))
    items = [
        Item(h, index) for index, h in enumerate(table.columns) if h and normalize_text(h) in known
    ]
    export = Export("a sheet with a column for each question", table, table, items)
    return export.table(()) if items else table


def check_one_question(model: Model, table: Table, names: Sequence[str] | None = None) -> None:
    """Refuse a table of several questions for a model that was trained without question names."""
    if names is None:
        column = model.artifact.manifest.job["question"] or "question"
        names = table.get_optional_column(None, column, "")
    headers = table.get_optional_column(None, ANSWER_COLUMN, "")
    distinct = {normalize_text(name): name for name in (headers if any(headers) else names)}
    distinct.pop("", None)
    if model.questions == [""] and len(distinct) > 1:
        raise SmallclassError(
            f"The model marks one question and {table.source} has several: "
            f"{format_names(distinct.values())}. Keep only that question's rows, or in an export "
            "name its column with --text."
        )


def predict_answers(
    model: Model,
    answers: Sequence[Answer],
    *,
    explain: bool = False,
    unit: Unit | None = None,
    progress: Progress = ignore_progress,
) -> list[Result]:
    """Like `Model.classify`, but a row that cannot be marked is held and stops no other."""
    names = dict.fromkeys(answer.question for answer in answers)
    unknown = {name for name in names if not model.has_question(name)}

    if unknown and len(unknown) == len(names):
        model.find_question(next(iter(names)))  # raises the error that names the known questions

    def find_rejection_reason(answer: Answer) -> Reason | None:
        if answer.question in unknown:
            return "unknown_question"
        return "too_long" if len(answer.text) > MAX_TEXT_LENGTH else None

    order = [index for index, answer in enumerate(answers) if not find_rejection_reason(answer)]
    results = model.classify(
        [answers[index] for index in order], explain=explain, unit=unit, progress=progress
    )
    results_by_index = dict(zip(order, results, strict=True))
    return [
        Result(needs_review=True, reasons=[reason], criteria={})
        if (reason := find_rejection_reason(answer))
        else results_by_index[index]
        for index, answer in enumerate(answers)
    ]


def _annotate_sheet(
    table: Table,
    sheet: Table,
    results: Sequence[Result],
    build_columns: Callable[[Sequence[Decision]], dict[str, list[str]]],
) -> Table:
    """An export in its own layout: columns for each question, then a decision on the whole row."""
    headers = table.get_optional_column(None, ANSWER_COLUMN, "")
    known = {h for h, r in zip(headers, results, strict=True) if r.reasons != ["unknown_question"]}
    known_rows = [index for index, header in enumerate(headers) if header in known]
    columns = pivot_columns(
        table.take(known_rows),
        build_columns([results[index] for index in known_rows]),
    )
    rows = defaultdict(list)
    for index in known_rows:
        rows[table.numbers[index]].append(results[index])
    columns["needs_review"] = {
        number: str(any(result.needs_review for result in row)).lower()
        for number, row in rows.items()
    }
    columns["review_reason"] = {
        number: " ".join(dict.fromkeys(reason for result in row for reason in result.reasons))
        for number, row in rows.items()
    }
    skipped = [header for header in dict.fromkeys(headers) if header not in known]
    remark = f" The model does not know {format_names(skipped)}." if skipped else ""
    return replace(sheet.with_cells(columns), recognised=table.recognised + remark)


def _expand_sentence_rows(
    table: Table, answers: Sequence[Answer], results: Sequence[Result]
) -> tuple[Table, list[Decision]]:
    rows, spans = [], []
    decisions: list[Decision] = []
    for row, result in enumerate(results):
        rows += [row] * len(result.sentences or [result])
        decisions += result.sentences or [result]
        spans += [(s.start, s.end) for s in result.sentences or ()] or [(0, 0)]
    new_columns = {
        "sentence": [
            answers[row].text[slice(*span)] for row, span in zip(rows, spans, strict=True)
        ],
        "start": [str(start) for start, _ in spans],
        "end": [str(end) for _, end in spans],
    }
    sentences = table.take(rows)
    if table.sheet:
        indices = {number: index for index, number in enumerate(table.sheet.numbers)}
        new_columns = {
            "question": sentences.get_optional_column(None, "question", ""),
            **new_columns,
        }
        sheet = table.sheet.take(indices[number] for number in sentences.numbers)
        sentences = replace(sheet, recognised=table.recognised)
    return sentences.with_columns(new_columns), decisions


def _build_result_columns(
    model: Model, decisions: Sequence[Decision], explain: bool, with_stage: bool
) -> dict[str, list[str]]:
    def format_cells(criterion: str, format_mark: Callable[[Mark], str]) -> list[str]:
        return [
            format_mark(v.criteria[criterion]) if criterion in v.criteria else "" for v in decisions
        ]

    columns = {}
    for name in model.criteria:
        columns[f"{name}_predicted"] = format_cells(name, lambda mark: mark.label)
        columns[f"{name}_confidence"] = format_cells(
            name, lambda mark: f"{round(mark.confidence, 6):g}"
        )
    columns["needs_review"] = [str(decision.needs_review).lower() for decision in decisions]
    columns["review_reason"] = [" ".join(decision.reasons) for decision in decisions]
    columns["review_words"] = [", ".join(decision.review_words) for decision in decisions]
    if with_stage:
        columns["marked_by"] = [decision.stage for decision in decisions]
        for name in model.criteria:
            columns[f"{name}_grader_reason"] = format_cells(name, lambda m: m.grader_reason or "")
    criteria_with_feedback = {
        n for q in model.content.questions for n, c in q.criteria.items() if c.feedback
    }
    for name in model.criteria:
        if name in criteria_with_feedback:
            columns[f"{name}_feedback"] = format_cells(name, lambda mark: mark.feedback or "")
        if explain:
            columns[f"{name}_words"] = format_cells(
                name, lambda m: ", ".join(w.word for w in m.words or ())
            )
    return columns
