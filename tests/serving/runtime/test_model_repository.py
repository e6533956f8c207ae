import shutil

import numpy as np
import pytest

from smallclass.errors import NotFoundError, SmallclassError
from smallclass.serving.runtime.model_pool import ModelPool
from smallclass.serving.runtime.model_repository import ModelRepository
from smallclass.store import save_model, save_to_bentoml_store


def save_value(directory, value, task="test"):
    return save_model(
        directory, task=task, job={}, content={}, tensors={"value": np.array([value])}
    )


def load_artifact(stored):
    if stored.read_tensor("value") < 0:
        raise ValueError("this one cannot run")
    return stored


def serve_locations(*locations):
    repository = ModelRepository(list(map(str, locations)))
    pool = ModelPool(repository, "test", load_artifact)

    def get_value(name):
        repository.refresh()
        return pool.get(name).read_tensor("value").item()

    return get_value


def test_an_empty_directory_gains_models_and_new_versions(tmp_path):
    get_value = serve_locations(tmp_path)
    with pytest.raises(NotFoundError):
        get_value("a")
    for number in (1, 2, 1):
        save_value(tmp_path / "a", number)
        assert get_value("a") == number


def test_a_latest_tag_is_followed_and_a_fixed_one_is_not(tmp_path):
    save_value(tmp_path / "m", 1)
    fixed = serve_locations(save_to_bentoml_store(tmp_path / "m", "followed"))
    latest = serve_locations("followed:latest")
    save_value(tmp_path / "m", 2)
    save_to_bentoml_store(tmp_path / "m", "followed")
    assert (fixed("followed"), latest("followed")) == (1, 2)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda directory, old: (directory / save_value(directory, 2).tensors).write_bytes(b"x"),
        lambda directory, old: (directory / old.tensors).write_bytes(b""),
        lambda directory, old: (directory / "manifest.json").write_text("{"),
        lambda directory, old: save_value(directory, -1),
        lambda directory, old: (shutil.rmtree(directory), save_value(directory, 2, task="other")),
        lambda directory, old: shutil.rmtree(directory),
    ],
    ids=["bad file", "overwritten", "bad manifest", "fails to load", "other task", "removed"],
)
def test_the_old_version_serves_until_a_valid_one_is_saved(tmp_path, corrupt):
    old = save_value(tmp_path / "m", 1)
    get_value = serve_locations(tmp_path / "m")
    corrupt(tmp_path / "m", old)
    assert get_value("m") == 1
    shutil.rmtree(tmp_path / "m", ignore_errors=True)
    save_value(tmp_path / "m", 3)
    assert get_value("m") == 3


def test_a_model_whose_files_come_after_its_manifest_is_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr("smallclass.serving.runtime.model_repository._MAX_BACKOFF_SECONDS", 0)
    save_value(tmp_path / "m", 1)
    get_value = serve_locations(tmp_path)
    file = tmp_path / "m" / save_value(tmp_path / "m", 2).tensors
    moved_file = file.rename(tmp_path / "aside")
    assert get_value("m") == 1
    moved_file.rename(file)
    assert get_value("m") == 2


def test_a_start_needs_one_valid_model_at_each_location(tmp_path):
    (tmp_path / "broken" / save_value(tmp_path / "broken", 1).tensors).unlink()
    with pytest.raises(SmallclassError, match="broken is damaged"):
        serve_locations(tmp_path)
    save_value(tmp_path / "good", 2)
    assert serve_locations(tmp_path)("good") == 2
    (tmp_path / "notes" / "old").mkdir(parents=True)
    with pytest.raises(SmallclassError, match="no model at"):
        serve_locations(tmp_path / "notes")


def test_two_models_cannot_share_a_name(tmp_path):
    save_value(tmp_path / "one" / "m", 1)
    (tmp_path / "two").mkdir()
    get_value = serve_locations(tmp_path / "one", tmp_path / "two")
    save_value(tmp_path / "two" / "m", 2)
    assert get_value("m") == 1
    with pytest.raises(SmallclassError, match="both be served as 'm'"):
        serve_locations(tmp_path / "one", tmp_path / "two")
