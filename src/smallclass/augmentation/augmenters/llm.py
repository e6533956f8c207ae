"""New answers from a generator, by the five prompts of Neshaei et al. (2025) or by `varied`."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from smallclass.augmentation.augmenters import varied
from smallclass.augmentation.augmenters.generated_rows import find_nearest_sources, find_text_fault
from smallclass.augmentation.base import ALL_SOURCES, Context, Example, Maker
from smallclass.augmentation.generation.client import GenerationResult
from smallclass.augmentation.generation.prompts import describe_task, format_labels
from smallclass.augmentation.generator import DATA_ONLY, Prompt, PromptValue, estimate_max_tokens
from smallclass.augmentation.invariants import preserves_invariants
from smallclass.augmentation.translators import get_language_name

_SHOT_COUNT = 5
_REASONING_TOKENS = 160
_ZERO_SHOT_TOKENS = 200
_REQUESTS = {
    "zero_shot": "Write one new answer that earns this mark, as a student would write it.",
    "paraphrase": "Say the student's answer in other words. Keep its meaning, its mistakes, its "
    "numbers, its negations and anything in square brackets.",
    "five_shot": "The examples earned this mark. Write a new, different answer that earns it too.",
    "chain_of_thought": 'The examples earned this mark. Under "reasoning", say briefly what makes '
    "an answer earn it. Then write one new, different answer that earns it too.",
}


class Llm(Maker):
    slow = True

    prompt: Literal[
        "zero_shot", "paraphrase", "five_shot", "chain_of_thought", "tuned", "varied"
    ] = "paraphrase"
    """`tuned` first fine-tunes the generator with LoRA on the labelled rows."""
    temperature: float = Field(0.8, ge=0, le=2)

    @property
    def balances_labels(self) -> bool:
        return self.prompt == "varied"

    def seeds(self, rows: Sequence[Example]) -> list[Example]:
        if self.prompt == "varied":
            return varied.select_seeds([row for row in rows if not row.method], self.copies)
        return super().seeds(rows)

    def calls_to_make(self, seeds: Sequence[Example], context: Context) -> int:
        return len(varied.batch_seeds(seeds) if self.prompt == "varied" else seeds)

    def variants(
        self, seeds: Sequence[tuple[Example, int]], pool: Sequence[Example], context: Context
    ) -> list[Example]:
        labelled = [row for row in pool if not row.method]
        if self.prompt == "varied":
            seed_rows = [seed for seed, _ in seeds]
            return varied.generate_varied_rows(seed_rows, labelled, self.temperature, context)
        rows_by_label = defaultdict(list)
        for row in labelled:
            rows_by_label[format_labels(row.labels)].append(row)
        label_counts: Counter[str] = Counter()
        all_shots, prompts = [], []
        for seed, repeat_index in seeds:
            label = format_labels(seed.labels)
            all_shots.append(shots := self._select_shots(seed, rows_by_label[label], context))
            # A prompt without shots is the same in every fold, so it is cached after the first.
            rng_key = (seed.text, repeat_index) if shots else (label, label_counts[label])
            label_counts[label] += 1
            sampling_seed = int(context.random_for(self.prompt, *rng_key).integers(2**31))
            prompts.append(self._build_prompt(seed, shots, sampling_seed, context))
        generator = None
        if self.prompt == "tuned" and seeds:
            pairs = [(self._build_prompt(r, [], 0, context), {"answer": r.text}) for r in labelled]
            generator = context.client.require_generator().tuned(pairs, context.seed)
        results = context.client.generate(prompts, context.language, generator)
        new_rows = []
        for (seed, _), shots, result in zip(seeds, all_shots, results, strict=True):
            if fault := self._find_fault(result, seed, shots, context):
                context.record(fault, seed)
            elif isinstance(result, dict):
                sources = rows_by_label[format_labels(seed.labels)] if generator else shots
                new_rows.append(self._build_row(result["answer"].strip(), seed, sources))
        return new_rows

    def _select_shots(
        self, seed: Example, same_label: Sequence[Example], context: Context
    ) -> list[Example]:
        if self.prompt in ("zero_shot", "tuned"):
            return []
        if self.prompt == "paraphrase":
            return [seed]
        count = min(_SHOT_COUNT, len(same_label))
        indices = context.random.choice(len(same_label), count, replace=False).tolist()
        others = [same_label[index] for index in indices if same_label[index] != seed]
        return [seed, *others][:_SHOT_COUNT]

    def _build_prompt(
        self, seed: Example, shots: Sequence[Example], sampling_seed: int, context: Context
    ) -> Prompt:
        has_reasoning = self.prompt == "chain_of_thought"
        lines = [
            "You write examples of students' answers.",
            describe_task(context.question_text, context.criteria),
            f"The mark: {format_labels(seed.labels)}.",
            _REQUESTS.get(self.prompt, _REQUESTS["zero_shot"]),
            DATA_ONLY * bool(shots),
            f'Write in {get_language_name(context.language)}. Reply in JSON, under "answer".',
        ]
        texts = [row.text for row in shots]
        data: Mapping[str, PromptValue] = {"mark": format_labels(seed.labels)}
        if shots:
            data = {"student": seed.text} if self.prompt == "paraphrase" else {"examples": texts}
        max_tokens = estimate_max_tokens(*texts) if texts else _ZERO_SHOT_TOKENS
        return Prompt(
            "\n".join(filter(None, lines)),
            data,
            dict.fromkeys(["reasoning"] * has_reasoning + ["answer"], ()),
            max_tokens + _REASONING_TOKENS * has_reasoning,
            self.temperature,
            sampling_seed,
        )

    def _find_fault(
        self, result: GenerationResult, seed: Example, shots: Sequence[Example], context: Context
    ) -> str | None:
        if isinstance(result, str):
            return result
        text = result["answer"]
        if fault := find_text_fault(text, seed.labels.values(), [row.text for row in shots]):
            return fault
        if self.prompt == "paraphrase" and not preserves_invariants(seed.text, text, context):
            return "changed"
        return None

    def _build_row(self, text: str, seed: Example, sources: Sequence[Example]) -> Example:
        (source,) = find_nearest_sources([text], sources)
        others = {row.source for row in sources if row.source is not None} - {source}
        also = (ALL_SOURCES,) if self.prompt == "tuned" else tuple(sorted(others))
        return Example(text, seed.labels, source, f"llm:{self.prompt}", also=also)
