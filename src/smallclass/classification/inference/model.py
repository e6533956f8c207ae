"""A trained model, ready to mark answers."""

import os
import weakref
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from smallclass.batching import batch_by_size
from smallclass.classification.config import Unit
from smallclass.classification.inference.predictor import QuestionPredictor
from smallclass.classification.inference.predictor_cache import get_predictor_cache
from smallclass.classification.modeling.release_policy import change_agreement
from smallclass.classification.modeling.serialization import (
    ClassifierContent,
    SavedQuestion,
    SerializedQuestion,
)
from smallclass.classification.schema import MAX_TEXT_LENGTH, Answer, Result, Sentence
from smallclass.encoding import parallel_map, single_threaded
from smallclass.errors import (
    NotFoundError,
    SmallclassError,
    TooLargeError,
    format_names,
    translate_validation_errors,
)
from smallclass.progress import Progress, ignore_progress
from smallclass.store import ModelArtifact, open_model
from smallclass.tables.export import normalize_wording
from smallclass.text.sentences import find_sentence_spans
from smallclass.text.words import normalize_text

TASK = "classify"
_MAX_BATCH_CHARACTERS = 2000
_MAX_BATCH_SIZE = 16
_LARGE_BATCH_FACTOR = 32
"""Multiplies both limits where no encoder runs on a CPU, so per-batch overhead dominates."""

AnswerLike = str | Answer | Mapping[str, Any]


@dataclass
class Batch:
    """Answers to one question, bounded to a few milliseconds of inference."""

    question: str
    unverified: bool
    """Whether the answers name a question and the model, trained without names, cannot check it."""
    answers: list[Answer]
    indices: list[int]
    """Each answer's index in the request."""


def restore_order(batches: Sequence[Batch], results: Sequence[Sequence[Result]]) -> list[Result]:
    """Flatten the `results` of `batches` into the order of the request."""
    by_index: dict[int, Result] = {}
    for batch, batch_results in zip(batches, results, strict=True):
        by_index.update(zip(batch.indices, batch_results, strict=True))
    return [by_index[index] for index in range(len(by_index))]


class Model:
    """Safe to use from several threads."""

    def __init__(self, artifact: ModelArtifact, agreement: float | None = None) -> None:
        self.artifact = artifact
        with translate_validation_errors(f"The manifest of {artifact.directory}"):
            self.content = ClassifierContent.model_validate(artifact.manifest.content)
        if agreement is not None:
            serialized = map(
                partial(SerializedQuestion.from_artifact, artifact), self.content.questions
            )
            self.content.questions = change_agreement(serialized, agreement)
        self._questions = {
            normalize_text(question.name): question for question in self.content.questions
        }
        self._predictors, self._owner = get_predictor_cache(), object()
        weakref.finalize(self, self._predictors.drop, self._owner)

    @property
    def name(self) -> str:
        return self.artifact.name

    @property
    def version(self) -> str:
        return self.artifact.manifest.version

    @property
    def questions(self) -> list[str]:
        return [question.name for question in self.content.questions]

    @property
    def criteria(self) -> list[str]:
        return self.content.criteria

    def __repr__(self) -> str:
        return f"<smallclass model {self.name} {self.version}: {format_names(self.questions, 5)}>"

    def classify(
        self,
        answers: AnswerLike | Iterable[AnswerLike],
        question: str | None = None,
        *,
        explain: bool = False,
        unit: Unit | None = None,
        progress: Progress = ignore_progress,
    ) -> list[Result]:
        """Mark texts, or dicts with `text` and optionally `question` and `id`. Order is kept."""
        if isinstance(answers, os.PathLike) or (
            isinstance(answers, str) and _is_table_path(answers)
        ):
            raise SmallclassError("To mark a file, call smallclass.classify(model, file, out=...).")
        if unit not in (None, "answer", "sentence"):
            raise NotFoundError("unit", str(unit), ["answer", "sentence"])
        items = [answers] if isinstance(answers, str | Answer | Mapping) else answers
        with translate_validation_errors("An answer"):
            validated = [
                Answer.model_validate({"text": a} if isinstance(a, str) else a) for a in items
            ]
        batches = self.build_batches(validated, question)
        predict = partial(self.predict_batch, explain=explain, unit=unit)
        batch_results, count = [], 0
        for results in (parallel_map if len(batches) > 1 else map)(predict, batches):
            batch_results.append(results)
            progress("Marking", count := count + len(results), len(validated))
        return restore_order(batches, batch_results)

    def match_wording(self, name: str, wording: str) -> str | None:
        """The key for a question with this `name` and `wording`, or None if they conflict.

        Exports number their questions by position, so the wording takes precedence.
        """
        key, words = normalize_text(name), normalize_wording(wording)
        if not words or self._wordings.get(key) == words:
            return key
        matches = [other for other, stored in self._wordings.items() if stored == words]
        if len(matches) == 1:
            return matches[0]
        return None if key in self._wordings or "" in self._wordings else key

    @cached_property
    def _wordings(self) -> dict[str, str]:
        """By question key. A wording that merely repeats the question's name is omitted."""
        return {
            key: normalize_wording(wording)
            for key, question in self._questions.items()
            if (wording := question.statistics.question_text) and wording != question.name
        }

    def find_question(self, name: str | None, wording: str = "") -> str:
        """The key of the question that `name` means. A model of one question needs no name."""
        key = self.match_wording(name or "", wording)
        if key is None:
            raise NotFoundError(
                f"question in the model {self.name!r} worded",
                wording,
                [question.statistics.question_text for question in self.content.questions],
                "To match questions by name alone, pass --question with the column of names.",
            )
        if key in self._questions:
            return key
        if len(self._questions) == 1 and (not key or "" in self._questions):
            return next(iter(self._questions))
        if not key:
            raise SmallclassError(
                f"Say which question is answered: {format_names(self.questions)}."
            )
        raise NotFoundError(
            f"question in the model {self.name!r} named", name or "", self.questions
        )

    def has_question(self, name: str | None) -> bool:
        try:
            self.find_question(name)
        except SmallclassError:
            return False
        return True

    def get_saved_question(self, name: str | None) -> SavedQuestion:
        return self._questions[self.find_question(name)]

    def get_references(self, saved: SavedQuestion) -> list[str]:
        """The reference answers that the job file gave for the question."""
        options = {normalize_text(n): o for n, o in self.artifact.manifest.job["questions"].items()}
        return list(options.get(normalize_text(saved.name), {}).get("reference", ()))

    def get_serialized_question(self, name: str | None) -> SerializedQuestion:
        return SerializedQuestion.from_artifact(self.artifact, self.get_saved_question(name))

    def get_predictor(self, key: str) -> QuestionPredictor:
        def load_predictor() -> QuestionPredictor:
            serialized = SerializedQuestion.from_artifact(self.artifact, self._questions[key])
            return QuestionPredictor(serialized, self.artifact.encoders)

        return self._predictors.get(self._owner, key, load_predictor)

    def build_batches(self, answers: Sequence[Answer], question: str | None = None) -> list[Batch]:
        """Validate all `answers`, then group them by question into batches for `predict_batch`."""
        is_fast = all(encoder.is_batched for encoder in self.artifact.encoders.values())
        factor = _LARGE_BATCH_FACTOR if is_fast else 1
        limits = factor * _MAX_BATCH_CHARACTERS, factor * _MAX_BATCH_SIZE
        indices_by_name = defaultdict(list)
        for index, answer in enumerate(answers):
            if len(answer.text) > MAX_TEXT_LENGTH:
                raise TooLargeError(
                    f"answers.{index} has {len(answer.text):,} characters; "
                    f"the limit is {MAX_TEXT_LENGTH:,}."
                )
            indices_by_name[answer.question or question or ""].append(index)
        batches = []
        for name, indices in indices_by_name.items():
            key = self.find_question(name)
            unverified = not key and normalize_text(name) not in ("", normalize_text(self.name))
            for batch in batch_by_size(indices, lambda index: len(answers[index].text), *limits):
                batches.append(Batch(key, unverified, [answers[index] for index in batch], batch))
        # Question by question, so that each one's heads are loaded once.
        return sorted(batches, key=lambda batch: batch.question)

    def predict_batch(
        self, batch: Batch, explain: bool = False, unit: Unit | None = None
    ) -> list[Result]:
        predictor = self.get_predictor(batch.question)
        texts = [answer.text for answer in batch.answers]
        with single_threaded:
            if (unit or self.content.unit) == "sentence":
                results = [_predict_sentences(predictor, text, explain) for text in texts]
            else:
                results = predictor.predict(texts, explain)
        for answer, result in zip(batch.answers, results, strict=True):
            result.id = answer.id
        if batch.unverified:
            for decision in [*results, *(s for result in results for s in result.sentences or ())]:
                decision.needs_review = True
                decision.reasons.insert(0, "unknown_question")
        return results


def load(model: str | os.PathLike[str] | Model, *, agreement: float | None = None) -> Model:
    """Open a model's directory, or its BentoML tag such as "biology:latest".

    `agreement` replaces the level that it was trained with. The saved model does not change.
    """
    if isinstance(model, Model):
        return model if agreement is None else Model(model.artifact, agreement)
    return Model(open_model(model, TASK), agreement)


def _is_table_path(text: str) -> bool:
    suffixes = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
    return Path(text).suffix in suffixes and os.path.isfile(text)


def _predict_sentences(predictor: QuestionPredictor, text: str, explain: bool) -> Result:
    sentences = []
    for start, end in find_sentence_spans(text) or [(0, len(text))]:
        (result,) = predictor.predict([text[start:end]], explain)
        for word in (word for mark in result.criteria.values() for word in mark.words or ()):
            word.start, word.end = word.start + start, word.end + start
        sentences.append(Sentence(start=start, end=end, **dict(result)))
    reasons = list(dict.fromkeys(reason for sentence in sentences for reason in sentence.reasons))
    words = list(dict.fromkeys(word for sentence in sentences for word in sentence.review_words))
    return Result(
        needs_review=bool(reasons),
        reasons=reasons,
        review_words=words,
        criteria={},
        sentences=sentences,
    )
