import json
from collections import Counter

from support import read_example_rows

import smallclass
from smallclass.augmentation.base import ALL_SOURCES, build_augmenter
from smallclass.classification.training.fold_augmentation import FoldAugmenter


def fill_every_field(request):
    fields = request["response_format"]["json_schema"]["schema"]["properties"]
    number = len(request["messages"][0]["content"])
    return {"content": json.dumps({name: f"new {number} {name}" for name in fields})}


def test_a_few_calls_give_as_many_rows_for_each_label(examples, context, mock_endpoint):
    mock_endpoint.provider = fill_every_field
    augmenter, task_context = build_augmenter("llm:varied"), context(mock_endpoint.spec)
    rows = augmenter.augment(examples, task_context)[len(examples) :]
    labels = {row.labels["label"] for row in examples}
    assert Counter(row.labels["label"] for row in rows) == dict.fromkeys(labels, 30)
    assert len(mock_endpoint.requests) == augmenter.calls(examples, task_context) == 2
    assert all(row.also == (ALL_SOURCES,) for row in rows)


def test_a_near_copy_is_attributed_to_its_original_and_a_refusal_is_dropped(
    examples, context, mock_endpoint
):
    fields = {"answer_1": f"{examples[5].text} too", "answer_2": "As an AI, I decline"}
    mock_endpoint.script = lambda data: {"content": json.dumps(fields)}
    (row,) = build_augmenter("llm:varied").make(examples[:3], examples, context(mock_endpoint.spec))
    assert (row.source, row.method) == (5, "llm:varied")


def test_a_folds_prompt_shows_exactly_its_training_rows(tmp_path, mock_endpoint, monkeypatch):
    steps, folds = FoldAugmenter.run_steps, []

    def record_steps(self, index, fitter):
        result = steps(self, index, fitter)
        examples = json.loads(mock_endpoint.list_messages("user")[-1])["examples"]
        folds.append(({t for texts in examples.values() for t in texts}, fitter.labelled))
        return result

    monkeypatch.setattr(FoldAugmenter, "run_steps", record_steps)
    mock_endpoint.provider = fill_every_field
    options = {"generator": mock_endpoint.spec | {"mask": False}, "preset": "instant"}
    augment = "pipeline:generate=llm:varied,expand=none"
    smallclass.train(
        read_example_rows("dark plant", 24), tmp_path / "m", augment=augment, **options
    )
    assert [prompt_texts == {row.text for row in labelled} for prompt_texts, labelled in folds] == [
        True
    ] * 4
