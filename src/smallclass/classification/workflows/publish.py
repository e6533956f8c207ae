"""Replace a served model, unless a held-out test shows that the new one is worse."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import bdtr

from smallclass.classification.inference.model import Model, load
from smallclass.classification.report.evaluate import read_evaluation_dataset
from smallclass.classification.workflows.model_comparison import (
    ModelComparison,
    PairedScores,
    compare_models,
)
from smallclass.errors import SmallclassError, format_names
from smallclass.evaluation.intervals import Estimate, estimate_proportion
from smallclass.progress import Progress, ignore_progress
from smallclass.store import contains_model, copy_model
from smallclass.tables import TableSource
from smallclass.text.words import normalize_text

MIN_ANSWER_COUNT = 30
_FALSE_POSITIVE_RATE = 0.05
"""How often, at most, chance alone makes any one of a model's criteria look clearly worse."""


@dataclass(frozen=True)
class PublishDecision:
    destination: str
    version: str
    """The version that is at the destination now."""
    findings: list[str] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)

    @property
    def published(self) -> bool:
        return not self.objections

    def __str__(self) -> str:
        outcome = "Published: {} is" if self.published else "Not published: {} stays at"
        summary = f"{outcome.format(self.destination)} version {self.version}."
        return "\n".join([*self.findings, *self.objections, summary])


def publish(
    model: str | os.PathLike[str],
    destination: str | os.PathLike[str],
    test: TableSource | None = None,
    *,
    trained_on: Sequence[TableSource] = (),
    tolerance: float = 0,
    encoding: str | None = None,
    progress: Progress = ignore_progress,
) -> PublishDecision:
    """Without `test`, this is a plain copy, of a model of any task."""
    findings = []
    if test is None:
        if trained_on or tolerance:
            raise SmallclassError("--trained-on and --tolerance only apply together with --test.")
    elif not contains_model(destination):
        # Report an invalid test file now, not at the next publication.
        read_evaluation_dataset(load(model), test, {"encoding": encoding})
        findings = [f"There was no model at {destination} to compare with."]
    elif (old := load(destination)).version != (new := load(model)).version:
        if missing := _list_criteria(old) - _list_criteria(new):
            names = format_names(sorted(": ".join(filter(None, head)) for head in missing))
            return PublishDecision(
                str(destination), old.version, [], [f"The new model lacks {names}."]
            )
        comparison = compare_models(old, new, test, trained_on, encoding, progress)
        if comparison.answer_count < MIN_ANSWER_COUNT:
            raise SmallclassError(
                f"{_describe_test(comparison)} Add marked answers that no model is trained on: "
                f"a comparison needs {MIN_ANSWER_COUNT}."
            )
        findings = list(_list_findings(comparison, new))
        if objections := list(_list_objections(comparison.scores, new, tolerance)):
            return PublishDecision(str(destination), old.version, findings, objections)
    return PublishDecision(str(destination), copy_model(model, destination).version, findings)


def _list_criteria(model: Model) -> set[tuple[str, str]]:
    return {(normalize_text(q.name), name) for q in model.content.questions for name in q.criteria}


def _describe_test(comparison: ModelComparison) -> str:
    excluded = "".join(
        f" Left out: {n} answers {reason}." for reason, n in comparison.excluded.items()
    )
    return f"The test has {comparison.answer_count} answers that are new to both models.{excluded}"


def _average_kappas(scores: Sequence[PairedScores]) -> list[float]:
    sizes = [paired.errors.shape[1] for paired in scores]
    return list(np.average([paired.kappas for paired in scores], axis=0, weights=sizes))


def _summarize_releases(scores: Sequence[PairedScores]) -> tuple[list[float], list[Estimate]]:
    """The proportion of marks that each model releases, and their agreement."""
    released = np.hstack([paired.released for paired in scores])
    agrees = released & (np.hstack([paired.errors for paired in scores]) == 0)
    agreements = map(
        estimate_proportion,
        agrees.sum(axis=1).tolist(),
        released.sum(axis=1).tolist(),
        strict=False,
    )
    return released.mean(axis=1).tolist(), list(agreements)


def _list_findings(comparison: ModelComparison, new: Model) -> Iterator[str]:
    proportions, agreements = _summarize_releases(comparison.scores)
    yield _describe_test(comparison)
    yield "Mean kappa: old {:.3f}, new {:.3f}.".format(*_average_kappas(comparison.scores))
    accuracies = np.mean(np.hstack([paired.errors for paired in comparison.scores]) == 0, axis=1)
    yield "Agreement of all marks: old {:.0%}, new {:.0%}.".format(*accuracies)
    yield "Marks released without review: old {:.0%}, new {:.0%}.".format(*proportions)
    yield "Their agreement with people: old {:.0%}, new {:.0%}.".format(*agreements)
    tested = {new.find_question(paired.question) for paired in comparison.scores}
    if untested := [name for name in new.questions if normalize_text(name) not in tested]:
        yield f"Questions that were not compared: {format_names(untested)}."


def _list_objections(scores: Sequence[PairedScores], new: Model, tolerance: float) -> Iterator[str]:
    before, after = _average_kappas(scores)
    if after < before - tolerance - 1e-9:
        yield f"The new model's mean kappa is lower by {before - after:.3f}."
    # A gain elsewhere must not hide a regression on one question. This is a one-sided sign test.
    for paired in scores:
        change = np.diff(paired.errors, axis=0)
        improved_count, regressed_count = np.count_nonzero(change < 0), np.count_nonzero(change > 0)
        if regressed_count > improved_count and bdtr(
            improved_count, improved_count + regressed_count, 0.5
        ) < _FALSE_POSITIVE_RATE / len(scores):
            yield (
                f"The new model is clearly worse on {paired.question!r}, {paired.criterion}: "
                f"{regressed_count} marks got worse and {improved_count} better."
            )
    old_agreement, new_agreement = _summarize_releases(scores)[1]
    requested = min(question.agreement for question in new.content.questions)
    if new_agreement.high is not None and new_agreement.high < min(
        requested, old_agreement.value or 1
    ):
        yield f"The marks that the new model releases agree clearly less than {requested:.0%}."
