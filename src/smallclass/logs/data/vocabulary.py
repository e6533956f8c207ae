"""The action and problem names that a model stores. They are selected without the scores."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Self

from pydantic import BaseModel, Field

from smallclass.logs.data.attempt import Attempt

OTHER = "(other)"
MIN_STUDENTS = 3
_MAX_NAME_COUNT = 1000
_MAX_NAME_LENGTH = 200
_SEPARATOR = re.compile(r"[_:/|;]")
_EMAIL = re.compile(r"\w@[\w-]+\.\w")


class Vocabulary(BaseModel, validate_by_name=True, serialize_by_alias=True):
    actions: list[str]
    problems: list[str]
    modal_parts: dict[int, list[str]] = Field(alias="usual_parts")
    """By part count, the most frequent value of each part of names such as `slider_2_0`."""

    @classmethod
    def from_attempts(
        cls, attempts: Sequence[Attempt], groups: Sequence[int], name_ids: Collection[str]
    ) -> Self:
        actions = _select_shared_names((attempt.actions for attempt in attempts), groups, name_ids)
        problems = _select_shared_names(
            (attempt.problems for attempt in attempts), groups, name_ids
        )
        action_counts = Counter(action for attempt in attempts for action in attempt.actions)
        values: dict[int, list[Counter[str]]] = {}
        for action in actions:
            parts = _SEPARATOR.split(action)
            counters = values.setdefault(len(parts), [Counter() for _ in parts])
            for counter, part in zip(counters, parts, strict=True):
                counter[part] += action_counts[action]
        modal_parts = {
            count: [counter.most_common(1)[0][0] for counter in counters]
            for count, counters in values.items()
            if count > 1
        }
        return cls(actions=actions, problems=problems, modal_parts=modal_parts)

    @cached_property
    def _name_sets(self) -> tuple[frozenset[str], frozenset[str]]:
        return frozenset(self.actions), frozenset(["", *self.problems])

    def map_actions(self, attempt: Attempt) -> list[str]:
        names = self._name_sets[0]
        return [action if action in names else OTHER for action in attempt.actions]

    def compute_unknown_proportion(self, attempt: Attempt) -> float:
        return self.map_actions(attempt).count(OTHER) / max(len(attempt), 1)

    def map_problems(self, attempt: Attempt) -> list[str]:
        names = self._name_sets[1]
        return [problem if problem in names else OTHER for problem in attempt.problems]

    def get_family(self, action: str) -> str | None:
        """Replace each non-modal part of `action` with `*`, which pools rare actions."""
        parts = _SEPARATOR.split(action)
        if modal_parts := self.modal_parts.get(len(parts)):
            return "_".join(a if a == b else "*" for a, b in zip(parts, modal_parts, strict=True))
        return None


def _select_shared_names(
    sequences: Iterable[Sequence[str]], groups: Sequence[int], name_ids: Collection[str]
) -> list[str]:
    """Return the names that `MIN_STUDENTS` groups use and that contain none of `name_ids`."""
    groups_by_name = defaultdict(set)
    for names, group in zip(sequences, groups, strict=True):
        for name in set(names):
            groups_by_name[name].add(group)
    common = [name for name in groups_by_name if name and len(groups_by_name[name]) >= MIN_STUDENTS]
    common.sort(key=lambda name: (-len(groups_by_name[name]), name))
    id_words = set(map(_split_words, name_ids))
    return [name for name in common[:_MAX_NAME_COUNT] if _is_impersonal(name, id_words)]


def _split_words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text))


def _is_impersonal(name: str, id_words: set[tuple[str, ...]]) -> bool:
    if len(name) > _MAX_NAME_LENGTH or _EMAIL.search(name):
        return False
    words = _split_words(name)
    word_ngrams = (words[start:end] for end in range(len(words) + 1) for start in range(end))
    return id_words.isdisjoint(word_ngrams)
