"""Evaluate each recipe on the fold's rows, and use one only if it lowers the held-out loss."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator

from smallclass.augmentation.base import NONE, Augmenter, Context, Example, Step, build_augmenter
from smallclass.augmentation.specs import Spec, get_spec_name, plus_separated
from smallclass.augmentation.task_model import compute_gain_lower_bound


class Auto(Augmenter):
    recipes: Annotated[list[Spec | list[Spec]], plus_separated] = ["fragments"]
    """Each is an augmenter, or several that run one after another."""
    margin: float = Field(1, ge=-10, le=10)
    """By how many standard errors a recipe must beat `none` in leave-one-out error."""
    up_to: int = Field(200, ge=1)
    """With more labelled rows than this, no recipe is evaluated."""

    @model_validator(mode="after")
    def _validate_recipes(self) -> Self:
        _ = self._recipes
        return self

    @cached_property
    def _recipes(self) -> dict[str, list[Augmenter]]:
        chains = (recipe if isinstance(recipe, list) else [recipe] for recipe in self.recipes)
        return {" + ".join(map(get_spec_name, c)): [*map(build_augmenter, c)] for c in chains}

    @property
    def parallel(self) -> bool:  # type: ignore[override]
        return all(augmenter.parallel for recipe in self._recipes.values() for augmenter in recipe)

    def augment(self, examples: Sequence[Example], context: Context) -> list[Example]:
        *_, last = self.steps(examples, context)
        return last.rows

    def steps(self, examples: Sequence[Example], context: Context) -> Iterator[Step]:
        best, best_gain = Step("auto", list(examples), NONE, NONE), 0.0
        for name, recipe in self._recipes.items():
            rows = list(examples)
            if len(examples) <= self.up_to:
                for augmenter in recipe:
                    rows = augmenter.augment(rows, context)
                gain = compute_gain_lower_bound(
                    context.task.fit(rows), context.task.fit(examples), self.margin
                )
                if gain > best_gain:
                    best, best_gain = Step("auto", rows, NONE, name), gain
            yield Step(name, rows, NONE)
        yield best

    def calls(self, rows: Sequence[Example], context: Context) -> int:
        return sum(
            augmenter.calls(rows, context)
            for recipe in self._recipes.values()
            for augmenter in recipe
        )
