"""Tokenize an attempt for the transformer, and augment token sequences."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

import numpy as np

from smallclass.logs.config import SequenceAugmentationOptions
from smallclass.logs.data.attempt import GAP_EDGES, Attempt
from smallclass.logs.data.vocabulary import OTHER, Vocabulary

_SHORT_GAP_BIN_COUNT = 3


class Token(NamedTuple):
    kind: Literal["action", "problem", "gap"]
    number: int

    def __str__(self) -> str:
        return f"[{self.kind}{self.number}]"


class SequenceTokenizer:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.actions = {
            name: Token("action", index) for index, name in enumerate([OTHER, *vocabulary.actions])
        }
        self.problems = {
            name: Token("problem", index)
            for index, name in enumerate([OTHER, *vocabulary.problems])
        }

    def describe_tokens(self) -> dict[str, str]:
        """Map each token to the text that initializes its embedding."""
        gaps = [*(f"{edge} seconds" for edge in GAP_EDGES), "many minutes"]
        return (
            {str(token): name.replace("_", " ") for name, token in self.actions.items()}
            | {str(token): f"{name} problem" for name, token in self.problems.items()}
            | {str(Token("gap", index)): words for index, words in enumerate(gaps)}
        )

    def tokenize(self, attempt: Attempt) -> list[Token]:
        """For each event: its problem if that has changed, its action, and the gap after it."""
        tokens, current_problem = [], ""
        actions = self._vocabulary.map_actions(attempt)
        problems = self._vocabulary.map_problems(attempt)
        for action, problem, bin in zip_longest(actions, problems, attempt.bins.tolist()):
            if problem and problem != current_problem:
                tokens.append(self.problems[current_problem := problem])
            tokens.append(self.actions[action])
            if bin is not None:
                tokens.append(Token("gap", bin))
        return tokens


def format_tokens(tokens: Sequence[Token]) -> str:
    return "".join(map(str, tokens))


def augment_tokens(
    tokens: Sequence[Token],
    action_count: int,
    options: SequenceAugmentationOptions,
    rng: np.random.Generator,
) -> list[Token]:
    """A copy with a few actions repeated, skipped or inserted, and a few gaps moved."""
    edits: list[dict[int, list[Token]]] = []
    probability, last_bin = options.action_prob, len(GAP_EDGES)
    for index, (token, draw) in enumerate(zip(tokens, rng.random(len(tokens)), strict=True)):
        if token.kind == "gap" and draw < options.time_prob:
            shifted_bin = min(max(token.number + round(rng.normal()), 0), last_bin)
            if shifted_bin != token.number:
                edits.append({index: [Token("gap", shifted_bin)]})
        elif token.kind != "action":
            continue
        elif draw < probability:
            edits.append(
                {index: [token, Token("gap", int(rng.integers(_SHORT_GAP_BIN_COUNT))), token]}
            )
        elif draw < 2 * probability:
            edits.append({index: [], index + 1: []})
        elif draw < 2.5 * probability:
            action, gap = rng.integers([action_count, last_bin + 1]).tolist()
            edits.append({index: [Token("action", action), Token("gap", gap), token]})
    # Edits are sampled from the whole sequence, so that `max_changes` favours no position. They
    # are applied in reverse, so that skipping an action also removes a shifted gap.
    edit_indices = sorted(rng.permutation(len(edits))[: options.max_changes], reverse=True)
    replaced = {
        index: new for edit_index in edit_indices for index, new in edits[edit_index].items()
    }
    return [new for index, token in enumerate(tokens) for new in replaced.get(index, [token])]
