"""Prompt fragments that augmenters, judges and graders share."""

from collections.abc import Iterable, Mapping, Sequence

from smallclass.augmentation.example import Criterion, Example


def describe_task(
    question_text: str, criteria: Mapping[str, Criterion], references: Sequence[str] = ()
) -> str:
    """Describe the question, its references and its labels. None of this is student text."""
    lines = [f"The question was: {question_text}"] * bool(question_text)
    lines += [f"A reference answer: {reference}" for reference in references]
    for name, criterion in criteria.items():
        order = " (from worst to best)" * criterion.numeric
        lines.append(f"The possible marks for {name}{order}: {', '.join(criterion.labels)}.")
        lines += [f"- {label}: {meaning}" for label, meaning in criterion.descriptions.items()]
    return "\n".join(lines)


def format_labels(labels: Mapping[str, str]) -> str:
    return ", ".join(f"{name} = {label}" for name, label in labels.items())


def group_by_labels(examples: Iterable[Example]) -> dict[str, list[str]]:
    """Map `format_labels` to texts. Labels are keys because only values are redacted."""
    groups: dict[str, list[str]] = {}
    for example in examples:
        groups.setdefault(format_labels(example.labels), []).append(example.text)
    return dict(sorted(groups.items()))
