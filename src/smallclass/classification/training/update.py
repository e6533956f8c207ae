"""What `--update` retains of the existing model, and what it refuses to replace."""

from collections.abc import Sequence

from smallclass.classification.config import TrainJob
from smallclass.classification.data.dataset import Question
from smallclass.classification.inference.model import Model
from smallclass.classification.modeling.serialization import SerializedQuestion
from smallclass.errors import SmallclassError, format_names
from smallclass.text.words import normalize_text

_MIN_ROW_PROPORTION = 0.8
"""Of a question's earlier labelled rows. A few may have been removed as mislabelled."""


def select_retained_questions(
    previous: Model, job: TrainJob, retrained: Sequence[Question]
) -> list[SerializedQuestion]:
    """The questions of `previous` that the update leaves exactly as they are."""
    replacements = {normalize_text(question.name): question for question in retrained}
    retained = []
    for saved in previous.content.questions:
        serialized = previous.get_serialized_question(saved.name)
        if (replacement := replacements.get(normalize_text(saved.name))) is None:
            retained.append(serialized)
        elif not job.overwrite:
            _check_replacement(previous, serialized, replacement)
    if retained and ("" in replacements or "" in previous.questions):
        raise SmallclassError(
            "--update needs a question column both in this file and in the one that the model "
            "was trained on. Name it with --question, or train without --update."
        )
    if retained and previous.content.unit != job.unit:
        raise SmallclassError(f"To update this model, pass --unit {previous.content.unit}.")
    return retained


def list_labelled_questions(model: Model | None) -> set[str]:
    """The normalised names of the questions that `model` learned from people's marks."""
    return {
        normalize_text(saved.name)
        for saved in (model.content.questions if model else ())
        if model and _count_labelled_rows(model.get_serialized_question(saved.name))
    }


def _count_labelled_rows(question: SerializedQuestion) -> int:
    return int((question.load_evidence().true_labels >= 0).any(axis=1).sum())


def _check_replacement(previous: Model, old: SerializedQuestion, new: Question) -> None:
    """A model stores no answers, so an update retrains a question from the file's rows alone."""
    old_count = _count_labelled_rows(old)
    new_criteria = set(map(normalize_text, new.criteria))
    missing = [name for name in old.saved.criteria if normalize_text(name) not in new_criteria]
    if previous.match_wording(new.name, new.text) != normalize_text(old.saved.name):
        problem = "is worded differently in this file than in the model"
        advice = "Give each question the name that it has in the model"
    elif len(new.examples) < _MIN_ROW_PROPORTION * old_count:
        problem = (
            f"was trained on {old_count:,} marked answers, and this file has {len(new.examples):,}"
        )
        advice = "Correct or add the rows in the full file and pass that"
    elif missing:
        problem = f"would lose the criteria {format_names(missing)}"
        advice = "Name each with --label"
    else:
        return
    raise SmallclassError(
        f"Question {new.name!r} {problem}. --update retrains a question from the file's rows "
        f"alone. {advice}, or pass --overwrite to replace the question. Nothing was changed."
    )
