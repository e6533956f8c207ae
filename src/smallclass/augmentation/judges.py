"""The built-in judges: the task model, and the job's generator."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from smallclass.augmentation.base import Context, Example
from smallclass.augmentation.generation.prompts import describe_task
from smallclass.augmentation.generator import DATA_ONLY, Prompt, estimate_max_tokens
from smallclass.augmentation.judging import Candidate, Judge, Ruling

_MIN_LIKELIHOOD_RATIO = 0.3
"""Of a label's predicted probability to its frequency among the labelled rows."""


class _LabellingJudge(Judge):
    """Predicts each candidate's labels without seeing the labels that it was generated for."""

    mode: Literal["filter", "strict", "relabel"] = "filter"
    """Whether a row with different predicted labels is dropped or relabelled."""

    def predict_labels(
        self, rows: Sequence[Example], labelled: Sequence[Example], context: Context
    ) -> Sequence[Mapping[str, str]]:
        raise NotImplementedError

    def judge(
        self, candidates: Sequence[Candidate], labelled: Sequence[Example], context: Context
    ) -> list[Ruling]:
        rows = [candidate.row for candidate in candidates]
        rulings: list[Ruling] = []
        for row, predicted in zip(rows, self.predict_labels(rows, labelled, context), strict=True):
            labels = {name: predicted[name] for name in row.labels if name in predicted}
            rulings.append(labels if self.mode == "relabel" or labels == row.labels else None)
        return rulings


class TaskJudge(_LabellingJudge):
    """`filter` drops a row only if the task model has clear evidence against its label.

    `strict` drops every misclassified row, and with them most of what a strong generator adds.
    """

    def judge(
        self, candidates: Sequence[Candidate], labelled: Sequence[Example], context: Context
    ) -> list[Ruling]:
        if self.mode != "filter":
            return super().judge(candidates, labelled, context)
        rows = [candidate.row for candidate in candidates]
        probabilities = context.task.fit(labelled).predict_label_probabilities(
            [r.text for r in rows]
        )
        counts = Counter(pair for row in labelled for pair in row.labels.items())

        def is_plausible(row_index: int, name: str, label: str) -> bool:
            min_probability = _MIN_LIKELIHOOD_RATIO * counts[name, label] / len(labelled)
            column = probabilities.get(name, {}).get(label)
            return column is not None and bool(column[row_index] > min_probability)

        return [
            row.labels if all(is_plausible(index, *pair) for pair in row.labels.items()) else None
            for index, row in enumerate(rows)
        ]

    def predict_labels(
        self, rows: Sequence[Example], labelled: Sequence[Example], context: Context
    ) -> Sequence[Mapping[str, str]]:
        return context.task.fit(labelled).predict_labels([row.text for row in rows])


class LlmJudge(_LabellingJudge):
    def predict_labels(
        self, rows: Sequence[Example], labelled: Sequence[Example], context: Context
    ) -> Sequence[Mapping[str, str]]:
        task = describe_task(context.question_text, context.criteria)
        instructions = (
            f"You mark a student's answer.\n{task}\n{DATA_ONLY}\n"
            f"Reply in JSON, with a mark for: {', '.join(context.criteria)}."
        )
        fields = {name: criterion.labels for name, criterion in context.criteria.items()}
        max_tokens = estimate_max_tokens(str(fields))
        prompts = [Prompt(instructions, {"student": row.text}, fields, max_tokens) for row in rows]
        results = context.client.generate(prompts, context.language)
        for row, result in zip(rows, results, strict=True):
            if isinstance(result, str):
                context.record(result, row)
        return [{} if isinstance(result, str) else result for result in results]

    def calls(self, candidates: int) -> int:
        return candidates
