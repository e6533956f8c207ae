"""Metrics of a model's marks: how many go to review, and how far they are from its training."""

import collections
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from prometheus_client import Counter, Gauge

from smallclass.classification.inference.model import Model
from smallclass.classification.schema import Answer, Decision, Result
from smallclass.text.words import is_blank

_WINDOW = 500
_STEP = 25
_NOVELTY_SAMPLE_INTERVAL = 5
_NOVELTY_WINDOW = _WINDOW // _NOVELTY_SAMPLE_INTERVAL
_MAX_CHARACTERS = 1000

ANSWERS = Counter("smallclass_answers", "Answers marked.", ["model"])
HELD = Counter("smallclass_answers_for_review", "Answers held for review.", ["model"])
REASONS = Counter("smallclass_review_reasons", "Why answers were held.", ["model", "reason"])
DRIFT = Gauge(
    "smallclass_drift",
    f"How the last {_WINDOW} answers differ from the marked ones; 0 is no difference.",
    ["model", "signal"],
    multiprocess_mode="livemostrecent",
)


@dataclass(frozen=True)
class _Baseline:
    """The label proportions and mean confidence of a question's out-of-fold predictions."""

    proportions: dict[tuple[str, str], float]
    confidence: float


class DriftMonitor:
    """Keeps labels and numbers of recent answers, and no text. Used on the event loop only."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._baselines: dict[str, _Baseline | None] = {}
        self._recent: deque[tuple[str, list[tuple[str, str]], float]] = deque(maxlen=_WINDOW)
        self._novelties: deque[float] = deque(maxlen=_NOVELTY_WINDOW)
        self._count = self._exported_count = 0

    def observe(self, answers: Sequence[Answer], results: Sequence[Result]) -> None:
        name = self._model.name
        ANSWERS.labels(name).inc(len(results))
        HELD.labels(name).inc(sum(result.needs_review for result in results))
        for reason, count in collections.Counter(
            r for result in results for r in result.reasons
        ).items():
            REASONS.labels(name, reason).inc(count)
        by_sentence = self._model.content.unit == "sentence"
        for answer, result in zip(answers[-_WINDOW:], results[-_WINDOW:], strict=True):
            if by_sentence == (result.sentences is not None) and not is_blank(answer.text):
                question = self._model.find_question(answer.question)
                for sentence in (result.sentences or [])[:_STEP]:
                    self._record_decision(
                        question, answer.text[sentence.start : sentence.end], sentence
                    )
                self._record_decision(question, answer.text, result)
        if self._count >= self._exported_count + _STEP:
            self._exported_count = self._count
            for signal, value in self.measure().items():
                DRIFT.labels(name, signal).set(value)

    def measure(self) -> dict[str, float]:
        """Each answer is compared with its own question, so the mix of questions does not count."""
        questions, labels, confidences = zip(*self._recent, strict=True)
        excess_counts: dict[tuple[str, str], float] = dict(
            collections.Counter(p for pairs in labels for p in pairs)
        )
        label_count, confidence_drop = sum(excess_counts.values()), -sum(confidences)
        for question, count in collections.Counter(questions).items():
            if baseline := self._baselines[question]:
                confidence_drop += count * baseline.confidence
                for pair, proportion in baseline.proportions.items():
                    excess_counts[pair] = excess_counts.get(pair, 0) - count * proportion
        return {
            "labels": sum(map(abs, excess_counts.values())) / 2 / label_count,
            "confidence": confidence_drop / len(questions),
            "words": median(self._novelties),
        }

    def _record_decision(self, question: str, text: str, decision: Decision) -> None:
        if question not in self._baselines:
            self._baselines[question] = _compute_baseline(self._model, question)
        if not (self._baselines[question] and decision.criteria):
            return
        labels = [(name, mark.label) for name, mark in decision.criteria.items()]
        confidence = sum(mark.confidence for mark in decision.criteria.values()) / len(labels)
        self._recent.append((question, labels, confidence))
        if self._count % _NOVELTY_SAMPLE_INTERVAL == 0 or self._count < _NOVELTY_WINDOW:
            input_checker = self._model.get_predictor(question).input_checker
            self._novelties.extend(input_checker.measure_novelty([text[:_MAX_CHARACTERS]]).tolist())
        self._count += 1


def _compute_baseline(model: Model, question: str) -> _Baseline | None:
    """None where the question had too few answers to cross-validate."""
    saved = model.get_saved_question(question)
    evidence = model.get_serialized_question(saved.name).load_evidence()
    proportions, confidences = {}, []
    for index, (name, criterion) in enumerate(saved.criteria.items()):
        is_predicted = evidence.predicted_labels[:, index] >= 0
        if not is_predicted.any():
            return None
        predicted = evidence.predicted_labels[is_predicted, index]
        counts = np.bincount(predicted, minlength=len(criterion.labels))
        for label, count in zip(criterion.labels, counts.tolist(), strict=True):
            proportions[name, label] = count / len(predicted)
        confidence = criterion.calibration.compute_out_of_fold_confidence(evidence, index)
        confidences.append(confidence[is_predicted].mean())
    return _Baseline(proportions, float(np.mean(confidences)))
