"""Predict the scores of a log's attempts, and write them to a file."""

import os
from collections import Counter
from dataclasses import dataclass
from typing import Any

from smallclass.logs.model import ScoreModel, load
from smallclass.logs.schema import Prediction
from smallclass.progress import Progress, ignore_progress
from smallclass.tables import Table, TableSource, check_writable, write_table


@dataclass(frozen=True)
class PredictionResult:
    predictions: list[Prediction]
    notes: dict[str, int]
    """The count of each note kind."""
    recognised: str

    @property
    def table(self) -> Table:
        rows = [
            prediction.model_dump() | {"notes": " ".join(prediction.notes)}
            for prediction in self.predictions
        ]
        table = Table.from_records(rows)
        return Table("the predictions", list(Prediction.model_fields), table.rows, table.numbers)


def predict(
    model: str | os.PathLike[str] | ScoreModel,
    events: TableSource,
    out: str | os.PathLike[str] | None = None,
    *,
    finished: bool | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
    **columns: Any,
) -> PredictionResult:
    """Predict for a file or a list of dicts. The options are those of `smallclass logs predict`."""
    if out is not None:
        check_writable(out, [events], overwrite)
    score_model = load(model)
    log, table = score_model.read_events(events, **columns)
    predictions = score_model.predict_log(log, finished, progress)
    notes = Counter(note for prediction in predictions for note in prediction.notes)
    is_finished = score_model.content.completion.is_finished
    notes.update(
        incomplete_event=log.skipped_row_count,
        unfinished=sum(not prediction.finished for prediction in predictions),
        abandoned=sum(
            finished is None and prediction.finished and not is_finished(attempt)
            for attempt, prediction in zip(log.attempts, predictions, strict=True)
        ),
    )
    result = PredictionResult(predictions, dict(+notes), f"{table.recognised} {log.remark}".strip())
    if out is not None:
        write_table(result.table, out, [events], overwrite)
    return result
