"""Synthetic rows built from parts of answers and from the question's text."""

import re
from collections.abc import Sequence

from smallclass.augmentation.base import Context, Example, Maker

_FRAGMENT_PROPORTION = 0.2
_MIN_WORD_COUNT = 2
_MAX_QUESTION_LENGTH = 300


class Fragments(Maker):
    """Labels as no credit a fifth of any answer, half of a no-credit answer, and the question."""

    parallel = True

    def augment(self, examples: Sequence[Example], context: Context) -> list[Example]:
        rows, no_credit_labels = super().augment(examples, context), context.no_credit_labels
        if context.question_text and no_credit_labels:
            rows.append(Example(context.question_text, no_credit_labels, None, "fragments"))
        return rows

    def variants(
        self, seeds: Sequence[tuple[Example, int]], pool: Sequence[Example], context: Context
    ) -> list[Example]:
        new_rows, no_credit_labels = [], context.no_credit_labels
        for seed, repeat_index in seeds:
            labels = {
                name: no_credit_labels[name] for name in seed.labels if name in no_credit_labels
            }
            spans = [match.span() for match in re.finditer(r"\S+", seed.text)]
            proportion = 0.5 if labels == seed.labels else _FRAGMENT_PROPORTION
            word_count = max(_MIN_WORD_COUNT, int(proportion * len(spans)))
            if not labels:
                context.record("no_zero_label", None)
            elif len(spans) <= 2 * word_count - (labels == seed.labels):
                context.record("too_short", seed)
            else:
                first_index = context.random_for("fragments", seed.text, repeat_index).integers(
                    len(spans) - word_count + 1
                )
                text = seed.text[spans[first_index][0] : spans[first_index + word_count - 1][1]]
                new_rows.append(Example(text, labels, seed.source, "fragments"))
        return new_rows


class Restate(Maker):
    """Prefixes an answer with the question, and keeps its labels. A long question is skipped."""

    parallel = True

    def variants(
        self, seeds: Sequence[tuple[Example, int]], pool: Sequence[Example], context: Context
    ) -> list[Example]:
        if not 0 < len(context.question_text) <= _MAX_QUESTION_LENGTH:
            context.record("no_question_text", None)
            return []
        return [
            Example(f"{context.question_text} {seed.text}", seed.labels, seed.source, "restate")
            for seed, _ in seeds
        ]
