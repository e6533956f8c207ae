"""Split the sentences into candidate examples and a disjoint quiz."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from smallclass.encoding import parallel_map
from smallclass.errors import SmallclassError
from smallclass.ranking.agents.masked_lm import MaskedModel
from smallclass.ranking.data.filters import (
    Deduplicator,
    FilteredSentences,
    RejectionReason,
    sort_by_difficulty,
)
from smallclass.ranking.linguistics.pair import Pair, Usage
from smallclass.ranking.options import RankOptions
from smallclass.store.manifest import compute_digest

MIN_QUESTIONS = 2
"""Per word."""
_SUFFICIENT_COUNT = 10
"""Candidates, or questions, per word."""
_MAX_SUBSTITUTE_RANK = 1000
"""A sense is unrelated if more tokens than this fit the slot better than the other word."""
_MAX_OWN_RANK = 200
"""A usage is unnatural if more tokens than this fit the slot better than its own word."""
_MAX_SENSE_CHECK_ROUNDS = 3


class TooFewSentencesError(SmallclassError):
    """The sentences contain too few usable examples of a word."""


@dataclass(frozen=True)
class CandidateSet:
    pair: Pair
    part_of_speech: str
    candidates: list[Usage]
    quiz: list[Usage]
    left_out: Counter[RejectionReason]
    notes: list[str]
    extra_questions: list[Usage]
    """For selection only: the candidates, and a random sample of the unused sentences."""


def build_candidate_set(
    pair: Pair,
    sentences: FilteredSentences,
    options: RankOptions,
    masked_model: MaskedModel,
    questions: FilteredSentences | None = None,
    spare_questions: Sequence[Usage] = (),
) -> CandidateSet:
    """The quiz is `questions`, or part of `sentences`, or `spare_questions` if those are few."""
    part_of_speech = choose_part_of_speech(pair, sentences.usages, options)
    groups = group_by_word(sentences.usages, part_of_speech)
    left_out = sentences.left_out.copy()
    left_out["another part of speech"] = len(sentences.usages) - sum(map(len, groups))
    notes, deduplicator, max_questions = [], Deduplicator(), options.quiz // 2
    is_tagged = all(word.parts_of_speech for word in pair.words)
    if part_of_speech == "any" and not options.part_of_speech and is_tagged:
        notes.append("The words share no part of speech here, so all their uses count.")

    pool_size = options.candidates + (0 if questions else max_questions)
    min_pool_size = min(pool_size, options.count + _SUFFICIENT_COUNT)
    pools = []
    for usages in map(deduplicator.filter_usages, groups):
        pool, unrelated_count = _filter_senses(usages, masked_model, min_pool_size, pool_size)
        pools.append(pool)
        left_out["unrelated sense"] += unrelated_count

    external = group_by_word(questions.usages if questions else spare_questions, part_of_speech)
    candidates, quiz = [], []
    for word, pool, external_usages in zip(pair.words, pools, external, strict=True):
        is_small = len(pool) < min(pool_size, 2 * _SUFFICIENT_COUNT)
        external_quiz = []
        if questions or (is_small and len(external_usages) >= _SUFFICIENT_COUNT):
            distinct = deduplicator.filter_usages(external_usages, counted=bool(questions))
            external_quiz = list(islice(distinct, max_questions))
        if external_quiz and not questions:
            notes.append(f"The quiz on {word.typed!r} comes from the corpus.")
        # The pool is sorted, so the easiest sentences become the candidates.
        reserved_count = 0 if questions or external_quiz else _count_reserved(len(pool))
        candidate_count = max(0, min(options.candidates, len(pool) - reserved_count))
        word_quiz = ([] if questions else pool[candidate_count:]) + external_quiz
        left_out["near-copy"] = deduplicator.duplicate_count
        label = repr(word.typed) + ("" if part_of_speech == "any" else f" ({part_of_speech})")
        if candidate_count < options.count:
            min_count = options.count + (MIN_QUESTIONS if reserved_count else 0)
            raise _build_error(f"sentences for {label}", len(pool), min_count, left_out)
        if len(word_quiz) < MIN_QUESTIONS:
            reasons = (questions or sentences).left_out.copy()
            reasons["near-copy"] = deduplicator.duplicate_count
            raise _build_error(f"questions for {label}", len(word_quiz), MIN_QUESTIONS, reasons)
        if candidate_count < min(2 * options.count, options.candidates):
            notes.append(
                f"{word.typed!r} has only {candidate_count} candidates, so there was little to "
                "choose from. Give more sentences."
            )
        candidates += pool[:candidate_count]
        quiz += word_quiz[:max_questions]
    # The quiz has only easy sentences. Examples that are selected on it alone generalise worse.
    extra_questions = [] if questions else candidates.copy()
    for group in () if questions else groups:
        shuffled = sorted(group, key=lambda usage: compute_digest(usage.sentence))
        extra_questions += islice(
            deduplicator.filter_usages(shuffled, counted=False), max_questions
        )
    return CandidateSet(pair, part_of_speech, candidates, quiz, +left_out, notes, extra_questions)


def choose_part_of_speech(pair: Pair, usages: Sequence[Usage], options: RankOptions) -> str:
    """The requested one, or else the one in which the rarer word has the most usages."""

    def count_rarer(part_of_speech: str) -> int:
        return min(map(len, group_by_word(usages, part_of_speech)))

    if options.part_of_speech:
        return options.part_of_speech
    shared = pair.words[0].parts_of_speech & pair.words[1].parts_of_speech
    best = max(sorted(shared), key=count_rarer, default="any")
    # "affect" can be a noun and "effect" a verb, but too rarely to be the lesson. A minority
    # part of speech is chosen only if it has sufficient sentences by itself.
    fraction = count_rarer(best) / max(1, count_rarer("any"))
    min_fraction = 0.2 if count_rarer(best) >= 2 * _SUFFICIENT_COUNT else 0.5
    return best if fraction >= min_fraction else "any"


def group_by_word(usages: Sequence[Usage], part_of_speech: str = "any") -> list[list[Usage]]:
    matching = [usage for usage in usages if part_of_speech in ("any", usage.part_of_speech)]
    return [[usage for usage in matching if usage.word_index == index] for index in (0, 1)]


def _filter_senses(
    usages: Iterator[Usage], masked_model: MaskedModel, min_count: int, max_count: int
) -> tuple[list[Usage], int]:
    """Take up to `max_count` usages in a sense that the words share, and count those skipped.

    In "she championed the cause", "reason" is not even a plausible error. Where fewer than
    `min_count` usages pass, as for words of different parts of speech, the best ranks are added.
    """
    related: list[Usage] = []
    unrelated: dict[Usage, float] = {}
    for _ in range(_MAX_SENSE_CHECK_ROUNDS):
        batch = list(islice(usages, max_count - len(related)))
        outputs = parallel_map(masked_model.predict, [usage.slot for usage in batch])
        for usage, output in zip(batch, outputs, strict=True):
            relative_rank = max(
                output.ranks[usage.word_index] / _MAX_OWN_RANK,
                output.ranks[1 - usage.word_index] / _MAX_SUBSTITUTE_RANK,
            )
            if relative_rank <= 1:
                related.append(usage)
            else:
                unrelated[usage] = relative_rank
    restored = sorted(unrelated, key=unrelated.__getitem__)[: max(0, min_count - len(related))]
    return sort_by_difficulty(related + restored), len(unrelated) - len(restored)


def _count_reserved(pool_size: int) -> int:
    """The quiz gets a third of a pool, or more once there are sufficient candidates."""
    surplus = min(_SUFFICIENT_COUNT, pool_size - _SUFFICIENT_COUNT)
    return max(MIN_QUESTIONS, pool_size // 3, surplus)


def _build_error(
    subject: str, count: int, min_count: int, reasons: Counter[RejectionReason]
) -> TooFewSentencesError:
    causes = ", ".join(f"{total} {reason}" for reason, total in (+reasons).most_common())
    advice = ", or set the part of speech to any" if reasons["another part of speech"] else ""
    return TooFewSentencesError(
        f"Too few {subject}: {count} can be used, and at least {min_count} are needed. "
        f"{f'Left out, for both words: {causes}. ' if causes else ''}"
        f"Give more whole sentences, each on one line and with the word once{advice}."
    )
