"""The fine-tuning learner. Each split trains a new encoder, which never sees its test rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smallclass.arrays import Floats, Integers
from smallclass.augmentation.base import Example
from smallclass.classification.config import TrainJob
from smallclass.classification.data.diagnostics import Note
from smallclass.classification.modeling.head import Head, HeadSet, LabelPredictions
from smallclass.classification.modeling.sentence_features import (
    SentenceExtractor,
    normalize_encoder_input,
)
from smallclass.classification.training.fold_augmentation import AugmentationRun, FoldAugmenter
from smallclass.classification.training.plan import LearnerOutput, SplitPredictions, TrainingPlan
from smallclass.encoding import Windows
from smallclass.evaluation.splits import create_rng
from smallclass.finetune.export import export_verified_encoder
from smallclass.finetune.network import Network, Sample
from smallclass.finetune.trainer import finetune
from smallclass.hub import get_weights
from smallclass.progress import Progress
from smallclass.store import compute_encoder_key

_MAX_EXPORT_CHECK_TEXTS = 500


@dataclass(frozen=True)
class _Target:
    """One softmax layer."""

    plan: TrainingPlan
    criterion: str

    @property
    def labels(self) -> tuple[str, ...]:
        return self.plan.question.criteria[self.criterion].names


def fit_finetuned_heads(
    job: TrainJob,
    plans: Sequence[TrainingPlan],
    augmentation: AugmentationRun,
    progress: Progress,
    directory: Path,
    all_plans: Sequence[TrainingPlan],
) -> LearnerOutput:
    output, augmented = LearnerOutput(), {}
    for plan in plans:
        augmenter = FoldAugmenter(augmentation, plan, {}, job.label_kind)
        augmented[plan.question.name] = [
            augmenter.augment_split(index) for index in range(len(plan.list_fit_splits()))
        ]
    if augmentation.paused:
        return output
    by_encoder = defaultdict(list)
    for plan in plans:
        question = plan.question
        output.split_predictions[question.name] = [
            SplitPredictions.create_empty(question, len(s.test)) for s in plan.splits
        ]
        output.head_sets[question.name] = HeadSet([], {})
        for criterion, labels in question.criteria.items():
            if len(labels.names) == 1:
                output.head_sets[question.name].heads[criterion] = Head.from_constant(
                    labels.names[0]
                )
                continue
            encoder_scopes = {
                "file": (),
                "question": (question.name,),
                "criterion": (question.name, criterion),
            }
            by_encoder[encoder_scopes[job.encoder_per]].append(_Target(plan, criterion))
    for count, targets in enumerate(by_encoder.values(), 1):
        tuner = _FineTuner(job, targets, augmented, output, progress)
        stage = "Fine-tuning" + (f" encoder {count} of {len(by_encoder)}" * (len(by_encoder) > 1))
        folds = max(len(target.plan.splits) for target in targets)
        for fold in range(folds):
            tuner.predict_fold(fold, f"{stage}, check {fold + 1} of {folds}")
        if plans[0].fits_final_model:
            tuner.export_final(directory / str(count), stage)
    return output


def _tokenize(windows: Windows, text: str) -> list[list[int]]:
    return windows.cut(normalize_encoder_input(text)).windows


def _predict_pooled(head: Head, pooled: Floats) -> LabelPredictions:
    return head.predict(dict.fromkeys(head.weights, pooled), len(pooled))


@dataclass(frozen=True)
class _FineTuner:
    job: TrainJob
    targets: list[_Target]
    augmented: Mapping[str, list[list[Example]]]
    """Each question's training rows, split by split."""
    output: LearnerOutput
    progress: Progress

    def predict_fold(self, fold: int, stage: str) -> None:
        network = self._train(fold, stage)
        windows = network.build_windows()
        for index, target in enumerate(self.targets):
            if fold < len(target.plan.splits):
                question, head = target.plan.question, self._build_head(network, index, "")
                texts = (question.examples[row].text for row in target.plan.splits[fold].test)
                pooled = network.pool([Sample(_tokenize(windows, text)) for text in texts])
                self.output.split_predictions[question.name][fold].record(
                    question,
                    {target.criterion: head},
                    {target.criterion: _predict_pooled(head, pooled)},
                )

    def export_final(self, directory: Path, stage: str) -> None:
        network = self._train(None, stage)
        candidates = [
            (index, normalize_encoder_input(example.text))
            for index, target in enumerate(self.targets)
            for example in target.plan.question.examples
        ]
        order = create_rng(self.job.seed, "export").permutation(len(candidates))
        target_indices, texts = zip(
            *(candidates[index] for index in order[:_MAX_EXPORT_CHECK_TEXTS]), strict=True
        )
        heads = [self._build_head(network, index, "") for index in range(len(self.targets))]

        def predict_labels(pooled: Floats) -> Integers:
            rows = zip(target_indices, pooled[:, None], strict=True)
            return np.concatenate([_predict_pooled(heads[i], row).label_indices for i, row in rows])

        check = export_verified_encoder(network, directory, texts, predict_labels)
        detail = (
            f"{network.spec.name}, {check.texts} texts: vectors within "
            f"{check.largest_difference:.0e} of torch; 8-bit marks {check.int8_agreement:.1%} the "
            f"same, so the {check.graph} graph runs"
        )
        self.output.notes.append(Note("exported", detail=detail))
        key = compute_encoder_key(directory)
        self.output.encoders[key] = directory
        windows = network.build_windows()
        for index, target in enumerate(self.targets):
            question = target.plan.question
            head_set = self.output.head_sets[question.name]
            head_set.heads[target.criterion] = self._build_head(network, index, key)
            if key not in head_set.encoders:
                head_set.extractors.append(SentenceExtractor(key))
            counts = [len(_tokenize(windows, example.text)) for example in question.examples]
            self.output.long_answers[question.name] = [r for r, n in enumerate(counts) if n > 1]

    def _train(self, fold: int | None, stage: str) -> Network:
        source, spec = get_weights(self.targets[0].plan.encoders[0])
        network = Network(source, spec, [len(t.labels) for t in self.targets], self.job.seed)
        windows, options = network.build_windows(), self.job
        samples = self._build_samples(fold, True, windows)
        if self.job.control:
            options = options.model_copy(update={"steps": options.count_steps(len(samples))})
            samples = self._build_samples(fold, False, windows)
        finetune(network, samples, options, self.job.seed, self.progress, stage)
        return network

    def _build_samples(self, fold: int | None, augment: bool, windows: Windows) -> list[Sample]:
        layers: dict[str, dict[str, int]] = defaultdict(dict)
        for index, target in enumerate(self.targets):
            layers[target.plan.question.name][target.criterion] = index
        samples = []
        for name, plan in {t.plan.question.name: t.plan for t in self.targets}.items():
            if fold is not None and fold >= len(plan.splits):
                continue
            split_index = len(plan.splits) if fold is None else fold
            labelled = [
                plan.question.examples[row] for row in plan.list_fit_splits()[split_index].train
            ]
            rows = self.augmented[name][split_index] if augment else labelled
            for row in [*rows, *plan.question.reference_examples]:
                expected = {
                    index: self.targets[index].labels.index(row.labels[criterion])
                    for criterion, index in layers[name].items()
                    if row.labels.get(criterion) in self.targets[index].labels
                }
                if expected:
                    samples.append(Sample(_tokenize(windows, row.text), expected))
        return samples

    def _build_head(self, network: Network, index: int, encoder: str) -> Head:
        weights, bias = network.get_head_weights(index)
        return Head.from_softmax_layer(
            self.targets[index].labels, {SentenceExtractor(encoder).mean_block: weights}, bias
        )
