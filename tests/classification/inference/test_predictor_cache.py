import gc

import smallclass
from smallclass.classification.inference.predictor_cache import PredictorCache
from smallclass.examples import NEW_ANSWERS
from smallclass.tables import read_table


def load_with_limit(model, size, monkeypatch):
    cache = PredictorCache(size)
    monkeypatch.setattr(
        "smallclass.classification.inference.model.get_predictor_cache", lambda: cache
    )
    return cache, smallclass.load(model.artifact.directory)


def test_a_memory_limit_holds_and_changes_no_result(model, monkeypatch):
    answers = [
        {k: row[k] for k in ("question", "text")} for row in read_table(NEW_ANSWERS).to_records()
    ]
    cache, limited = load_with_limit(model, 700_000, monkeypatch)
    assert limited.classify(answers * 2) == model.classify(answers * 2)
    assert 0 < cache.size <= 700_000 < sum(model.get_predictor(q).size for q in model.questions)


def test_a_garbage_collected_model_frees_its_heads(model, monkeypatch):
    cache, old = load_with_limit(model, 1 << 30, monkeypatch)
    old.classify("It evaporates.", "puddle")
    size = cache.size
    del old
    gc.collect()
    smallclass.load(model.artifact.directory).classify("It evaporates.", "puddle")
    assert cache.size == size
