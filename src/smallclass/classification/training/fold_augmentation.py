"""Augment each split's training rows. Augmenters, selectors and judges see no other rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from smallclass.augmentation.base import ALL_SOURCES, NONE, Augmenter, Context, Example, Step
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.judging import Paused
from smallclass.classification.config import LabelledDataJob, TrainJob
from smallclass.classification.data.rubric import describe_criteria
from smallclass.classification.modeling.embedding_cache import EmbeddingCache, LoadedEncoders
from smallclass.classification.training.head_fitting import HeadFitter
from smallclass.classification.training.plan import TrainingPlan
from smallclass.classification.training.weight_priors import WeightPrior
from smallclass.evaluation.splits import create_rng


class AugmentationRun:
    """The state that all of a job's splits share."""

    def __init__(
        self,
        options: LabelledDataJob,
        augmenters: Sequence[tuple[str, Augmenter]],
        client: GeneratorClient,
    ) -> None:
        self.options, self.augmenters, self.client = options, augmenters, client
        self.parallel = all(augmenter.parallel for _, augmenter in augmenters)
        self.encoders: LoadedEncoders = {}
        self.paused: Paused | None = None

    def estimate_calls(self, plans: Sequence[TrainingPlan]) -> None:
        """Estimate the calls to the generator, before any is made."""
        calls = 0
        for plan in plans:
            context = self.build_context(plan)
            for split in plan.list_fit_splits():
                rows = [plan.question.examples[row] for row in split.train]
                calls += sum(augmenter.calls(rows, context) for _, augmenter in self.augmenters)
        self.client.expect(calls)

    def build_context(self, plan: TrainingPlan) -> Context:
        question, options = plan.question, self.options
        return Context(
            random=create_rng(options.seed, "augment", question.name),
            question_text=question.wording,
            question=question.name,
            criteria=describe_criteria(options, question),
            language=next(iter(plan.languages), "en"),
            protected=options.protect,
            seed=options.seed,
            client=self.client,
        )

    def finish(self) -> dict[str, list[tuple[int | None, str]]]:
        """Each question's faults. A judge that paused the job has now been shown every split."""
        if self.paused:
            raise self.paused
        faults: dict[str, list[tuple[int | None, str]]] = {}
        for question, source, fault in sorted(self.client.faults, key=str):
            faults.setdefault(question, []).append((source, fault))
        return faults


@dataclass
class FoldAugmenter:
    augmentation: AugmentationRun
    plan: TrainingPlan
    priors: Mapping[str, WeightPrior]
    label_kind: str
    job: TrainJob | None = None
    """Selects the feature extractors. Without it, they follow from `plan.encoders`."""

    def __post_init__(self) -> None:
        plan, loaded = self.plan, self.augmentation.encoders
        self.cache = (
            EmbeddingCache.from_job(self.job, plan.question, plan.languages, loaded)
            if self.job
            else EmbeddingCache(plan.encoders, loaded)
        )
        self._context = self.augmentation.build_context(self.plan)

    def build_fitter(self, index: int) -> HeadFitter:
        question, train = self.plan.question, self.plan.list_fit_splits()[index].train
        labelled = [question.examples[row] for row in train]
        rng = create_rng(self._context.seed, "fit", question.name, len(train))
        return HeadFitter(question, labelled, self.cache, self.priors, self.label_kind, rng)

    def run_steps(self, index: int, fitter: HeadFitter) -> list[Step]:
        """Each augmentation step, from the marked rows alone to the final training rows."""
        question, augmentation = self.plan.question, self.augmentation
        steps = [Step(NONE, list(fitter.labelled))]
        if question.synthetic:
            steps.append(
                Step("rows in the file", [*fitter.labelled, *self._select_file_rows(index)], NONE)
            )
        rng = create_rng(self._context.seed, "augment", question.name, index)
        context = replace(self._context, random=rng, task_model=fitter)
        augmentation.client.private = question.private
        try:
            for name, augmenter in augmentation.augmenters:
                if (
                    name == "auto"
                    and 0 <= index - self.plan.scored_split_count < self.plan.curve_split_count
                ):
                    continue
                start = steps[-1]
                for step in augmenter.steps(start.rows, context):
                    against = {"": steps[-1].name, NONE: start.name}.get(step.against, step.against)
                    steps.append(
                        replace(
                            step, name=_make_unique_name(step.name or name, steps), against=against
                        )
                    )
        except Paused as paused:
            augmentation.paused = paused
        return steps

    def augment_split(self, index: int) -> list[Example]:
        return self.run_steps(index, self.build_fitter(index))[-1].rows

    def _select_file_rows(self, index: int) -> list[Example]:
        """The file's synthetic rows whose sources are all among this split's training rows."""
        train = self.plan.list_fit_splits()[index].train
        allowed_sources = {
            None,
            *train.tolist(),
            *[ALL_SOURCES] * (len(train) == len(self.plan.question.examples)),
        }
        return [
            row
            for row in self.plan.question.synthetic
            if allowed_sources >= {row.source, *row.also}
        ]


def _make_unique_name(name: str, steps: Sequence[Step]) -> str:
    return f"{name} (step {len(steps)})" if any(step.name == name for step in steps) else name
