"""Select the seed rows for generation. Selectors are registered under `smallclass.selectors`."""

from collections.abc import Sequence

import numpy as np

from smallclass.arrays import Floats
from smallclass.augmentation.base import Context, Example
from smallclass.augmentation.task_model import FittedTaskModel
from smallclass.job import Options


class Selector(Options):
    """Subclass this. Fields are the options, and the first can be given as `NAME:VALUE`."""

    def select(
        self, labelled: Sequence[Example], fitted: FittedTaskModel, count: int, context: Context
    ) -> list[Example]:
        """Return up to `count` rows of `labelled`. `fitted` is trained on all rows so far."""
        raise NotImplementedError


class _ScoringSelector(Selector):
    def score_rows(
        self, labelled: Sequence[Example], fitted: FittedTaskModel, context: Context
    ) -> Floats:
        """Return (rows,) scores. The highest are selected, and -inf never is."""
        raise NotImplementedError

    def select(
        self, labelled: Sequence[Example], fitted: FittedTaskModel, count: int, context: Context
    ) -> list[Example]:
        scores = self.score_rows(labelled, fitted, context)
        top_indices = np.argsort(-scores, kind="stable")[:count]
        return [labelled[index] for index in top_indices if np.isfinite(scores[index])]


class Difficulty(_ScoringSelector):
    """The rows with the lowest held-out probability of their true label."""

    def score_rows(
        self, labelled: Sequence[Example], fitted: FittedTaskModel, context: Context
    ) -> Floats:
        return _summarize_errors(labelled, fitted)[0]


class Wrong(_ScoringSelector):
    """The rows that are misclassified when held out, the most uncertain first."""

    def score_rows(
        self, labelled: Sequence[Example], fitted: FittedTaskModel, context: Context
    ) -> Floats:
        uncertainty, error_counts, _ = _summarize_errors(labelled, fitted)
        return np.where(error_counts, uncertainty, -np.inf)


class Similar(_ScoringSelector):
    """The correctly classified rows that are most similar to a misclassified one."""

    def score_rows(
        self, labelled: Sequence[Example], fitted: FittedTaskModel, context: Context
    ) -> Floats:
        error_counts = _summarize_errors(labelled, fitted)[1] > 0
        vectors = _embed_rows(labelled, context)
        max_similarity = (vectors @ vectors[error_counts].T).max(axis=1, initial=-np.inf)
        scores: Floats = np.where(error_counts, -np.inf, max_similarity)
        return scores


class Dissimilar(Similar):
    """The correctly classified rows that are least similar to any misclassified one."""

    def score_rows(
        self, labelled: Sequence[Example], fitted: FittedTaskModel, context: Context
    ) -> Floats:
        similarity = super().score_rows(labelled, fitted, context)
        return np.where(np.isfinite(similarity), -similarity, -np.inf)


class Influence(_ScoringSelector):
    """The rows whose gradients have the largest inner product with the other rows' gradients."""

    def score_rows(
        self, labelled: Sequence[Example], fitted: FittedTaskModel, context: Context
    ) -> Floats:
        vectors, errors = _embed_rows(labelled, context), _summarize_errors(labelled, fitted)[2]
        # In a linear model, a row's gradient is its vector times its error.
        total_influence = ((vectors @ (vectors.T @ errors)) * errors).sum(axis=1)
        influence_on_others: Floats = total_influence - (vectors**2).sum(axis=1) * (errors**2).sum(
            axis=1
        )
        return influence_on_others


class Diversity(Selector):
    """Farthest-first traversal of the embeddings."""

    def select(
        self, labelled: Sequence[Example], fitted: FittedTaskModel, count: int, context: Context
    ) -> list[Example]:
        vectors = _embed_rows(labelled, context)
        selected = [int(context.random.integers(len(labelled)))]
        max_similarity = np.full(len(labelled), -1.0)
        while len(selected) < min(count, len(labelled)):
            max_similarity = np.maximum(max_similarity, vectors @ vectors[selected[-1]])
            max_similarity[selected[-1]] = np.inf
            selected.append(int(max_similarity.argmin()))
        return [labelled[index] for index in selected]


def _embed_rows(labelled: Sequence[Example], context: Context) -> Floats:
    return context.task.embed_texts([row.text for row in labelled])


def _summarize_errors(
    labelled: Sequence[Example], fitted: FittedTaskModel
) -> tuple[Floats, Floats, Floats]:
    """Return uncertainty (rows,), error counts (rows,) and residuals (rows, all labels)."""
    indices = {row.source: index for index, row in enumerate(labelled) if row.source is not None}
    uncertainty, error_counts = np.zeros((2, len(labelled)))
    errors = [np.zeros((len(labelled), 0))]
    for predictions in fitted.held_out.values():
        is_labelled = np.isin(predictions.sources, list(indices))
        rows = [indices[source] for source in predictions.sources[is_labelled]]
        true_labels = predictions.true_labels[is_labelled]
        probabilities = predictions.probabilities[is_labelled]
        uncertainty[rows] += 1 - probabilities[np.arange(len(rows)), true_labels]
        error_counts[rows] += predictions.predicted_labels[is_labelled] != true_labels
        errors.append(np.zeros((len(labelled), probabilities.shape[1])))
        errors[-1][rows] = np.eye(probabilities.shape[1])[true_labels] - probabilities
    return uncertainty, error_counts, np.hstack(errors)
