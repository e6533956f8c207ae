"""Hold marks when a whole file is unlike the labelled answers that the policy was fitted on."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.classification.modeling.serialization import SavedQuestion, SerializedQuestion
from smallclass.classification.schema import Answer, Decision, Reason, Result
from smallclass.store import ModelArtifact
from smallclass.text.words import is_blank

REASON: Reason = "different_population"

_MIN_ANSWER_COUNT = 10
_MIN_STANDARD_ERRORS = 3
_MAX_NOVELTY = 0.3
"""The median answer's proportion of unknown words, in excess of the labelled answers' median."""
_NOVELTY_SAMPLE_SIZE = 100
_POLICY_REASONS = {"low_confidence", "too_little_evidence"}


def hold_shifted_population(
    artifact: ModelArtifact,
    get_question: Callable[[str | None], SavedQuestion],
    answers: Sequence[Answer],
    results: Sequence[Result],
    local_results: Sequence[Result] | None = None,
) -> set[str]:
    """Add `REASON` to `results` in place, and return the names of the affected questions.

    A result then depends on the other answers, so this applies to whole files only.
    `local_results` are those from before a grader, which are comparable with the stored evidence.
    """
    by_question: dict[str, list[tuple[str, Decision, Decision]]] = defaultdict(list)
    for answer, result, local in zip(answers, results, local_results or results, strict=True):
        parts: list[tuple[str, Decision, Decision]] = [
            (answer.text[s.start : s.end], s, s) for s in result.sentences or ()
        ]
        for text, decision, local_decision in parts or [(answer.text, result, local)]:
            if decision.criteria and not is_blank(text):
                name = get_question(answer.question).name
                by_question[name].append((text, decision, local_decision))
    affected = set()
    for name, rows in by_question.items():
        texts, decisions, local_decisions = zip(*rows, strict=True)
        if len(rows) < _MIN_ANSWER_COUNT or all(d.needs_review for d in decisions):
            continue
        question = SerializedQuestion.from_artifact(artifact, get_question(name))
        sample = texts[:: 1 + len(texts) // _NOVELTY_SAMPLE_SIZE]
        is_novel = np.median(question.load_input_checker().measure_novelty(sample)) > _MAX_NOVELTY
        unsafe = np.any([*_find_shifted_marks(question, decisions, local_decisions)], axis=0)
        for decision, is_unsafe in zip(decisions, unsafe | is_novel, strict=True):
            if is_unsafe and not decision.needs_review:
                _hold_decision(decision, question.saved)
                affected.add(name)
    for result in results:
        if any(REASON in sentence.reasons for sentence in result.sentences or ()):
            result.needs_review = True
            result.reasons.append(REASON)
    return affected


def _find_shifted_marks(
    question: SerializedQuestion, decisions: Sequence[Decision], local_decisions: Sequence[Decision]
) -> Iterator[Flags]:
    """Label-shift correction by criterion: a label that is rarer than in training loses odds."""
    evidence, saved = question.load_evidence(), question.saved
    flagged = np.array([not _POLICY_REASONS.issuperset(d.reasons) for d in local_decisions])
    for index, (name, criterion) in enumerate(saved.criteria.items()):
        label_count, trained = len(criterion.labels), evidence.predicted_labels[:, index]
        final_labels, local_labels = (
            np.array([criterion.labels.index(d.criteria[name].label) for d in stage_decisions])
            for stage_decisions in (decisions, local_decisions)
        )
        ratios = _estimate_odds_ratios(
            np.bincount(local_labels[~flagged], minlength=label_count),
            len(local_labels),
            np.bincount(trained[(trained >= 0) & ~evidence.flagged], minlength=label_count),
            int(np.count_nonzero(trained >= 0)),
        )[final_labels]
        confidence = np.array([decision.criteria[name].confidence for decision in decisions])
        adjusted = confidence * ratios / (confidence * ratios + 1 - confidence)
        yield (ratios < 1) & (adjusted < saved.agreement)


def _estimate_odds_ratios(
    counts: Integers, total: int, training_counts: Integers, training_total: int
) -> Floats:
    """Each label's odds over its odds in training, or 1 unless that is significantly below 1."""
    cells = 0.5 + np.array(
        [counts, total - counts, training_counts, training_total - training_counts]
    )
    ratios = cells[0] / cells[1] / (cells[2] / cells[3])
    standard_errors = np.sqrt((1 / cells).sum(axis=0))  # Woolf's, of the log odds ratio
    is_significant = np.log(ratios) < -_MIN_STANDARD_ERRORS * standard_errors
    significant_ratios: Floats = np.where(is_significant, ratios, 1)
    return significant_ratios


def _hold_decision(decision: Decision, saved: SavedQuestion) -> None:
    decision.needs_review = True
    decision.reasons.append(REASON)
    for mark in decision.criteria.values():
        if mark.feedback:
            mark.feedback = saved.hedges.likely.replace("{}", mark.feedback)
