import json
import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file
from support import read_example_rows, run_cli

import smallclass
from smallclass.classification.training import shard_serialization
from smallclass.errors import SmallclassError
from smallclass.store.manifest import compute_checksum
from smallclass.tables import Table, write_table

# Three questions with the same labels, so that each has weight priors from the other shards.
ROWS = [
    row | {"question": name}
    for name, rows in {
        "first": read_example_rows("dark plant")[:24],
        "second": read_example_rows("dark plant")[24:50],
        "third": read_example_rows("dark plant")[50:70],
    }.items()
    for row in rows
]


@pytest.fixture(scope="module")
def sharded_job(tmp_path_factory):
    """A job with default settings, run unsharded, and as two shards in separate processes."""
    directory = tmp_path_factory.mktemp("shards")
    write_table(Table.from_records(ROWS), directory / "a.csv")
    (directory / "job.yaml").write_text("file: a.csv\nout: merged\n")
    for shard in ("1/2", "0/2"):
        run_cli("run", "job.yaml", "--shard", shard, cwd=directory)
    return directory, smallclass.train(directory / "a.csv", directory / "whole")


@pytest.fixture
def unsharded_model(sharded_job, tmp_path, monkeypatch):
    """Also changes to a copy of the job's directory, which the test may modify."""
    directory, model = sharded_job
    shutil.copytree(directory, tmp_path / "copy", ignore=shutil.ignore_patterns("whole*"))
    monkeypatch.chdir(tmp_path / "copy")
    yield model
    shutil.rmtree(tmp_path / "copy")


def compute_checksums(directory):
    paths = (file for file in Path(directory).rglob("*") if file.is_file())
    return {file.relative_to(directory): compute_checksum(file) for file in paths}


def test_merged_shards_are_byte_for_byte_the_unsharded_model(unsharded_model):
    merged = smallclass.run("job.yaml", merge=True)
    assert compute_checksums("merged") == compute_checksums(unsharded_model.artifact.directory)
    assert merged.report.questions == unsharded_model.report.questions
    alone = smallclass.train("a.csv", "alone", share=False)
    assert alone.artifact.manifest.tensors != unsharded_model.artifact.manifest.tensors


def test_more_shards_than_questions_give_the_same_model(unsharded_model):
    for index in range(4):
        smallclass.run("job.yaml", shard=f"{index}/4")
    shutil.rmtree("merged.shards/0-of-2")
    assert smallclass.run("job.yaml", merge=True).version == unsharded_model.version


def test_a_retried_shard_or_merge_changes_nothing(unsharded_model):
    before = compute_checksums("merged.shards")
    assert "already" in smallclass.run("job.yaml", shard="0/2")
    assert compute_checksums("merged.shards") == before
    assert {smallclass.run("job.yaml", merge=True).version for _ in range(2)} == {
        unsharded_model.version
    }


def test_a_damaged_shard_stops_the_merge_and_a_retry_repairs_it(unsharded_model):
    next(Path("merged.shards/1-of-2").glob("tensors*")).write_bytes(b"cut off")
    with pytest.raises(SmallclassError, match="1-of-2 is damaged"):
        smallclass.run("job.yaml", merge=True)
    smallclass.run("job.yaml", shard="1/2")
    assert smallclass.run("job.yaml", merge=True).version == unsharded_model.version


def test_a_shard_that_loses_the_race_with_a_duplicate_process_succeeds(
    unsharded_model, monkeypatch
):
    shutil.move("merged.shards/1-of-2", "twin")

    def lose_race(directory, **_):
        shutil.move("twin", directory)
        raise OSError("Directory not empty")

    with monkeypatch.context() as patch:
        patch.setattr(shard_serialization, "save_model", lose_race)
        smallclass.run("job.yaml", shard="1/2")
    assert smallclass.run("job.yaml", merge=True).version == unsharded_model.version


def test_the_merge_names_a_missing_shard_or_waits_for_it(unsharded_model):
    shutil.move("merged.shards/1-of-2", "late")
    with pytest.raises(SmallclassError, match="lacks the shards '1/2'"):
        smallclass.run("job.yaml", merge=True)
    assert not Path("merged").exists()

    def deliver_shard(stage, *_):
        if stage == "Waiting for shards":
            shutil.move("late", "merged.shards/1-of-2")

    merged = smallclass.run("job.yaml", merge=True, wait=120, progress=deliver_shard)
    assert merged.version == unsharded_model.version


def test_shards_of_other_data_or_settings_are_never_merged(unsharded_model):
    with pytest.raises(SmallclassError, match="lacks all shards"):
        smallclass.run("job.yaml", merge=True, seed=1)
    write_table(Table.from_records(ROWS[1:]), "a.csv")
    assert "learned" in smallclass.run("job.yaml", shard="0/2")
    with pytest.raises(SmallclassError, match="lacks the shards '1/2'"):
        smallclass.run("job.yaml", merge=True)


def test_a_shard_holds_numbers_and_no_student_text(sharded_job):
    for shard in (sharded_job[0] / "merged.shards").iterdir():
        manifest, tensors = sorted(file for file in shard.iterdir() if file.is_file())
        assert {tensor.dtype.kind for tensor in load_file(tensors).values()} <= set("fiub")
        written = json.dumps(json.loads(manifest.read_bytes()), ensure_ascii=False).encode()
        written += tensors.read_bytes()
        assert not [r for r in ROWS if len(r["text"]) > 15 and r["text"][:15].encode() in written]


def test_fine_tuned_shards_merge_into_the_unsharded_model(unsharded_model):
    write_table(Table.from_records(ROWS[:8] + ROWS[-8:]), "a.csv")
    tuned = {"finetune": True, "epochs": 3, "folds": 2, "encoder_per": "question"}
    tuned["encoder"] = "sentence-transformers/all-MiniLM-L6-v2@1"
    for shard in ("1/2", "0/2"):
        smallclass.run("job.yaml", shard=shard, **tuned)
    merged = smallclass.run("job.yaml", merge=True, **tuned)
    assert len(merged.artifact.encoders) == 2
    assert merged.version == smallclass.run("job.yaml", out="one", **tuned).version


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"shard": s}, "counted from 0") for s in ("2/2", "0/0", "-1/2", "1", "", "0/1001")),
        ({"shard": "0/2", "merge": True}, "not both"),
        ({"wait": 5}, "only applies"),
        ({"shard": "0/2", "finetune": True}, "encoder_per: question"),
        ({"shard": "0/2", "variants": {"a": None}}, "without variants"),
        ({"merge": True, "out": None}, "--out"),
    ],
)
def test_an_invalid_shard_option_is_refused(sharded_job, monkeypatch, options, message):
    monkeypatch.chdir(sharded_job[0])
    with pytest.raises(SmallclassError, match=message):
        smallclass.run("job.yaml", **options)
