"""The default learner: encode each text once, then fit closed-form heads on every split."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from smallclass.augmentation.base import Step
from smallclass.classification.config import TrainJob
from smallclass.classification.modeling.head import HeadSet
from smallclass.classification.training.fold_augmentation import AugmentationRun, FoldAugmenter
from smallclass.classification.training.plan import (
    LearnerOutput,
    SplitPredictions,
    StepPredictions,
    TrainingPlan,
)
from smallclass.classification.training.weight_priors import PriorBuilder
from smallclass.encoding import Encoded, parallel_map
from smallclass.progress import Progress


@dataclass(frozen=True)
class _SplitResult:
    head_set: HeadSet
    steps: list[Step]
    predictions: list[SplitPredictions]
    """One for each step on a measured split, and otherwise one for the last step."""


def fit_ridge_heads(
    job: TrainJob,
    plans: Sequence[TrainingPlan],
    augmentation: AugmentationRun,
    progress: Progress,
    directory: Path,
    all_plans: Sequence[TrainingPlan],
) -> LearnerOutput:
    total_count = sum(len(plan.rows) * (1 + len(plan.list_fit_splits())) for plan in plans)
    completed_count = 0

    def advance_progress(row_count: int) -> None:
        nonlocal completed_count
        completed_count += row_count
        progress("Training", min(completed_count, total_count), total_count)

    advance_progress(0)
    output, prior_builder = LearnerOutput(), None
    if job.share and len(all_plans) > 1:
        prior_builder = PriorBuilder(
            [p.question for p in all_plans], {p.question.name: p.rows for p in all_plans}
        )
    for plan in plans:
        question = plan.question
        priors = prior_builder.build_priors(question) if prior_builder else {}
        augmenter = FoldAugmenter(augmentation, plan, priors, job.label_kind, job)
        cache = augmenter.cache
        output.encoders |= {key: encoder.directory for key, encoder in cache.encoders.items()}
        encodings = cache.encode([example.text for example in question.examples], advance_progress)
        advance_progress(max(0, len(plan.rows) - len(cache.encodings)))
        output.long_answers[question.name] = [
            index
            for index, row in enumerate(encodings)
            if any(isinstance(text, Encoded) and text.windows > 1 for text in row.values())
        ]
        # A plugin need not be thread-safe.
        map_splits = parallel_map if augmentation.parallel else map
        results = []
        for result in map_splits(
            partial(_fit_split, augmenter), range(len(plan.list_fit_splits()))
        ):
            results.append(result)
            advance_progress(len(plan.rows))
        if augmentation.paused:
            continue
        output.split_predictions[question.name] = [
            r.predictions[-1] for r in results[: len(plan.splits)]
        ]
        if plan.fits_final_model:
            output.head_sets[question.name] = results[-1].head_set
        if plan.scored_split_count and len(results[0].steps) > 1:
            output.steps[question.name] = _collect_step_predictions(plan, results)
    return output


def _fit_split(augmenter: FoldAugmenter, index: int) -> _SplitResult:
    plan, fitter = augmenter.plan, augmenter.build_fitter(index)
    steps = augmenter.run_steps(index, fitter)
    texts = [plan.question.examples[row].text for row in plan.list_fit_splits()[index].test]
    predictions = []
    for step in steps if index < plan.scored_split_count else steps[-1:]:
        fitted = fitter.fit(step.rows)
        predictions.append(SplitPredictions.create_empty(plan.question, len(texts)))
        predictions[-1].record(plan.question, fitted.head_set.heads, fitted.predict(texts))
    return _SplitResult(fitted.head_set, steps, predictions)


def _collect_step_predictions(
    plan: TrainingPlan, results: Sequence[_SplitResult]
) -> list[StepPredictions]:
    measured, collected = results[: plan.scored_split_count], []
    for index, step in enumerate(results[-1].steps):
        labels = SplitPredictions.create_empty(plan.question, len(plan.question.examples)).labels
        for split, result in zip(plan.splits, measured, strict=False):
            labels[split.test] = result.predictions[index].labels
        row_count = sum(len(result.steps[index].rows) for result in measured) / len(measured)
        collected.append(StepPredictions(step.name, step.against, labels, row_count, step.choice))
    return collected
