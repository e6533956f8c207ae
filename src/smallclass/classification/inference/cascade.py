"""The second stage: answers that the local model does not release go to a grader."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.augmentation.base import Criterion
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.classification.config import CascadeOptions
from smallclass.classification.data.labels import Labels
from smallclass.classification.inference.grading_tasks import get_task_path, read_tasks
from smallclass.classification.inference.model import Model
from smallclass.classification.modeling.head import LabelPredictions
from smallclass.classification.modeling.serialization import SavedQuestion
from smallclass.classification.modeling.stacking import SavedCascade, predict_stacked
from smallclass.classification.schema import Answer, Reason, Result
from smallclass.encoding import single_threaded
from smallclass.errors import SmallclassError
from smallclass.graders.base import Grader, Grades, GradingTask, Submission, build_grader
from smallclass.progress import Progress
from smallclass.tables import Table
from smallclass.tables.people import list_personal_names

_UNGRADABLE: set[Reason] = {"blank", "too_long", "unknown_question"}


@dataclass(frozen=True)
class MatchedGrades:
    """Grades as arrays with a row for each submission and a column for each criterion."""

    criteria: Mapping[str, Labels]
    labels: Integers
    """Label indices, or -1 for no opinion or a label that the criterion lacks."""
    probabilities: Floats
    suspicious: Flags

    @property
    def is_graded(self) -> Flags:
        is_graded: Flags = (self.labels >= 0).all(axis=1)
        return is_graded

    def get_names(self, row: int) -> dict[str, str]:
        pairs = zip(self.criteria.items(), self.labels[row].tolist(), strict=True)
        return {name: labels.names[index] for (name, labels), index in pairs}


def match_grades(grades: Sequence[Grades], criteria: Mapping[str, Labels]) -> MatchedGrades:
    shape = (len(grades), len(criteria))
    labels, probabilities = np.full(shape, -1), np.full(shape, np.nan)
    for row, row_grades in enumerate(grades):
        for column, (name, criterion) in enumerate(criteria.items()):
            if grade := row_grades.get(name):
                labels[row, column] = criterion.get_index(grade.label)
                if grade.probability is not None:
                    probabilities[row, column] = grade.probability
    suspicious = [any(grade.suspicious for grade in row.values()) for row in grades]
    return MatchedGrades(criteria, labels, probabilities, np.array(suspicious, dtype=bool))


def build_submissions(table: Table, texts: Mapping[int, str]) -> list[Submission]:
    """`texts` are by row index."""
    return [
        Submission(text, dict(zip(table.columns, table.rows[row], strict=True)), table.numbers[row])
        for row, text in texts.items()
    ]


@dataclass(frozen=True)
class Cascade:
    """A model and a grader. Safe to use from several threads."""

    model: Model
    grader: Grader
    fingerprint: str
    tasks: Mapping[str, GradingTask] = field(default_factory=dict)

    @classmethod
    def load(
        cls, model: Model, grader: Grader, client: GeneratorClient, examples: Path | None = None
    ) -> Self:
        """`examples` is the file that training wrote, by default the one beside the model."""
        if model.content.unit == "sentence":
            raise SmallclassError("--grader grades whole answers, and this model labels sentences.")
        path = examples or get_task_path(model.artifact.directory)
        cascade = cls(model, grader, grader.fingerprint(client), read_tasks(path))
        for saved in model.content.questions:
            stage = cascade._get_stage(saved)
            if stage and stage.task and stage.task not in cascade.tasks:
                raise SmallclassError(
                    f"The grader of {model.name!r} was calibrated with examples that {path} "
                    f"lacks. Name the {model.name}.grader.json that training wrote with "
                    "--grader-examples, or in a service with SMALLCLASS_GRADER_EXAMPLES."
                )
        return cascade

    def select_rows(self, answers: Sequence[Answer], results: Sequence[Result]) -> list[int]:
        """The indices of the held answers on which the grader's label would count."""
        rows = []
        for row, (answer, result) in enumerate(zip(answers, results, strict=True)):
            if result.needs_review and _UNGRADABLE.isdisjoint(result.reasons):
                stage = self._get_stage(self.model.get_saved_question(answer.question))
                if not (stage and stage.calibrations and stage.coefficients is None):
                    rows.append(row)
        return rows

    def refine(
        self,
        answers: Sequence[Answer],
        results: Sequence[Result],
        client: GeneratorClient,
        submissions: Sequence[Submission] | None = None,
        private: Sequence[str] = (),
    ) -> list[Result]:
        """`results`, with the held ones marked again. `private` are names to redact."""
        submissions = submissions or [Submission(answer.text) for answer in answers]
        rows_by_question = defaultdict(list)
        for row in self.select_rows(answers, results):
            rows_by_question[self.model.find_question(answers[row].question)].append(row)
        distinct_count = sum(
            len({answers[row].text for row in rows}) for rows in rows_by_question.values()
        )
        client.expect(self.grader.count_calls(distinct_count))
        refined = list(results)
        for key, rows in rows_by_question.items():
            selected = [submissions[row] for row in rows]
            task = self._get_task(self.model.get_saved_question(key), selected)
            task = replace(task, private=[*task.private, *private])
            grades = self.grader.grade(task, selected, client)
            texts, local = [s.text for s in selected], [results[row] for row in rows]
            for row, result in zip(rows, self._combine(key, texts, local, grades), strict=True):
                refined[row] = result
        return refined

    def _get_stage(self, saved: SavedQuestion) -> SavedCascade | None:
        """The question's stage, if it was fitted with this grader."""
        return saved.cascade if saved.cascade and saved.cascade.grader == self.fingerprint else None

    def _get_task(self, saved: SavedQuestion, submissions: Sequence[Submission]) -> GradingTask:
        if saved.cascade and (task := self.tasks.get(saved.cascade.task or "")):
            return task
        job = self.model.artifact.manifest.job
        column = job["reference"] or "reference"
        cells = (submission.cells.get(column, "").strip() for submission in submissions)
        return GradingTask(
            question=saved.name,
            criteria={
                name: Criterion(c.labels, bool(c.get_labels().values), c.no_credit)
                for name, c in saved.criteria.items()
            },
            question_text=saved.statistics.question_text,
            references=self.model.get_references(saved)
            or list(dict.fromkeys(filter(None, cells)))[:3],
            tolerance=job.get("tolerance") or 0,
            language=next(iter(saved.statistics.languages), "en"),
        )

    def _combine(
        self, key: str, texts: Sequence[str], local: Sequence[Result], grades: Sequence[Grades]
    ) -> list[Result]:
        predictor = self.model.get_predictor(key)
        saved = predictor.saved
        matched = match_grades(grades, {n: c.get_labels() for n, c in saved.criteria.items()})
        rows = np.flatnonzero(matched.is_graded)
        # For a grader that makes calls, no grade means that the call failed.
        failed = self.grader.count_calls(1) > 0
        results = [
            add_reason(result, "grader_unavailable") if failed else result for result in local
        ]
        if not len(rows):
            return results
        texts = [texts[row] for row in rows.tolist()]
        with single_threaded:
            head_predictions = predictor.predict_probabilities(texts)
        stage, predictions = self._get_stage(saved), {}
        coefficients = stage and stage.coefficients
        calibrations = {name: criterion.calibration for name, criterion in saved.criteria.items()}
        confirmed = np.full(len(rows), bool(stage and stage.confirms))
        for column, name in enumerate(saved.criteria):
            probabilities = head_predictions[name].probabilities
            labels = matched.labels[rows, column]
            if stage and coefficients:
                stacker, calibrations[name] = stage.stackers[name], stage.calibrations[name]
                agreeing = calibrations[name].agreement_matrix
                stated = matched.probabilities[rows, column]
                features = stacker.compute_features(probabilities, labels, stated, agreeing)
                probabilities = predict_stacked(features, coefficients)
                labels = stacker.choose_labels(probabilities, agreeing)
                confirmed &= agreeing[labels, matched.labels[rows, column]]
            predictions[name] = LabelPredictions(labels, probabilities)
        reasons: list[list[Reason]] = [
            [] if coefficients else ["uncalibrated_grader"] for _ in rows
        ]
        for index in np.flatnonzero(matched.suspicious[rows]):
            reasons[index].append("grader_instructions")
        combined = predictor.build_results(
            texts, predictions, calibrations, reasons, confirmed.tolist()
        )
        for row, result in zip(rows.tolist(), combined, strict=True):
            result.id, result.stage = local[row].id, "grader"
            for name, mark in result.criteria.items():
                mark.grader_reason = grades[row][name].reason or None
                if mark.label == local[row].criteria[name].label:
                    mark.words = local[row].criteria[name].words
            results[row] = result
        return results


def add_reason(result: Result, reason: Reason) -> Result:
    return result.model_copy(update={"needs_review": True, "reasons": [*result.reasons, reason]})


def apply_grader(
    model: Model,
    options: CascadeOptions,
    table: Table,
    answers: Sequence[Answer],
    results: Sequence[Result],
    progress: Progress,
    rows: Sequence[int] | None = None,
) -> list[Result]:
    """Refine `results` with the grader of `options`. `rows` are the answers' rows in `table`."""
    if options.grader is None:
        return list(results)
    client = GeneratorClient.from_options(options, progress)
    cascade = Cascade.load(model, build_grader(options.grader), client, options.grader_examples)
    texts = dict(zip(rows or range(len(table)), (answer.text for answer in answers), strict=True))
    submissions = build_submissions(table, texts)
    return cascade.refine(answers, results, client, submissions, list_personal_names(table))
