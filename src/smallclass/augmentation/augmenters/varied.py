"""The `llm:varied` recipe: a prompt shows all of a fold's labelled rows and requests many new ones.

A generator that sees every label's examples can write near the boundaries between labels, and one
that writes many answers in a reply avoids repeating itself.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import batched, chain, groupby, islice, zip_longest
from math import ceil
from statistics import mean

from smallclass.augmentation.augmenters.generated_rows import find_nearest_sources, find_text_fault
from smallclass.augmentation.base import ALL_SOURCES, Context, Example
from smallclass.augmentation.generation.prompts import describe_task, format_labels, group_by_labels
from smallclass.augmentation.generator import DATA_ONLY, Prompt, estimate_max_tokens
from smallclass.augmentation.translators import get_language_name

_ROWS_PER_LABEL = 30
_MAX_ROWS = 300
_MAX_ROWS_PER_CALL = 60
_MAX_REPLY_TOKENS = 6000
_MAX_EXAMPLE_CHARACTERS = 80_000
_REQUEST = (
    '"examples" holds real answers that the teacher marked, by mark. Work out what separates the '
    "marks, then write new answers that the teacher would mark as listed below.\n"
    "- Use the students' own voice: their length, vocabulary, spelling and punctuation.\n"
    "- Make the answers differ from each other and from the examples, in wording and in content. "
    "Cover what real students would write and the examples do not show.\n"
    "- For lower marks, include likely misconceptions, and incomplete or vague answers.\n"
    "- Make about a third of them minimal pairs: a small change to an example or a new answer with "
    "another mark, which changes the mark."
)


def select_seeds(rows: Sequence[Example], copies: int) -> list[Example]:
    """One seed per row to generate. Labels alternate, so that any prefix is balanced."""
    groups = _group_rows(rows)
    seeds = (group[index % len(group)] for index in range(_ROWS_PER_LABEL) for group in groups)
    return list(islice(seeds, _MAX_ROWS)) * copies


def batch_seeds(seeds: Sequence[Example]) -> list[tuple[Example, ...]]:
    """One batch per call. A label is spread over few calls, since each is unaware of the others."""
    if not seeds:
        return []
    row_tokens = mean(estimate_max_tokens(seed.text) for seed in seeds)
    max_size = max(1, min(_MAX_ROWS_PER_CALL, int(_MAX_REPLY_TOKENS / row_tokens)))
    size = ceil(len(seeds) / ceil(len(seeds) / max_size))
    return list(batched(chain.from_iterable(_group_rows(seeds)), size, strict=False))


def generate_varied_rows(
    seeds: Sequence[Example], labelled: Sequence[Example], temperature: float, context: Context
) -> list[Example]:
    """Generate a row with each seed's labels. Only `labelled` is shown to the generator."""
    examples, batches = _limit_examples(labelled), batch_seeds(seeds)
    prompts = [
        _build_prompt(batch, examples, temperature, context, batch_index)
        for batch_index, batch in enumerate(batches)
    ]
    results = context.client.generate(prompts, context.language)
    example_texts, generated = [row.text for row in examples], []
    for batch, prompt, result in zip(batches, prompts, results, strict=True):
        if isinstance(result, str):
            context.record(result, None)
            continue
        for seed, field in zip(batch, prompt.fields, strict=True):
            text = result.get(field, "").strip()
            if fault := find_text_fault(text, seed.labels.values(), example_texts):
                context.record(fault, None)
            else:
                generated.append((text, seed.labels))
    sources = find_nearest_sources([text for text, _ in generated], examples)
    return [
        Example(text, labels, source, "llm:varied", also=(ALL_SOURCES,))
        for (text, labels), source in zip(generated, sources, strict=True)
    ]


def _group_rows(rows: Sequence[Example]) -> list[list[Example]]:
    """Group by labels, the largest group first."""
    groups = defaultdict(list)
    for row in rows:
        groups[format_labels(row.labels)].append(row)
    return sorted(groups.values(), key=len, reverse=True)


def _limit_examples(rows: Sequence[Example]) -> list[Example]:
    """All of `rows` if they fit `_MAX_EXAMPLE_CHARACTERS`, and otherwise some of each label."""
    examples, character_count = [], 0
    for row in filter(None, chain.from_iterable(zip_longest(*_group_rows(rows)))):
        if character_count + len(row.text) <= _MAX_EXAMPLE_CHARACTERS:
            character_count += len(row.text)
            examples.append(row)
    return examples


def _build_prompt(
    batch: Sequence[Example],
    examples: Sequence[Example],
    temperature: float,
    context: Context,
    batch_index: int,
) -> Prompt:
    fields = [f"answer_{number}" for number in range(1, len(batch) + 1)]
    lines = [
        "You write examples of students' answers.",
        describe_task(context.question_text, context.criteria),
        DATA_ONLY,
        _REQUEST,
        f"Write in {get_language_name(context.language)}. Reply in JSON, with one answer per key:",
    ]
    pairs = zip(fields, batch, strict=True)
    for labels, group in groupby(pairs, key=lambda pair: format_labels(pair[1].labels)):
        names = [field for field, _ in group]
        lines.append(f'- "{names[0]}" to "{names[-1]}" earn the mark {labels}')
    return Prompt(
        "\n".join(lines),
        {"examples": group_by_labels(examples)},
        dict.fromkeys(fields, ()),
        sum(estimate_max_tokens(seed.text) for seed in batch),
        temperature,
        int(context.random_for("varied", batch_index).integers(2**31)),
        optional_fields=tuple(fields),
    )
