"""The default generator: a transformers chat model on this machine. It needs no key."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import batched
from typing import Any, Literal

from pydantic import Field

from smallclass.augmentation.config import strip_locations
from smallclass.augmentation.generator import Generator, Prompt, Reply
from smallclass.errors import require_extra
from smallclass.finetune.options import TrainerOptions
from smallclass.store.manifest import compute_digest

_BATCH_SIZE = 8


class LocalGenerator(Generator):
    model: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
    """A hub name or a directory."""
    epochs: float = Field(3, gt=0, le=100)
    """Used by `tuned` only."""
    device: Literal["auto", "cpu", "cuda"] = "auto"

    @property
    def masks(self) -> bool:
        return False

    def identity(self) -> Any:
        return ["local", self.model]

    def describe_model(self) -> str:
        return f"local:{strip_locations(self.model)}"

    def complete(self, prompts: Sequence[Prompt]) -> Iterator[tuple[int, Reply]]:
        for indices in _batch_prompts(prompts):
            batch = [prompts[index] for index in indices]
            replies = self._json_generator.generate_objects(
                [prompt.build_messages() for prompt in batch],
                batch[0].fields,
                max(prompt.max_tokens for prompt in batch),
                batch[0].temperature,
                batch[0].seed,
            )
            for index, text in zip(indices, replies, strict=True):
                yield index, Reply(fault="cut_off") if text is None else Reply(text)

    def tuned(
        self, training_pairs: Sequence[tuple[Prompt, Mapping[str, str]]], seed: int
    ) -> Generator:
        return _FinetunedGenerator.model_construct(
            **self.model_dump(), training_pairs=training_pairs, seed=seed
        )

    @cached_property
    def _json_generator(self) -> Any:
        with require_extra("torch", "The local generator"):
            from smallclass.finetune.json_generator import load_json_generator
        return load_json_generator(self.model, self.device)


class _FinetunedGenerator(LocalGenerator):
    """Fine-tuned lazily, so that a run whose replies are all cached trains nothing."""

    training_pairs: Any
    seed: int

    def identity(self) -> Any:
        training_digest = compute_digest(
            [(asdict(prompt), dict(reply)) for prompt, reply in self.training_pairs]
        )
        return [super().identity(), self.epochs, self.seed, training_digest]

    @cached_property
    def _json_generator(self) -> Any:
        with require_extra("torch", "The local generator"):
            from smallclass.finetune.json_generator import finetune_generator
        options = TrainerOptions(lora=True, epochs=self.epochs, batch_size=8, device=self.device)
        training_pairs = [(prompt.build_messages(), reply) for prompt, reply in self.training_pairs]
        return finetune_generator(self.model, training_pairs, options, self.seed)


def _batch_prompts(prompts: Sequence[Prompt]) -> Iterator[tuple[int, ...]]:
    """Yield batches of indices. A batch shares its fields and has similar reply lengths."""
    groups = defaultdict(list)
    for index in sorted(range(len(prompts)), key=lambda index: prompts[index].max_tokens):
        groups[repr(prompts[index].fields), prompts[index].temperature].append(index)
    for indices in groups.values():
        yield from batched(indices, _BATCH_SIZE, strict=False)
