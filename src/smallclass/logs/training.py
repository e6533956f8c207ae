"""Train a score model: read, cross-validate, calibrate, save and report."""

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from smallclass.encoding import single_threaded
from smallclass.errors import SmallclassError
from smallclass.evaluation.page import check_report_path, get_report_path
from smallclass.logs.calibration import cross_validate
from smallclass.logs.config import EventColumns, LogsJob
from smallclass.logs.data.completion import CompletionRule
from smallclass.logs.data.samples import STAGE_COUNT, AttemptSamples
from smallclass.logs.data.scores import read_scored
from smallclass.logs.data.vocabulary import Vocabulary
from smallclass.logs.learners import create_learner, get_fold_count
from smallclass.logs.model import ScoreModel
from smallclass.logs.protocols import get_state_name
from smallclass.logs.report.build import build_report
from smallclass.logs.report.data import ScoreReport
from smallclass.logs.serialization import TASK, ScoreModelContent
from smallclass.progress import Progress, ignore_progress
from smallclass.store import check_destination, open_model, save_model
from smallclass.tables import TableSource


class TrainedScoreModel(ScoreModel):
    """A model that was just trained, with its cross-validation report."""

    report: ScoreReport

    def __rich__(self) -> object:
        return self.report


def train(
    events: TableSource,
    scores: TableSource,
    out: str | os.PathLike[str],
    *,
    progress: Progress = ignore_progress,
    **options: Any,
) -> TrainedScoreModel:
    """Train on files or lists of dicts. The options are those of `smallclass logs train`."""
    tables = {"events": events, "scores": scores}
    paths = {key: table for key, table in tables.items() if isinstance(table, str | os.PathLike)}
    return run_training(
        LogsJob.validate_options({**options, **paths, "out": out}), events, scores, progress
    )


def run_training(
    job: LogsJob, events: TableSource | None, scores: TableSource | None, progress: Progress
) -> TrainedScoreModel:
    if job.out is None:
        raise SmallclassError("Name the model directory to write, as `out` in a job file.")
    job.check_for_training()
    check_destination(job.out, TASK)
    report_path = check_report_path(get_report_path(job.out))
    scored = read_scored(job, events, scores)
    attempts = scored.attempts
    vocabulary = Vocabulary.from_attempts(attempts, scored.groups.tolist(), scored.name_ids)
    completion = CompletionRule.from_attempts(attempts, vocabulary.actions)
    # Each prefix per attempt adds 50% to the transformer's training time.
    samples = AttemptSamples.from_attempts(attempts, scored.scores, scored.groups).add_prefixes(
        STAGE_COUNT if job.method == "blend" else 1, job.seed
    )
    with single_threaded, tempfile.TemporaryDirectory(prefix="smallclass-") as temporary_directory:
        learner = create_learner(job, samples, vocabulary, progress)
        out_of_fold = cross_validate(
            learner, samples, samples.assign_folds(get_fold_count(job), job.seed)
        )
        artifacts = learner.fit_artifacts(np.arange(len(samples)), Path(temporary_directory))
        all_rows = np.full(len(samples), True)
        content = ScoreModelContent(
            columns=EventColumns(**job.model_dump(include=set(EventColumns.model_fields))),
            vocabulary=vocabulary,
            completion=completion,
            calibrations={
                get_state_name(state): out_of_fold.fit_calibration(state, all_rows)
                for state in (True, False)
            },
            max_event_count=max(map(len, attempts)),
            max_event_count_without_problems=max(
                (len(attempt) for attempt in samples.attempts if not attempt.problem_count),
                default=1,
            ),
            max_unknown_proportion=max(map(vocabulary.compute_unknown_proportion, attempts)),
            tensor_names=list(artifacts.tensors),
            feature_keys=artifacts.feature_keys,
        )
        save_model(
            job.out,
            task=TASK,
            job=job.to_manifest(),
            content=content.model_dump(mode="json"),
            tensors=artifacts.tensors,
            encoders=artifacts.encoders,
        )
        model = TrainedScoreModel(open_model(job.out))
        model.report = build_report(model, scored, out_of_fold, artifacts.remark, report_path)
    model.report.write()
    return model
