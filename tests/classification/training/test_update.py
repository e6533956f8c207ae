from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from support import read_example_rows

import smallclass
from smallclass.errors import SmallclassError

OPTIONS = {"augment": "none", "folds": 3}


def replace_wording(rows, wording):
    return [row | {"question_text": wording} for row in rows]


@pytest.fixture
def trained(tmp_path):
    rows = [row | {"other": row["label"]} for row in read_example_rows("puddle", 20)]
    rows = replace_wording(rows, "Why does a puddle dry up?")
    return rows, smallclass.train(rows, tmp_path / "m", label=["label", "other"], **OPTIONS)


def test_an_update_that_would_lose_training_data_is_refused(trained, tmp_path):
    rows, model = trained
    both = ["label", "other"]
    for update_rows, label, message in [
        (rows[:3], both, "trained on 20 marked answers, and this file has 3"),
        (rows, ["label"], "would lose the criteria 'other'"),
        (replace_wording(rows, "Why does a plant die in the dark?"), both, "worded differently"),
    ]:
        with pytest.raises(SmallclassError, match=message):
            smallclass.train(update_rows, tmp_path / "m", label=label, update=True, **OPTIONS)
        assert smallclass.load(tmp_path / "m").version == model.version
    updated = smallclass.train(rows[:3], tmp_path / "m", update=True, overwrite=True, **OPTIONS)
    assert updated.criteria == ["label"]


def test_simultaneous_updates_both_take_effect(trained, tmp_path):
    barrier = Barrier(2)

    def update(rows):
        started = []

        def wait_for_the_other(*_):
            # Both have read the existing model by the time that either reports progress.
            if not started:
                started.append(barrier.wait(timeout=120))

        smallclass.train(rows, tmp_path / "m", update=True, progress=wait_for_the_other, **OPTIONS)

    added = [row | {"label": row["measures"]} for row in read_example_rows("sugar test", 15)]
    with ThreadPoolExecutor(2) as executor:
        list(executor.map(update, [read_example_rows("dark plant", 15), added]))
    assert set(smallclass.load(tmp_path / "m").questions) == {"puddle", "dark plant", "sugar test"}
