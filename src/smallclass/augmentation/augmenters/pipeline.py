"""The five-stage pipeline of Neshaei et al. (2025). Each stage can be `none`, or any plugin."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator

from smallclass.augmentation.base import ALL_SOURCES, NONE, Augmenter, Context, Example, Maker, Step
from smallclass.augmentation.judging import Candidate
from smallclass.augmentation.specs import Spec, build_plugin
from smallclass.augmentation.task_model import compute_gain_lower_bound, compute_label_association
from smallclass.errors import SmallclassError

_STAGE_PLUGIN_KINDS = {
    "generate": "augmenter",
    "select": "selector",
    "expand": "augmenter",
    "judge": "judge",
}
_MIN_LABEL_ASSOCIATION = 2.5


class Pipeline(Augmenter):
    slow = True

    generate: Spec | None = "llm:five_shot"
    """1. Generates rows for the minority classes, until the classes are balanced."""
    most: int = Field(300, ge=1)
    """The maximum number of rows from stage 1. The smallest classes come first."""
    select: Spec | None = "wrong"
    """2. Chooses seeds among the marked rows. With `none` they are drawn at random."""
    seeds: int = Field(20, ge=1)
    expand: Spec | None = "llm:paraphrase"
    """3. Makes a row from each seed."""
    judge: Spec | None = "task"
    """4. Keeps, relabels or drops each new row."""
    rounds: int = Field(3, ge=0, le=20)
    """5. Stages 2 to 4 run up to this often. A round that does not clearly raise held-out
    agreement is undone, and is the last. With 0 they run once, and everything is kept."""
    margin: float = Field(1, ge=0)
    """The required gain, in standard errors."""

    @model_validator(mode="after")
    def _validate_stages(self) -> Self:
        if not self._plugins.keys() & {"generate", "expand"}:
            raise ValueError("generate and expand cannot both be none")
        return self

    @cached_property
    def _plugins(self) -> dict[str, Any]:
        specs = {stage: getattr(self, stage) for stage in _STAGE_PLUGIN_KINDS}
        return {
            s: build_plugin(_STAGE_PLUGIN_KINDS[s], spec)
            for s, spec in specs.items()
            if spec not in (None, NONE)
        }

    def augment(self, examples: Sequence[Example], context: Context) -> list[Example]:
        *_, last = self.steps(examples, context)
        return last.rows

    def steps(self, examples: Sequence[Example], context: Context) -> Iterator[Step]:
        accepted_rows, labelled = list(examples), [row for row in examples if not row.method]
        new_rows: list[Example] = []
        margin = self.margin
        if "generate" in self._plugins:
            order = [
                labelled[index] for index in context.random.permutation(len(labelled)).tolist()
            ]
            new_rows += self._run_stage(
                "generate", self._select_balancing_seeds(order), accepted_rows, context
            )
            if self._generator_selects_seeds and self._has_informative_labels(
                new_rows, labelled, context
            ):
                # A few dozen labelled rows often cannot confirm a real gain. With this separate
                # evidence, the first round is undone only for a clear loss.
                margin = -self.margin
            yield Step("1. generate", [*accepted_rows, *new_rows])
        if "expand" in self._plugins:
            new_rows += self._expand_seeds(labelled, [*accepted_rows, *new_rows], 1, context)
            yield Step("2, 3. select and expand", [*accepted_rows, *new_rows])
        if "judge" in self._plugins:
            new_rows = self._apply_judge(new_rows, labelled, context)
            yield Step("4. adapt", [*accepted_rows, *new_rows])
        if not self.rounds:
            return
        round_count = 0
        while new_rows and _is_improvement(accepted_rows, new_rows, margin, context):
            margin = self.margin
            accepted_rows, round_count = [*accepted_rows, *new_rows], round_count + 1
            if round_count == self.rounds or "expand" not in self._plugins:
                break
            expanded_rows = self._expand_seeds(labelled, accepted_rows, round_count + 1, context)
            new_rows = self._apply_judge(expanded_rows, labelled, context)
        choice = f"{round_count} round{'s' * (round_count != 1)} kept"
        yield Step("5. iterate", accepted_rows, choice=choice)

    def calls(self, rows: Sequence[Example], context: Context) -> int:
        labelled = [row for row in rows if not row.method]
        stage_seeds = {}
        if "generate" in self._plugins:
            # With several criteria, the number of balancing seeds depends on the row order.
            is_exact = len(context.criteria) < 2 or self._generator_selects_seeds
            seeds = self._select_balancing_seeds(labelled) if is_exact else labelled[:1] * self.most
            stage_seeds["generate"] = seeds
        if "expand" in self._plugins:
            stage_seeds["expand"] = labelled[: self.seeds] * max(self.rounds, 1)
        call_count: int = sum(
            self._plugins[stage].calls_to_make(seeds, context)
            for stage, seeds in stage_seeds.items()
        )
        if "judge" in self._plugins:
            call_count += self._plugins["judge"].calls(sum(map(len, stage_seeds.values())))
        return call_count

    @property
    def _generator_selects_seeds(self) -> bool:
        augmenter = self._plugins["generate"]
        return isinstance(augmenter, Maker) and augmenter.balances_labels

    def _has_informative_labels(
        self, rows: Sequence[Example], labelled: Sequence[Example], context: Context
    ) -> bool:
        """Test before judging, since a judge's filter creates an association of its own."""
        return compute_label_association(context.task.fit(labelled), rows) > _MIN_LABEL_ASSOCIATION

    def _select_balancing_seeds(self, labelled: Sequence[Example]) -> list[Example]:
        """Select seeds round-robin, until each class matches its criterion's largest."""
        if self._generator_selects_seeds:
            return list(self._plugins["generate"].seeds(labelled)[: self.most])
        classes = defaultdict(list)
        for row in labelled:
            for pair in row.labels.items():
                classes[pair].append(row)
        sizes = Counter({pair: len(rows) for pair, rows in classes.items()})
        max_sizes = {
            name: max(n for pair, n in sizes.items() if pair[0] == name) for name, _ in sizes
        }
        seeds: list[Example] = []
        while sizes and len(seeds) < self.most:
            pair = min(sizes, key=lambda pair: sizes[pair] / max_sizes[pair[0]])
            if sizes[pair] >= max_sizes[pair[0]]:
                break
            seeds.append(classes[pair][sizes[pair] % len(classes[pair])])
            sizes.update(seeds[-1].labels.items())
        return seeds

    def _expand_seeds(
        self,
        labelled: Sequence[Example],
        pool: Sequence[Example],
        round_number: int,
        context: Context,
    ) -> list[Example]:
        if selector := self._plugins.get("select"):
            seeds = selector.select(labelled, context.task.fit(pool), self.seeds, context)
        else:
            seeds = [
                labelled[index] for index in context.random.permutation(len(labelled)).tolist()
            ]
        return self._run_stage("expand", seeds[: self.seeds], pool, context, f" {round_number}")

    def _run_stage(
        self,
        stage: str,
        seeds: Sequence[Example],
        pool: Sequence[Example],
        context: Context,
        suffix: str = "",
    ) -> list[Example]:
        context = replace(context, stage=stage + suffix)
        new_rows = self._plugins[stage].make(seeds, pool, context) if seeds else []
        # Selection and judging depend on all labelled rows.
        return [
            replace(row, stage=context.stage, also=(*row.also, ALL_SOURCES)) for row in new_rows
        ]

    def _apply_judge(
        self, rows: list[Example], labelled: Sequence[Example], context: Context
    ) -> list[Example]:
        if not rows or "judge" not in self._plugins:
            return rows
        sources = {row.source: row for row in labelled}
        candidates = [Candidate(row, sources.get(row.source), context.question) for row in rows]
        rulings = self._plugins["judge"].judge(candidates, labelled, context)
        if len(rulings) != len(rows):
            raise SmallclassError(f"The judge gave {len(rulings)} rulings on {len(rows)} rows.")
        return [
            replace(row, labels=dict(ruling))
            for row, ruling in zip(rows, rulings, strict=True)
            if ruling
        ]


def _is_improvement(
    rows: Sequence[Example], new_rows: Sequence[Example], margin: float, context: Context
) -> bool:
    new_model, old_model = context.task.fit([*rows, *new_rows]), context.task.fit(rows)
    return compute_gain_lower_bound(new_model, old_model, margin) > 0
