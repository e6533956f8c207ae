import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from support import run_cli

import smallclass
from smallclass.errors import SmallclassError
from smallclass.serving.runtime.model_pool import ModelPool
from smallclass.serving.runtime.model_repository import ModelRepository
from smallclass.store import copy_model, open_model, save_model


def save_value(directory, value):
    tensors = {"value": np.array([value])}
    return save_model(directory, task="test", job={}, content={}, tensors=tensors)


def read_value(directory):
    return open_model(directory).read_tensor("value").item()


def test_each_rollback_goes_one_version_back_and_removes_none(tmp_path):
    versions = [save_value(tmp_path / "m", value).version for value in (1, 2, 3)]
    for expected in (2, 1):
        smallclass.rollback(tmp_path / "m")
        assert read_value(tmp_path / "m") == expected
    with pytest.raises(SmallclassError, match="no earlier version"):
        smallclass.rollback(tmp_path / "m")
    assert versions[2] in run_cli("rollback", tmp_path / "m", "--to", versions[2][:8]).stdout
    assert read_value(tmp_path / "m") == 3
    with pytest.raises(SmallclassError, match=f"'zzz'. Known: .*{versions[0]}"):
        smallclass.rollback(tmp_path / "m", "zzz")


def test_a_rollback_after_a_new_save_skips_the_version_that_was_rolled_back(tmp_path):
    save_value(tmp_path / "m", 1)
    save_value(tmp_path / "m", 2)
    smallclass.rollback(tmp_path / "m")
    save_value(tmp_path / "m", 3)
    smallclass.rollback(tmp_path / "m")
    assert read_value(tmp_path / "m") == 1


def test_a_running_service_follows_a_rollback(tmp_path):
    for value in (1, 2):
        save_value(tmp_path / "m", value)
    repository = ModelRepository([str(tmp_path / "m")])
    pool = ModelPool(repository, "test", lambda artifact: artifact.read_tensor("value").item())
    smallclass.rollback(tmp_path / "m")
    repository.refresh()
    assert pool.get("m") == 1


def test_a_damaged_version_is_not_restored_and_a_damaged_manifest_is(tmp_path):
    first, _ = save_value(tmp_path / "m", 1), save_value(tmp_path / "m", 2)
    (tmp_path / "m" / first.tensors).write_bytes(b"truncated")
    with pytest.raises(SmallclassError, match="is damaged"):
        smallclass.rollback(tmp_path / "m")
    (tmp_path / "m" / "manifest.json").write_text("{")
    smallclass.rollback(tmp_path / "m")
    assert read_value(tmp_path / "m") == 2


def test_a_format_1_model_is_restored_and_versions_share_an_encoder(tmp_path):
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    old = open_model(tmp_path / "answers")
    (encoder,) = old.encoders.values()
    encoder_copy = shutil.copytree(encoder.directory, tmp_path / "encoder")
    save_model(
        tmp_path / "new", task="classify", job={}, content={}, tensors={}, encoders=[encoder_copy]
    )
    copy_model(tmp_path / "new", tmp_path / "answers")
    assert len(list(tmp_path.glob("answers/encoder-*"))) == 1
    smallclass.rollback(tmp_path / "answers")
    assert smallclass.load(tmp_path / "answers").version == old.manifest.version
