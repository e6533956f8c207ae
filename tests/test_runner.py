from pathlib import Path

import pytest
from support import ROOT, read_example_rows

import smallclass
from smallclass import registry
from smallclass.errors import SmallclassError
from smallclass.runner import JobFileOptions, parse_yaml
from smallclass.tables import Table, write_table

JOB = """
file: a.csv
seeds: 3
variants:
  plain:
  same: {share: no}
  starved: {augment: "self:0"}
"""


@pytest.fixture
def directory(tmp_path, monkeypatch):
    rows = read_example_rows("puddle")
    rare = [row for row in rows if row["label"] == "2"][:2]
    write_table(
        Table.from_records([r for r in rows if r["label"] != "2"] + rare), tmp_path / "a.csv"
    )
    (tmp_path / "job.yaml").write_text(JOB)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_variants_are_compared_on_the_same_splits(directory):
    comparison = smallclass.run("job.yaml")
    _, same, starved = (variant.differences["micro_f1"] for variant in comparison.variants)
    assert (same.low, same.high) == (0, 0)
    assert starved.value < 0
    assert len({trial.scores["baseline.macro_f1"] for trial in comparison.trials[:3]}) == 1
    assert "<svg" in Path(comparison.page).read_text()


def test_a_comparison_resumes_unless_the_data_changed(directory):
    first = smallclass.run("job.yaml", seeds=1, only=["plain"])
    assert smallclass.run("job.yaml", seeds=2, only=["plain"]).trials[0] == first.trials[0]
    write_table(Table.from_records(read_example_rows("dark plant")), "a.csv")
    assert smallclass.run("job.yaml", seeds=1, only=["plain"]).trials[0] != first.trials[0]


def test_labels_in_a_job_file_stay_as_written():
    assert parse_yaml("{no: 01, 1.50: on, blank: }", "") == {
        "no": "01",
        "1.50": "on",
        "blank": None,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file: a.csv\nout: m\nagreemnt: 0.8", "agreemnt"),
        ("file: a.csv\nvariants: {a: {}, b: {epoch: 1}}", "variant 'b': epoch"),
        ("file: a.csv\nvariants: {a: {}, b: {seed: 1}}", "share their splits"),
        ("task: grade", "no task 'grade'"),
        ("file: a.csv", "--out"),
        ("file: [", "not valid YAML"),
    ],
)
def test_a_wrong_job_file_is_refused_before_any_work(directory, content, message):
    Path("job.yaml").write_text(content)
    with pytest.raises(SmallclassError, match=message):
        smallclass.run("job.yaml")


@pytest.mark.parametrize("path", sorted((ROOT / "training").glob("*.yaml")), ids=lambda p: p.name)
def test_each_published_job_is_valid(path):
    keys = parse_yaml(path.read_text(), path)
    outline = JobFileOptions.validate_options(
        {key: keys.pop(key) for key in JobFileOptions.model_fields if key in keys}
    )
    kind = registry.load_plugin("task", outline.task)
    variants = list(outline.variants.values()) or [None]
    jobs = {kind.validate_options(keys | (changes or {})).model_dump_json() for changes in variants}
    assert len(jobs) == len(variants)
