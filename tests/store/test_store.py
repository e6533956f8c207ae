import json

import numpy as np
import pytest

import smallclass
from smallclass.errors import NotFoundError, SmallclassError
from smallclass.store import open_model, save_model, save_to_bentoml_store, write
from smallclass.store.history import MAX_VERSIONS


def save_value(directory, value=1.0):
    tensors = {"weights": np.arange(6.0).reshape(2, 3).T * value}
    return save_model(directory, task="test", job={}, content={"é": 0.1}, tensors=tensors)


def test_a_saved_model_opens_with_its_tensors(tmp_path):
    manifest = save_value(tmp_path / "deep" / "m")
    artifact = open_model(tmp_path / "deep" / "m", "test")
    assert (artifact.name, artifact.manifest) == ("m", manifest)
    assert artifact.read_tensor("weights").tolist() == [[0, 3], [1, 4], [2, 5]]


def test_saving_again_removes_only_the_files_of_versions_past_the_history(tmp_path):
    save_value(tmp_path / "m")
    opened = open_model(tmp_path / "m")
    (tmp_path / "m" / "notes.txt").write_text("mine")
    manifests = [save_value(tmp_path / "m", value) for value in range(2, 2 + MAX_VERSIONS)]
    expected = {"manifest.json", "history.json", "notes.txt", *(m.tensors for m in manifests)}
    assert {path.name for path in (tmp_path / "m").glob("[!.]*")} == expected
    assert opened.read_tensor("weights").max() == 5


def test_a_model_of_another_task_is_not_replaced(tmp_path):
    manifest = save_value(tmp_path / "m")
    with pytest.raises(SmallclassError, match="for 'test' and will not be overwritten"):
        save_model(tmp_path / "m", task="logs", job={}, content={}, tensors={})
    assert open_model(tmp_path / "m").manifest == manifest


@pytest.mark.parametrize("name", ["thesis.docx", "manifest.json"])
def test_nothing_but_a_model_is_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    for target in (tmp_path, tmp_path / name):
        with pytest.raises(SmallclassError, match="will not be overwritten"):
            save_value(target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["{}"]


@pytest.mark.parametrize("failing", [0, 1])
def test_a_save_that_fails_at_any_file_leaves_the_old_model_or_none(tmp_path, monkeypatch, failing):
    old, write_file, written = save_value(tmp_path / "m"), write._write_file, []

    def fail_to_write(path, source):
        written.append(path)
        if len(written) > failing:
            raise OSError("No space left on device")
        write_file(path, source)

    monkeypatch.setattr(write, "_write_file", fail_to_write)
    for name in ("m", "new"):
        written.clear()
        with pytest.raises(SmallclassError, match=r"Cannot write the model.*No space"):
            save_value(tmp_path / name, 2)
    assert open_model(tmp_path / "m").manifest == old
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def edit_manifest(directory, **changes):
    path = directory / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | changes))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (
            lambda f, m: (f / m.tensors).write_bytes(b"x"),
            r"damaged: tensors-\w+.safetensors does not",
        ),
        (lambda f, m: (f / m.tensors).unlink(), "safetensors is missing"),
        (lambda f, m: (f / "manifest.json").write_text("{"), "manifest.json is not valid JSON"),
        (lambda f, m: edit_manifest(f, content={}), "manifest.json was changed"),
        (lambda f, m: edit_manifest(f, format_version=99), "format version 99, which is newer"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_by_name(tmp_path, corrupt, message):
    corrupt(tmp_path / "biology", save_value(tmp_path / "biology"))
    with pytest.raises(SmallclassError, match=f"biology.*{message}"):
        open_model(tmp_path / "biology")


def test_a_model_for_another_task_is_refused(tmp_path):
    save_value(tmp_path / "m")
    with pytest.raises(SmallclassError, match="for 'test', not for 'classify'"):
        smallclass.load(tmp_path / "m")


def test_a_model_in_bentomls_store_is_addressed_by_tag(tmp_path):
    manifest = save_value(tmp_path / "m")
    tag = save_to_bentoml_store(tmp_path / "m", "stored")
    assert open_model(tag).manifest == open_model("stored:latest").manifest == manifest
    with pytest.raises(NotFoundError, match=tag):
        open_model("other:latest")
