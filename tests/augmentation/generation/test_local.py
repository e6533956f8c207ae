import pytest
import torch

from smallclass.augmentation.base import build_augmenter
from smallclass.augmentation.conformance import check_augmenter
from smallclass.augmentation.generator import Prompt
from smallclass.augmentation.specs import build_plugin
from smallclass.augmentation.translators import Passage
from smallclass.errors import SmallclassError

SMALL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_local_generator_fills_each_field_and_leaves_torch_random_state_alone(context):
    fields = {"colour": ("red", "green"), "answer": ()}
    prompt = Prompt("Name a fruit. Reply in JSON.", {}, fields, 40, 0.5)
    state = torch.random.get_rng_state()
    (first,), (again,) = (context(SMALL).client.generate([prompt], "en") for _ in range(2))
    assert first["colour"] in fields["colour"]
    assert first["answer"].strip()
    assert first == again
    assert torch.equal(state, torch.random.get_rng_state())


def test_a_local_reply_that_does_not_fit_is_cut_off(context):
    prompt = Prompt("Tell a long story.", {}, {"story": ()}, 1)
    assert context(SMALL).client.generate([prompt], "en") == ["cut_off"]


def test_lora_tuning_changes_the_copy_and_not_the_original(context):
    client = context(f"{SMALL},epochs=20").client
    prompt = Prompt("Reply.", {}, {"answer": ()}, 8)
    tuned = client.require_generator().tuned([(prompt, {"answer": "no sun"})], 0)
    assert client.generate([prompt], "en", tuned) == [{"answer": "no sun"}]
    assert client.generate([prompt], "en") != [{"answer": "no sun"}]


def test_masked_words_replace_whole_words_and_nothing_else(examples, context):
    masked = build_augmenter("masked")
    rows = masked.make(examples[:4], examples, context())
    assert len(rows) == 4
    for row in rows:
        pairs = zip(row.text.split(" "), examples[row.source].text.split(" "), strict=True)
        changed = [new for new, old in pairs if new != old]
        assert changed
        assert all(word.rstrip(".").isalpha() for word in changed)
    check_augmenter(masked)


def test_a_seq2seq_model_translates_sentence_by_sentence(context):
    translator = build_plugin("translator", "seq2seq:google-t5/t5-small")
    passages = [Passage("The water is cold.\nThe plant needs light."), Passage("word " * 500)]
    text, too_long = translator.translate(passages, "en", "de", context().client)
    first, second = text.split("\n")
    assert ("Wasser" in first, "Licht" in second, too_long) == (True, True, None)


def test_a_failed_round_trip_produces_no_row(examples, context):
    # This model translates only out of English.
    spec = "back_translation:de,translator=seq2seq:google-t5/t5-small"
    task_context = context()
    assert build_augmenter(spec).make(examples[1:2], examples, task_context) == []
    assert task_context.client.faults == {("", 1, "untranslated")}


def test_a_directory_without_a_model_is_explained(examples, context, tmp_path):
    with pytest.raises(SmallclassError, match="cannot be loaded"):
        build_augmenter("llm").augment(examples, context(f"local:{tmp_path}"))
