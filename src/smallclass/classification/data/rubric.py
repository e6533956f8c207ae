"""Match a job's label descriptions and feedback messages to the criteria and labels that exist."""

from collections.abc import Iterable, Mapping, Sequence

from smallclass.augmentation.example import Criterion
from smallclass.classification.config import Feedback, LabelledDataJob, TrainJob
from smallclass.classification.data.dataset import Question
from smallclass.classification.data.labels import Labels
from smallclass.errors import NotFoundError
from smallclass.text.words import normalize_text


def describe_criteria(options: LabelledDataJob, question: Question) -> dict[str, Criterion]:
    """A question's own descriptions replace the general ones."""
    overrides = options.get_question_options(question.name).describe
    return {
        name: Criterion(
            labels.names,
            bool(labels.values),
            labels.find_no_credit(options.no_credit),
            _select_texts([options.describe, overrides], name, labels),
        )
        for name, labels in question.criteria.items()
    }


def resolve_feedback(job: TrainJob, questions: Sequence[Question]) -> dict[str, Feedback]:
    """Each question's messages, keyed by its label names. Its overrides take precedence."""
    for criterion, messages in job.feedback.items():
        _check_names(questions, criterion, messages, "`feedback`")
    resolved = {}
    for question in questions:
        overrides = job.get_question_options(question.name).feedback
        for criterion, messages in overrides.items():
            _check_names([question], criterion, messages, "`feedback`")
        resolved[question.name] = {
            name: _select_texts([job.feedback, overrides], name, labels)
            for name, labels in question.criteria.items()
        }
    return resolved


def check_labels(options: LabelledDataJob, questions: Sequence[Question]) -> None:
    """Every label that `no_credit` or `describe` names must exist."""
    _check_names(questions, None, options.no_credit, "--no-credit")
    for descriptions in [options.describe, *(q.describe for q in options.questions.values())]:
        for criterion, texts in descriptions.items():
            _check_names(questions, criterion.strip() or None, texts, "--describe")


def _select_texts(
    sources: Iterable[Mapping[str, Mapping[str, str]]], criterion: str, labels: Labels
) -> dict[str, str]:
    """`sources` map criteria, or "" for all, to texts by label. Later ones take precedence."""
    return {
        labels.names[index]: text
        for source in sources
        for name, texts in source.items()
        if normalize_text(name) in ("", normalize_text(criterion))
        for label, text in texts.items()
        if (index := labels.get_index(label)) >= 0
    }


def _check_names(
    questions: Sequence[Question], criterion: str | None, labels: Iterable[str], option: str
) -> None:
    """Raise unless `criterion`, or with None any criterion, has each of `labels`."""
    criteria = [pair for question in questions for pair in question.criteria.items()]
    key = criterion and normalize_text(criterion)
    matches = [known for name, known in criteria if key in (None, normalize_text(name))]
    if not matches:
        raise NotFoundError(f"criterion for {option} named", criterion or "", dict(criteria))
    for label in labels:
        if all(known.get_index(label) < 0 for known in matches):
            names = {name for known in matches for name in known.names}
            raise NotFoundError(f"label for {option} named", label, names)
