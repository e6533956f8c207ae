"""Mark a batch of answers to one question. This is the only inference path."""

from collections.abc import Mapping, Sequence

from smallclass.classification.inference.attribution import attribute_words
from smallclass.classification.modeling.calibration import CalibrationParameters
from smallclass.classification.modeling.features import encode_texts
from smallclass.classification.modeling.head import LabelPredictions
from smallclass.classification.modeling.serialization import SavedCriterion, SerializedQuestion
from smallclass.classification.schema import Mark, Reason, Result
from smallclass.encoding import Encoder
from smallclass.text.words import is_blank

_LIKELY_CONFIDENCE = 0.6
"""From this confidence, the feedback of a held answer uses the `likely` hedge."""


class QuestionPredictor:
    def __init__(self, serialized: SerializedQuestion, encoders: Mapping[str, Encoder]) -> None:
        self.saved = serialized.saved
        self.head_set = serialized.load_head_set()
        self.input_checker = serialized.load_input_checker()
        self._encoders = {key: encoders[key] for key in self.saved.encoders}
        self.size = self.head_set.nbytes + self.input_checker.nbytes

    def predict(self, texts: Sequence[str], with_words: bool = False) -> list[Result]:
        """Equal texts are predicted once. Each result is a separate object."""
        distinct = [text for text in dict.fromkeys(texts) if not is_blank(text)]
        results = dict(zip(distinct, self._predict_distinct(distinct, with_words), strict=True))
        unused, ordered = dict(results), []
        for text in texts:
            if text in unused:
                ordered.append(unused.pop(text))
            elif text in results:
                ordered.append(results[text].model_copy(deep=True))
            else:
                ordered.append(self._build_blank_result())
        return ordered

    def predict_probabilities(self, texts: Sequence[str]) -> dict[str, LabelPredictions]:
        """By criterion, before calibration. `texts` must not be empty."""
        return self.head_set.predict_texts(texts, self._encoders)

    def _predict_distinct(self, texts: Sequence[str], with_words: bool) -> list[Result]:
        if not texts:
            return []
        if not with_words:
            return self.build_results(texts, self.predict_probabilities(texts))
        encodings = encode_texts(self.head_set.extractors, texts, self._encoders)
        predictions = self.head_set.predict(encodings)
        results = self.build_results(texts, predictions)
        for name, head in self.head_set.heads.items():
            for row, label_index in enumerate(predictions[name].label_indices.tolist()):
                results[row].criteria[name].words = attribute_words(
                    texts[row], encodings[row], self.head_set.extractors, head, label_index
                )
        return results

    def build_results(
        self,
        texts: Sequence[str],
        predictions: Mapping[str, LabelPredictions],
        calibrations: Mapping[str, CalibrationParameters] | None = None,
        extra_reasons: Sequence[Sequence[Reason]] | None = None,
        confirmed: Sequence[bool] | None = None,
    ) -> list[Result]:
        """Apply calibration, the release policy, the input checks and feedback to `predictions`.

        `calibrations` replaces the saved ones. A row's `extra_reasons` hold it like a failed check.
        For `confirmed`, see `InputChecker.check`.
        """
        marks: list[dict[str, Mark]] = [{} for _ in texts]
        policy_reasons: list[set[Reason]] = [set() for _ in texts]
        for name, predicted in predictions.items():
            criterion = self.saved.criteria[name]
            calibration = calibrations[name] if calibrations else criterion.calibration
            calibrated = calibration.apply(
                predicted.probabilities, predicted.label_indices, self.saved.agreement
            )
            confidences = calibrated.confidence.tolist()
            distributions = calibrated.probabilities.tolist()
            for row, label_index in enumerate(predicted.label_indices.tolist()):
                marks[row][name] = Mark(
                    label=criterion.labels[label_index],
                    confidence=confidences[row],
                    probabilities=dict(zip(criterion.labels, distributions[row], strict=True)),
                )
                if reason := calibrated.review_reasons[row]:
                    policy_reasons[row].add(reason)
        labels = [{name: mark.label for name, mark in row.items()} for row in marks]
        results = []
        for row, check in enumerate(self.input_checker.check(texts, labels, confirmed)):
            flags = [*check.reasons, *(extra_reasons[row] if extra_reasons else ())]
            self._add_feedback(marks[row], bool(policy_reasons[row]), bool(flags))
            reasons = [*flags, *sorted(policy_reasons[row])]
            results.append(
                Result(
                    needs_review=bool(reasons),
                    reasons=reasons,
                    review_words=check.words,
                    criteria=marks[row],
                )
            )
        return results

    def _add_feedback(
        self, marks: Mapping[str, Mark], is_uncertain: bool, is_flagged: bool
    ) -> None:
        for name, mark in marks.items():
            if message := self.saved.criteria[name].feedback.get(mark.label):
                template = self.saved.hedges.likely if is_uncertain else "{}"
                if is_flagged or (is_uncertain and mark.confidence < _LIKELY_CONFIDENCE):
                    template = self.saved.hedges.unsure
                mark.feedback = template.replace("{}", message)

    def _build_blank_result(self) -> Result:
        marks = {name: _build_no_credit_mark(c) for name, c in self.saved.criteria.items()}
        is_held = not all(mark.label for mark in marks.values())
        return Result(needs_review=is_held, reasons=["blank"] if is_held else [], criteria=marks)


def _build_no_credit_mark(criterion: SavedCriterion) -> Mark:
    """Without a known no-credit label, any label might give credit, so the label is empty."""
    if criterion.no_credit is None:
        return Mark(label="", confidence=0, probabilities={})
    return Mark(
        label=criterion.no_credit,
        confidence=1,
        probabilities={label: float(label == criterion.no_credit) for label in criterion.labels},
        feedback=criterion.feedback.get(criterion.no_credit),
    )
