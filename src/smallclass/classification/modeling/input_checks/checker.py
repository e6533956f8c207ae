"""Find the answers that a person must see, whatever the confidence in their labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

from numpy.typing import NDArray

from smallclass.arrays import Floats, Tensors
from smallclass.classification.modeling.input_checks.format_1 import BigramSupportModel
from smallclass.classification.modeling.input_checks.statistics import InputStatistics
from smallclass.classification.modeling.input_checks.support import ProposedLabels, SupportModel
from smallclass.classification.modeling.input_checks.tokens import TokenBatch
from smallclass.classification.modeling.input_checks.vocabulary import Vocabulary
from smallclass.classification.schema import Reason
from smallclass.text.language import compute_language_probability

_MAX_FOREIGN_KNOWN = 0.5
"""With more known words than this, an answer skips the slow language detector."""
_MIN_LANGUAGE_PROBABILITY = 0.05
_MIN_PHRASE_LANGUAGE_PROBABILITY = 0.001
"""The detector is overconfident on a phrase: it gives English 0.003 for "I dont know"."""
_MAX_PHRASE_LENGTH = 4
_MAX_PHRASE_COUNT = 8
_MAX_PHRASE_CHARACTERS = 80


@dataclass(frozen=True, slots=True)
class InputCheck:
    reasons: list[Reason]
    words: list[str]
    """The words of the answer that caused the hold."""


def _limit_phrases(phrases: list[str]) -> list[str]:
    distinct = dict.fromkeys(phrase[:_MAX_PHRASE_CHARACTERS] for phrase in phrases)
    return list(distinct)[:_MAX_PHRASE_COUNT]


def is_repetitive(keys: Sequence[int]) -> bool:
    if len(keys) == 2:
        return keys[0] == keys[1]
    return len(set(pairwise(keys))) < 0.6 * (len(keys) - 1)


def is_question(text: str, keys: Sequence[int]) -> bool:
    return len(keys) > 2 and text.rstrip().endswith(("?", "？", "؟"))


@dataclass(frozen=True)
class InputChecker:
    support_model: SupportModel | BigramSupportModel
    statistics: InputStatistics

    @classmethod
    def from_tensors(
        cls,
        get_tensor: Callable[[str], NDArray[Any]],
        statistics: InputStatistics,
        no_credit: Mapping[str, str | None],
    ) -> Self:
        if statistics.support:
            vocabulary = Vocabulary.from_tensors(get_tensor)
            return cls(SupportModel(vocabulary, statistics.support), statistics)
        counts = get_tensor("words"), get_tensor("word_pairs")
        return cls(BigramSupportModel(*counts, statistics, no_credit), statistics)

    def to_tensors(self) -> Tensors:
        return self.support_model.to_tensors()

    @property
    def nbytes(self) -> int:
        return self.support_model.nbytes

    def check(
        self, texts: Sequence[str], labels: ProposedLabels, confirmed: Sequence[bool] | None = None
    ) -> list[InputCheck]:
        """Check each text against its proposed labels. No result depends on the other texts.

        `confirmed` marks the texts whose labels agree with a grader's. A grader reads words
        that the marked answers lack, so these texts are never held for `unsupported_words`.
        """
        if not texts:
            return []
        batch = TokenBatch.from_texts(texts, self.statistics.languages)
        assessment = self.support_model.assess(texts, batch, labels)
        known, earns_credit = assessment.known.tolist(), assessment.earns_credit.tolist()
        checks = []
        for row, (text, keys) in enumerate(zip(texts, batch.split_keys(), strict=True)):
            reason = self._check_form(text, keys, known[row], earns_credit[row])
            if reason or not earns_credit[row]:
                checks.append(InputCheck([reason] if reason else [], []))
                continue
            if assessment.is_off_topic[row]:
                reason = "off_topic"
            elif assessment.is_scrambled[row]:
                reason = "unusual_wording"
            elif row in assessment.unsupported_words and not (confirmed and confirmed[row]):
                reason = "unsupported_words"
            words = _limit_phrases(assessment.unsupported_words.get(row, [])) if reason else []
            checks.append(InputCheck([reason] if reason else [], words))
        return checks

    def measure_novelty(self, texts: Sequence[str]) -> Floats:
        """Each text's proportion of unknown words, less the marked answers' median."""
        batch = TokenBatch.from_texts(texts, self.statistics.languages)
        return self.statistics.median_known - self.support_model.measure_known(texts, batch)

    @cached_property
    def _question_keys(self) -> set[int]:
        batch = TokenBatch.from_texts([self.statistics.question_text], self.statistics.languages)
        return set(batch.split_keys()[0])

    def _check_form(
        self, text: str, keys: list[int], known: float, earns_credit: bool
    ) -> Reason | None:
        statistics = self.statistics
        if known <= _MAX_FOREIGN_KNOWN and statistics.languages:
            probability = compute_language_probability(text, statistics.languages)
            is_phrase = len(keys) <= _MAX_PHRASE_LENGTH
            required = _MIN_PHRASE_LANGUAGE_PROBABILITY if is_phrase else _MIN_LANGUAGE_PROBABILITY
            if probability is not None and probability < required:
                return "other_language"
        if self._question_keys:
            shared_count = len(self._question_keys.intersection(keys))
            if shared_count >= 0.6 * len(self._question_keys) and shared_count > 0.8 * len(
                set(keys)
            ):
                return "pasted_question"
        # Without the question's wording, a final question mark is the only evidence.
        elif earns_credit and not statistics.allows_questions and is_question(text, keys):
            return "pasted_question"
        if not statistics.allows_repetition and is_repetitive(keys):
            return "repetition"
        return None
