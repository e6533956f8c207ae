import sys

import pytest

import smallclass
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.specs import build_plugin
from smallclass.ranking.data import generated
from smallclass.ranking.linguistics.pair import Pair
from smallclass.ranking.options import RankOptions


@pytest.fixture
def isolated_cache(masked_model, tmp_path, monkeypatch):
    monkeypatch.setenv("SMALLCLASS_CACHE", str(tmp_path / "cache"))


def test_generated_sentences_are_labelled_and_cached(replay_endpoint, isolated_cache, tmp_path):
    options = {"generator": replay_endpoint.spec, "level": "B2"}
    ranking = smallclass.rank("borrow", "lend", worksheet=tmp_path / "sheet.html", **options)
    assert [example.generated for example in ranking.examples["lend"]] == [True] * 3
    assert "A language model generated" in ranking.notes[-1]
    sheet, _ = (tmp_path / "sheet.html").read_text().split('<section class="answers">')
    assert "a language model generated" in sheet
    assert "B2 learners" in replay_endpoint.requests[-1]["messages"][0]["content"]
    request_count = len(replay_endpoint.requests)
    assert smallclass.rank("borrow", "lend", **options) == ranking
    assert len(replay_endpoint.requests) == request_count


def test_a_generator_without_usable_replies_is_an_error(replay_endpoint, isolated_cache):
    with pytest.raises(smallclass.SmallclassError, match="not the JSON object"):
        smallclass.rank("quaff", "imbibe", generator=replay_endpoint.spec)


def test_without_torch_an_unknown_pair_names_every_source(monkeypatch):
    monkeypatch.delitem(sys.modules, "smallclass.finetune.trainer", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    pattern = r"covers accept/except.*--sentences FILE.*--generator.*OPENAI_API_KEY.*'torch' extra"
    with pytest.raises(smallclass.SmallclassError, match=pattern):
        smallclass.rank("brief", "short")


def test_a_real_local_model_writes_sentences_with_the_words(monkeypatch):
    monkeypatch.setattr(generated, "_SIMPLE_TOPICS", ("a holiday", "the train"))
    client = GeneratorClient(build_plugin("generator", "local:HuggingFaceTB/SmolLM2-135M-Instruct"))
    pair = Pair("trip", "journey")
    sentences = generated.generate_sentences(client, pair, RankOptions())
    assert any(map(pair.occurs_in, sentences))
    assert not any(sentence[0].islower() or sentence[-1].isalnum() for sentence in sentences)
