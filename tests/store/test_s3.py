import httpx
import numpy as np
import pytest
import s3fs
from store.seaweed import run_s3_server

import smallclass
from smallclass.errors import SmallclassError
from smallclass.serving.launch import run_server
from smallclass.serving.runtime.model_pool import ModelPool
from smallclass.serving.runtime.model_repository import ModelRepository
from smallclass.store import contains_model, copy_model, list_models, open_model, save_model
from smallclass.store.history import MAX_VERSIONS


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    directory = tmp_path_factory.mktemp("s3")
    with run_s3_server(directory) as environment, pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        yield s3fs.S3FileSystem(use_listings_cache=False)
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture(autouse=True)
def upload_model(s3, tmp_path, monkeypatch):
    monkeypatch.setenv("SMALLCLASS_CACHE", str(tmp_path / "cache"))

    def upload_model(url, value):
        tensors = {"value": np.array([value])}
        save_model(tmp_path / "m", task="test", job={}, content={}, tensors=tensors)
        return copy_model(tmp_path / "m", url)

    return upload_model


def test_a_model_served_from_s3_marks_as_its_directory_does(model):
    assert not contains_model("s3://models/real/science")
    copy_model(model.artifact.directory, "s3://models/real/science")
    assert contains_model("s3://models/real/science/")
    assert not contains_model("s3://models/real")
    answer = {"question": "puddle", "text": "It dries up."}
    with run_server(["smallclass", "serve", "s3://models/real"]) as service:
        reply = httpx.post(
            f"{service.url}/classify", json={"answers": [answer]}, trust_env=False, timeout=60
        )
    results = [model.classify(answer)[0].model_dump(exclude_none=True)]
    assert reply.json() == {"model": "science", "version": model.version, "results": results}


def test_the_bucket_keeps_the_last_versions_and_the_cache_only_the_current(
    upload_model, s3, tmp_path
):
    manifests = []
    for value in range(MAX_VERSIONS + 1):
        manifests.append(upload_model("s3://models/tidy/m", value))
        assert open_model("s3://models/tidy/m").read_tensor("value") == value
    expected = {"manifest.json", "history.json", *(manifest.tensors for manifest in manifests[1:])}
    assert {key.rpartition("/")[2] for key in s3.find("models/tidy")} == expected
    cached = {path.name for path in tmp_path.glob("cache/models/*/*")}
    assert cached == {"manifest.json", manifests[-1].tensors}
    assert smallclass.rollback("s3://models/tidy/m").version == manifests[-2].version
    assert open_model("s3://models/tidy/m").read_tensor("value") == MAX_VERSIONS - 1


def test_a_prefix_lists_only_the_models_directly_under_it(upload_model):
    for path in ("list/a", "list/b c", "list/old/a", "listing/d"):
        upload_model(f"s3://models/{path}", 1)
    assert [listing.name for listing in list_models("s3://models/list/")] == ["a", "b c"]
    assert [listing.name for listing in list_models("s3://models/list/a")] == ["a"]


def test_a_service_takes_new_versions_from_s3_and_refuses_broken_ones(upload_model, s3):
    upload_model("s3://models/live/m", 1)
    repository = ModelRepository(["s3://models/live"])
    pool = ModelPool(repository, "test", lambda artifact: artifact.read_tensor("value").item())
    upload_model("s3://models/live/m", 2)
    upload_model("s3://models/live/added", 5)
    repository.refresh()
    assert (pool.get("m"), pool.get("added")) == (2, 5)
    s3.pipe_file(f"models/live/m/{upload_model('s3://models/live/m', 3).tensors}", b"cut short")
    s3.rm_file(f"models/live/added/{upload_model('s3://models/live/added', 6).tensors}")
    repository.refresh()
    assert (pool.get("m"), pool.get("added")) == (2, 5)


def test_an_upload_that_fails_leaves_the_old_model(upload_model, monkeypatch):
    old = upload_model("s3://models/cut/m", 1)

    def reset_connection(*arguments):
        raise ConnectionResetError("cut")

    monkeypatch.setattr(s3fs.S3FileSystem(use_listings_cache=False), "pipe_file", reset_connection)
    with pytest.raises(SmallclassError, match="Cannot use s3://models/cut/m"):
        upload_model("s3://models/cut/m", 2)
    assert open_model("s3://models/cut/m").manifest == old


def test_invalid_locations_and_credentials_are_named(upload_model, s3, monkeypatch):
    with pytest.raises(SmallclassError, match="no model at s3://models/none"):
        open_model("s3://models/none")
    with pytest.raises(SmallclassError, match="no model at s3://models/none"):
        ModelRepository(["s3://models/none"])
    with pytest.raises(SmallclassError, match="Add the model's name"):
        upload_model("s3://models", 1)
    with pytest.raises(SmallclassError, match="then `smallclass publish`"):
        smallclass.train([], "s3://models/direct")
    s3.pipe_file("models/other/manifest.json", b"{}")
    with pytest.raises(SmallclassError, match="another program's"):
        upload_model("s3://models/other", 1)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    s3fs.S3FileSystem.clear_instance_cache()
    with pytest.raises(SmallclassError, match="AWS_SECRET_ACCESS_KEY"):
        ModelRepository(["s3://models/live"])
    s3fs.S3FileSystem.clear_instance_cache()
