"""The augmenter interface. Augmenters are registered under `smallclass.augmenters`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from smallclass.augmentation.example import ALL_SOURCES as ALL_SOURCES
from smallclass.augmentation.example import Criterion as Criterion
from smallclass.augmentation.example import Example as Example
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.specs import build_plugin
from smallclass.augmentation.task_model import TaskModel
from smallclass.errors import SmallclassError
from smallclass.evaluation.splits import create_rng
from smallclass.job import Options
from smallclass.text.words import is_blank, normalize_text

NONE = "none"


@dataclass(frozen=True)
class Context:
    random: np.random.Generator
    """Differs between folds. This and `random_for` are the only permitted sources of randomness."""
    question_text: str = ""
    question: str = ""
    criteria: Mapping[str, Criterion] = field(default_factory=dict)
    language: str = "en"
    protected: Sequence[str] = ()
    """Phrases that a variant must contain unchanged."""
    seed: int = 0
    stage: str = ""
    client: GeneratorClient = field(default_factory=GeneratorClient)
    """The job's generator client."""
    task_model: TaskModel | None = None

    @property
    def task(self) -> TaskModel:
        if self.task_model is None:
            raise SmallclassError("This step consults the task model, and the context has none.")
        return self.task_model

    @property
    def no_credit_labels(self) -> dict[str, str]:
        """By criterion: the no-credit label, or else the lowest of an ordered scale."""
        return {
            name: criterion.no_credit or criterion.labels[0]
            for name, criterion in self.criteria.items()
            if criterion.no_credit or criterion.numeric
        }

    def random_for(self, *names: object) -> np.random.Generator:
        """An RNG that depends on `names` but not on the fold, so a variant is encoded only once."""
        return create_rng(self.seed, "variant", self.stage, *names)

    def record(self, fault: str, row: Example | None) -> None:
        """Record for the report why `row` produced no variant. `fault` is a `Note.kind`."""
        self.client.faults.add((self.question, row.source if row else None, fault))


@dataclass(frozen=True)
class Step:
    """The rows to train on after one step. The report scores each on the held-out folds."""

    name: str
    """Empty for an augmenter's only step, which takes the augmenter's name."""
    rows: list[Example]
    against: str = ""
    """The name of the baseline step. By default, the previous step."""
    choice: str = ""
    """What the step decided, if anything."""


class Augmenter(Options):
    """Subclass this. Fields are the options, and the first can be given as `NAME:VALUE`."""

    parallel: ClassVar[bool] = False
    """Whether it is thread-safe, so that folds can run concurrently."""
    slow: ClassVar[bool] = False
    """Whether cross-validation should use only three folds."""

    def augment(self, examples: Sequence[Example], context: Context) -> list[Example]:
        """Return the rows that replace `examples`, which are one fold's training rows."""
        raise NotImplementedError

    def steps(self, examples: Sequence[Example], context: Context) -> Iterator[Step]:
        """`augment`, step by step. The last step's rows are the result."""
        yield Step("", self.augment(examples, context))

    def make(
        self, seeds: Sequence[Example], pool: Sequence[Example], context: Context
    ) -> list[Example]:
        """Return new rows derived from `seeds`, which may repeat. `pool` has all rows so far."""
        return [row for row in self.augment(seeds, context) if row.method]

    def calls(self, rows: Sequence[Example], context: Context) -> int:
        """An upper bound on the generator calls that augmenting `rows` takes."""
        return 0

    def calls_to_make(self, seeds: Sequence[Example], context: Context) -> int:
        return self.calls(seeds, context)


class Maker(Augmenter):
    """An augmenter that keeps every row and adds variants. Subclasses implement `variants`."""

    copies: int = Field(1, ge=1, le=50)
    """The number of variants per row."""

    @property
    def balances_labels(self) -> bool:
        """Whether `seeds` is balanced by label, so that the pipeline need not choose seeds."""
        return False

    def variants(
        self, seeds: Sequence[tuple[Example, int]], pool: Sequence[Example], context: Context
    ) -> list[Example]:
        """Return at most one row per item of `seeds`, which are (row, repeat_index) pairs."""
        raise NotImplementedError

    def augment(self, examples: Sequence[Example], context: Context) -> list[Example]:
        return [*examples, *self.make(self.seeds(examples), examples, context)]

    def make(
        self, seeds: Sequence[Example], pool: Sequence[Example], context: Context
    ) -> list[Example]:
        repeat_counts: Counter[str] = Counter()
        numbered_seeds = []
        for seed in seeds:
            numbered_seeds.append((seed, repeat_counts[seed.text]))
            repeat_counts[seed.text] += 1
        seen_texts, new_rows = {normalize_text(row.text) for row in pool}, []
        for row in self.variants(numbered_seeds, pool, context):
            if not is_blank(row.text) and normalize_text(row.text) not in seen_texts:
                seen_texts.add(normalize_text(row.text))
                new_rows.append(replace(row, stage=context.stage))
            else:
                context.record("duplicate_variant", row)
        return new_rows

    def calls(self, rows: Sequence[Example], context: Context) -> int:
        return self.calls_to_make(self.seeds(rows), context)

    def calls_to_make(self, seeds: Sequence[Example], context: Context) -> int:
        return 0

    def seeds(self, rows: Sequence[Example]) -> list[Example]:
        return [row for row in rows if not row.method] * self.copies


def build_augmenter(spec: str | Mapping[str, Any]) -> Augmenter:
    augmenter: Augmenter = build_plugin("augmenter", spec)
    return augmenter
