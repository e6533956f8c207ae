"""Train the transformer method: one encoder, with heads for finished and unfinished attempts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from smallclass.arrays import Floats, Integers, Tensors
from smallclass.encoding import Windows
from smallclass.evaluation.splits import Split, create_rng
from smallclass.finetune.export import export_verified_encoder
from smallclass.finetune.network import Network, Sample
from smallclass.finetune.trainer import finetune
from smallclass.hub import get_weights
from smallclass.logs.config import LogsJob
from smallclass.logs.data.samples import AttemptSamples
from smallclass.logs.data.vocabulary import Vocabulary
from smallclass.logs.protocols import FittedArtifacts, ModelFamily, get_state_name
from smallclass.logs.transformer.predictor import predict_head
from smallclass.logs.transformer.tokens import (
    SequenceTokenizer,
    Token,
    augment_tokens,
    format_tokens,
)
from smallclass.progress import Progress

_MAX_TRAINING_WINDOWS = 8
"""Of a longer sequence, training reads this many, evenly spaced. Prediction reads them all."""
_EXPORT_CHECK_SIZE = 100
_TOLERANCE = 0.05
"""In standard deviations of the scores: how far the 8-bit graph may move a prediction."""


class TransformerLearner:
    families: Sequence[ModelFamily] = (ModelFamily("Transformer", 1, 1),)

    def __init__(
        self, samples: AttemptSamples, vocabulary: Vocabulary, job: LogsJob, progress: Progress
    ) -> None:
        self._samples, self._job, self._progress = samples, job, progress
        self._tokenizer = SequenceTokenizer(vocabulary)
        self._sequences = [self._tokenizer.tokenize(attempt) for attempt in samples.attempts]

    def predict_splits(self, splits: Sequence[Split]) -> list[Floats]:
        results = []
        for split_number, split in enumerate(splits, 1):
            network, heads = self.train_network(
                split.train, f"Fine-tuning, check {split_number} of {len(splits)}"
            )
            results.append(self.predict_rows(network, heads, split.test))
        return results

    def fit_artifacts(self, rows: Integers, temporary_directory: Path) -> FittedArtifacts:
        network, heads = self.train_network(rows, "Fine-tuning")
        check_rows = create_rng(self._job.seed, "export").permutation(rows)[:_EXPORT_CHECK_SIZE]
        expected = self.predict_rows(network.cpu(), heads, check_rows)
        tolerance = _TOLERANCE * self._samples.scores.std()
        check = export_verified_encoder(
            network,
            temporary_directory / "encoder",
            [format_tokens(self._sequences[index]) for index in check_rows],
            lambda pooled: (
                np.abs(self._predict_pooled(heads, check_rows, pooled) - expected) <= tolerance
            ),
        )
        remark = (
            f"Exported {network.spec.name} to ONNX. On {check.texts} sequences its vectors are "
            f"within {check.largest_difference:.0e} of torch's, and the {check.graph} graph runs."
        )
        return FittedArtifacts(heads, encoders=[temporary_directory / "encoder"], remark=remark)

    def train_network(self, rows: Integers, stage: str) -> tuple[Network, Tensors]:
        job, samples = self._job, self._samples
        network = Network(*get_weights(job.encoder), outputs=[1, 1], seed=job.seed)
        network.replace_words(self._tokenizer.describe_tokens())
        windows, rng = network.build_windows(), create_rng(job.seed, "copies")
        mean, std = samples.scores[rows].mean(), samples.scores[rows].std() or 1.0
        training_samples = []
        for index in rows:
            tokens = self._sequences[index]
            copies = [
                augment_tokens(tokens, len(self._tokenizer.actions), job, rng)
                for _ in range(job.copies)
            ]
            target = {int(samples.finished[index]): float((samples.scores[index] - mean) / std)}
            difficulty = len(tokens) + len(set(tokens)) if job.curriculum else 0
            training_samples += [
                Sample(_subsample_windows(windows, sequence), target, difficulty)
                for sequence in [tokens, *copies]
            ]
        # Copies vary what an epoch sees, and do not lengthen it.
        options = job.model_copy(update={"steps": job.count_steps(len(rows))})
        finetune(network, training_samples, options, job.seed, self._progress, stage)
        heads = {}
        for finished in (False, True):
            weights, bias = network.get_head_weights(int(finished))
            heads[f"{get_state_name(finished)}.weights"] = weights * std
            heads[f"{get_state_name(finished)}.bias"] = bias * std + mean
        return network, heads

    def predict_rows(self, network: Network, heads: Tensors, rows: Integers) -> Floats:
        windows = network.build_windows()
        pooled = network.pool(
            [Sample(windows.cut(format_tokens(self._sequences[index])).windows) for index in rows]
        )
        return self._predict_pooled(heads, rows, pooled)

    def _predict_pooled(self, heads: Tensors, rows: Integers, pooled: Floats) -> Floats:
        finished, unfinished = (predict_head(heads, state, pooled) for state in (True, False))
        return np.where(self._samples.finished[rows, None], finished, unfinished)


def _subsample_windows(windows: Windows, tokens: Sequence[Token]) -> list[list[int]]:
    cut = windows.cut(format_tokens(tokens)).windows
    return cut[:: -(-len(cut) // _MAX_TRAINING_WINDOWS)]
