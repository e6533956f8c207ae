import json
import subprocess
import sys

import pytest
from support import ROOT, read_example_rows, run_cli

from docs.commands import build_reference
from smallclass.tables import Table, write_table


def test_the_demo_trains_serves_marks_and_stops(tmp_path):
    printed = run_cli("demo", cwd=tmp_path).stdout
    for expected in ("model-written", "label = correct", "released", "held for review", "stopped"):
        assert expected in printed


def test_a_model_is_trained_tagged_and_evaluated_with_the_users_own_columns(tmp_path):
    rows = [
        {"Answer": row["text"], "[bold]Mark": row["label"]} for row in read_example_rows("puddle")
    ]
    write_table(Table.from_records(rows[:60]), tmp_path / "train.xlsx")
    write_table(Table.from_records(rows[60:]), tmp_path / "test.parquet")
    options = ["--text", "answer", "--label", "[bold]Mark", "--augment", "self:2", "--no-share"]
    printed = run_cli(
        "train", "train.xlsx", "--out", "m", "--tag", "pond", *options, cwd=tmp_path
    ).stdout
    assert "[bold]Mark" in printed
    assert "Tag: pond:" in printed
    job = json.loads((tmp_path / "m" / "manifest.json").read_text())["job"]
    assert (job["file"], job["augment"], job["share"]) == ("train.xlsx", ["self:2"], False)
    report = json.loads(
        run_cli("evaluate", "pond:latest", "test.parquet", "--json", cwd=tmp_path).stdout
    )
    assert report["answers"] == 20
    assert report["exact_agreement"]["value"] > 0.7
    assert (tmp_path / "pond.evaluation.html").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train missing.csv --out m", "no file missing.csv"),
        ("train a.csv --out a.csv", "will not be overwritten"),
        ("train a.csv --out a.csv/m", "a.csv"),
        ("train a.csv --out m --augment nope", "no augmenter 'nope'"),
        ("train a.csv --out m --seed -1", "seed"),
        ("train a.csv", "--out"),
        ("classify m a.csv --out b.csv", "no model at m"),
        ("classify . a.csv --out b.doc", "'.csv'"),
        ("evaluate . a.csv", "not a smallclass model"),
        ("run a.csv", "should hold keys and values"),
        ("serve --host example", "host"),
        ("trian", "No such command"),
    ],
)
def test_invalid_input_exits_with_2_and_names_its_cause(tmp_path, arguments, message):
    (tmp_path / "a.csv").write_text("text,label\nheat,1\ncold,0\n")
    assert message in run_cli(*arguments.split(), code=2, cwd=tmp_path).stderr


def list_imported_modules(code):
    code = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_help_imports_nothing_heavy():
    modules = list_imported_modules("from smallclass.cli.main import build_app; build_app()")
    assert not modules & {"torch", "optimum", "bentoml", "argilla", "numpy", "onnxruntime"}


def test_marking_imports_no_training_library(model):
    modules = list_imported_modules(
        "import smallclass; "
        f"smallclass.load({str(model.artifact.directory)!r}).classify('a', 'puddle')"
    )
    assert not modules & {"torch", "bentoml", "scipy", "sklearn", "huggingface_hub"}


def test_the_service_starts_without_a_training_library():
    assert not list_imported_modules("import smallclass.serving.all_endpoints") & {
        "torch",
        "scipy",
        "sklearn",
    }


def test_a_missing_extra_gives_the_install_command(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nheat,1\ncold,0\n")
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    run_cli("train", "a.csv", "--out", "m", cwd=tmp_path)
    process = run_cli("train", "a.csv", "--out", "m", "--finetune", code=2, cwd=tmp_path)
    assert "pip install '.[torch]'" in process.stderr


def test_the_command_reference_is_current():
    assert (ROOT / "docs" / "commands.md").read_text() == build_reference(), "run `make docs`"
