"""Select practice questions that have one defensible answer."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

import numpy as np

from smallclass.encoding import single_threaded
from smallclass.ranking.agents.base import encode_slots, get_signs
from smallclass.ranking.agents.masked_lm import MaskedModel
from smallclass.ranking.data.candidates import group_by_word
from smallclass.ranking.linguistics.levels import compute_difficulty
from smallclass.ranking.linguistics.pair import Usage
from smallclass.ranking.options import RankOptions
from smallclass.store.manifest import compute_digest
from smallclass.text.words import split_words

MIN_LOG_ODDS = 5.0
"""The answer must be e^5, or about 150, times as probable as the other word."""
_MAX_ANSWER_RANK = 200
"""Beyond this rank the model does not understand the slot, so its odds are unreliable."""
_MAX_IMBALANCE = 2
"""The largest difference between the numbers of questions for the two words."""
_DIFFICULTY_WEIGHT = 1.0
_MAX_DIFFICULTY = 7.0
"""Applies without a `level`. It admits about two names or rare words in a short sentence."""
_MAX_USEFUL_MARGIN = 8.0


def select_practice(
    usages: Sequence[Usage],
    excluded: set[Usage],
    masked_model: MaskedModel,
    options: RankOptions,
) -> list[Usage]:
    """Take `usages` for each word in turn, and shuffle them deterministically."""
    count, max_difficulty = options.practice, np.inf if options.level else _MAX_DIFFICULTY
    _, differences = encode_slots(masked_model, [usage.slot for usage in usages])
    signs = get_signs(usages)
    # The model's preference for the more frequent word is no evidence from the context.
    midpoint = (np.median(differences[signs > 0]) + np.median(differences[signs < 0])) / 2
    margins = dict(zip(usages, (differences - midpoint) * signs, strict=True))

    def compute_priority(usage: Usage) -> float:
        margin = min(float(margins[usage]), _MAX_USEFUL_MARGIN)
        return _DIFFICULTY_WEIGHT * compute_difficulty(usage) - margin

    eligible = [
        usage
        for usage in usages
        if margins[usage] >= MIN_LOG_ODDS / 2 and compute_difficulty(usage) <= max_difficulty
    ]
    queues = [
        (
            usage
            for usage in _defer_repeats(group)
            if usage not in excluded and has_one_answer(usage, masked_model)
        )
        for group in group_by_word(sorted(eligible, key=compute_priority))
    ]
    with single_threaded:
        groups = [list(islice(queue, (count + _MAX_IMBALANCE) // 2)) for queue in queues]
    max_count = min(map(len, groups)) + _MAX_IMBALANCE
    interleaved = chain.from_iterable(zip_longest(*(group[:max_count] for group in groups)))
    selected = islice(filter(None, interleaved), count)
    return sorted(selected, key=lambda usage: compute_digest(usage.sentence))


def has_one_answer(usage: Usage, masked_model: MaskedModel) -> bool:
    if masked_model.predict(usage.slot).ranks[usage.word_index] > _MAX_ANSWER_RANK:
        return False
    return float(get_signs([usage])[0]) * masked_model.compute_log_odds(usage.slot) >= MIN_LOG_ODDS


def _defer_repeats(usages: Sequence[Usage]) -> Iterator[Usage]:
    """Move to the end each usage whose neighbours are those of an earlier usage."""
    collocations, repeats = set(), []
    for usage in usages:
        if _get_collocation(usage) in collocations:
            repeats.append(usage)
        else:
            collocations.add(_get_collocation(usage))
            yield usage
    yield from repeats


def _get_collocation(usage: Usage) -> tuple[str, ...]:
    return (*split_words(usage.slot.before)[-1:], *split_words(usage.slot.after)[:1])
