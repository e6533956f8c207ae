"""Run the job's learner on planned splits."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from smallclass.arrays import Integers
from smallclass.augmentation.base import NONE, Augmenter, build_augmenter
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.specs import Spec, get_spec_name
from smallclass.classification.config import TrainJob
from smallclass.classification.data.dataset import Question
from smallclass.classification.modeling.presets import choose_encoders, detect_question_languages
from smallclass.classification.training.fold_augmentation import AugmentationRun
from smallclass.classification.training.plan import LearnerOutput, TrainingPlan
from smallclass.classification.training.ridge_learner import fit_ridge_heads
from smallclass.encoding import single_threaded
from smallclass.errors import require_extra
from smallclass.evaluation.splits import Split, assign_folds, create_rng
from smallclass.progress import Progress


class Learner(Protocol):
    """Fits heads on every split of `plans` and returns their out-of-fold probabilities.

    `all_plans` also has the questions of other shards. Trained encoders go under `directory`.
    """

    def __call__(
        self,
        job: TrainJob,
        plans: Sequence[TrainingPlan],
        augmentation: AugmentationRun,
        progress: Progress,
        directory: Path,
        all_plans: Sequence[TrainingPlan],
        /,
    ) -> LearnerOutput: ...


def _load_learner(job: TrainJob) -> Learner:
    if job.learner.name == "ridge":
        return fit_ridge_heads
    with require_extra("torch", "Fine-tuning"):
        from smallclass.classification.training.finetune_learner import fit_finetuned_heads
    return fit_finetuned_heads


def assign_question_folds(question: Question, count: int, seed: int) -> Integers:
    strata = [tuple(labels) for labels in question.true_labels.tolist()]
    return assign_folds(question.groups, strata, count, create_rng(seed, "folds", question.name))


def build_plans(
    job: TrainJob,
    questions: Sequence[Question],
    split: Callable[[Question], tuple[list[Split], Integers]],
    fits_final_model: bool,
) -> list[TrainingPlan]:
    """`split` returns a question's splits, and the rows that are not held out."""
    languages = detect_question_languages(questions)
    if job.learner.shares_encoder:
        # The shared encoder must support the languages of all questions.
        all_languages = [code for codes in languages.values() for code in codes]
        encoders = dict.fromkeys(languages, choose_encoders(job, all_languages))
    else:
        encoders = {name: choose_encoders(job, codes) for name, codes in languages.items()}
    return [
        TrainingPlan(q, languages[q.name], encoders[q.name], *split(q), fits_final_model)
        for q in questions
    ]


def build_augmenters(specs: Sequence[Spec]) -> list[tuple[str, Augmenter]]:
    return [(get_spec_name(spec), build_augmenter(spec)) for spec in specs if spec != NONE]


def build_job_augmenters(job: TrainJob) -> list[tuple[str, Augmenter]]:
    """`auto` measures recipes on closed-form heads, which says nothing about fine-tuning."""
    return build_augmenters([s for s in job.augment if s != "auto" or job.learner.name == "ridge"])


def run_learner(
    job: TrainJob,
    plans: Sequence[TrainingPlan],
    progress: Progress,
    directory: Path,
    all_plans: Sequence[TrainingPlan] = (),
) -> LearnerOutput:
    """Fine-tuned encoders go under `directory`. For a shard, `all_plans` has every question."""
    learner = _load_learner(job)
    augmentation = AugmentationRun(
        job, build_job_augmenters(job), GeneratorClient.from_options(job, progress)
    )
    augmentation.estimate_calls(plans)
    with single_threaded:
        output = learner(job, plans, augmentation, progress, directory, all_plans or plans)
    output.faults = augmentation.finish()
    return output
