"""A trained model, ready to predict scores."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from smallclass.batching import batch_by_size
from smallclass.encoding import parallel_map, single_threaded
from smallclass.errors import translate_validation_errors
from smallclass.logs.config import EventColumns
from smallclass.logs.data.attempt import Attempt
from smallclass.logs.data.diagnostics import OUT_OF_DISTRIBUTION_NOTES, find_attempt_notes
from smallclass.logs.data.events import Log, read_log
from smallclass.logs.ensemble.predictor import EnsemblePredictor
from smallclass.logs.protocols import Predictor, get_state_name
from smallclass.logs.schema import Prediction
from smallclass.logs.serialization import TASK, ScoreModelContent
from smallclass.logs.transformer.predictor import TransformerPredictor
from smallclass.progress import Progress, ignore_progress
from smallclass.store import ModelArtifact, open_model
from smallclass.tables import Table, TableSource, read_table

type Batch = list[tuple[Attempt, bool]]
"""Each attempt, and whether it is finished."""

_DECIMALS = 4
_MAX_ATTEMPTS_PER_BATCH = 64


class ScoreModel:
    """Safe to use from several threads."""

    def __init__(self, artifact: ModelArtifact) -> None:
        self.artifact = artifact
        self.name, self.version = artifact.name, artifact.manifest.version
        with translate_validation_errors(f"The manifest of {artifact.directory}"):
            self.content = ScoreModelContent.model_validate(artifact.manifest.content)
        predictor_class = TransformerPredictor if artifact.encoders else EnsemblePredictor
        self._predictor: Predictor = predictor_class(artifact, self.content)

    def __repr__(self) -> str:
        return f"<smallclass score model {self.name} {self.version}>"

    def predict(
        self,
        events: TableSource,
        *,
        finished: bool | None = None,
        progress: Progress = ignore_progress,
        **columns: Any,
    ) -> list[Prediction]:
        """One prediction for each attempt in a file or a list of dicts, in order of appearance."""
        return self.predict_log(self.read_events(events, **columns)[0], finished, progress)

    def read_events(self, events: TableSource, **columns: Any) -> tuple[Log, Table]:
        """Column names default to those used in training, then to the standard ones."""
        options = EventColumns.validate_options(columns)
        explicit = options.model_dump(exclude_unset=True)
        stored_columns = self.content.columns.model_dump(exclude={"dates"}, exclude_none=True)
        expected = [(stored_columns | explicit)[key] for key in ("attempt", "action", "time")]
        table = read_table(events, expected, options.encoding)
        present_columns = {
            key: name for key, name in stored_columns.items() if name in table or key not in table
        }
        return read_log(table, EventColumns(**present_columns | explicit)), table

    def predict_log(self, log: Log, finished: bool | None, progress: Progress) -> list[Prediction]:
        predictions: list[Prediction] = []
        for batch in parallel_map(self.predict_batch, self.build_batches(log.attempts, finished)):
            predictions += batch
            progress("Predicting", len(predictions), len(log.attempts))
        return predictions

    def build_batches(self, attempts: Sequence[Attempt], finished: bool | None) -> Iterator[Batch]:
        """Split `attempts` into batches of some milliseconds of work, or of a single attempt."""
        states = (
            self.content.completion.classify_attempts(attempts).tolist()
            if finished is None
            else [finished] * len(attempts)
        )
        return batch_by_size(
            zip(attempts, states, strict=True),
            lambda item: len(item[0]),
            self._predictor.events_per_batch,
            _MAX_ATTEMPTS_PER_BATCH,
        )

    def predict_batch(self, batch: Batch) -> list[Prediction]:
        content = self.content
        attempts = [attempt for attempt, _ in batch]
        states = np.array([finished for _, finished in batch])
        notes = [list(self._find_notes(attempt)) for attempt in attempts]
        intervals = np.zeros((len(attempts), 3))
        for state in np.unique(states).tolist():
            selected = [attempts[index] for index in np.flatnonzero(states == state).tolist()]
            calibration = content.calibrations[get_state_name(state)]
            with single_threaded:
                predictions = self._predictor.predict(selected, state)
                lengths = np.array(list(map(len, selected)))
                intervals[states == state] = calibration.apply(predictions, lengths.astype(float))
        is_out_of_distribution = [
            not OUT_OF_DISTRIBUTION_NOTES.isdisjoint(kinds) for kinds in notes
        ]
        intervals[is_out_of_distribution, 1:] = calibration.min_score, calibration.max_score
        scale = 10**_DECIMALS
        # The bounds are rounded outwards, so that a score equal to a bound stays inside.
        lows, highs = (
            np.floor(intervals[:, 1] * scale + 1e-6),
            np.ceil(intervals[:, 2] * scale - 1e-6),
        )
        return [
            Prediction(
                attempt=attempt.id,
                score_predicted=round(intervals[index, 0], _DECIMALS),
                score_low=lows[index] / scale,
                score_high=highs[index] / scale + 0,
                finished=bool(states[index]),
                events=len(attempt),
                notes=notes[index],
            )
            for index, attempt in enumerate(attempts)
        ]

    def _find_notes(self, attempt: Attempt) -> Iterator[str]:
        yield from find_attempt_notes(attempt)
        if unknown := self.content.vocabulary.compute_unknown_proportion(attempt):
            yield (
                "mostly_unknown"
                if unknown > max(0.5, self.content.max_unknown_proportion)
                else "unknown_actions"
            )
        if len(attempt) > 2 * self.content.max_event_count:
            yield "too_long"
        elif (
            len(attempt) > 2 * self.content.max_event_count_without_problems
            and not attempt.problem_count
        ):
            yield "no_problems"


def load(model: str | os.PathLike[str] | ScoreModel) -> ScoreModel:
    """Open a score model's directory, or its BentoML tag."""
    return model if isinstance(model, ScoreModel) else ScoreModel(open_model(model, TASK))
