"""The options that every command shares: --overwrite, --encoding, and no repeats."""

import subprocess
import sys

import pytest

from smallclass.tables import read_table


def run_command(*arguments):
    command = [sys.executable, "-m", "smallclass", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("command", [["train", "a.csv"], ["logs", "predict", "model", "a.csv"]])
def test_repeated_single_value_option_is_rejected(command):
    result = run_command(*command, "--out", "first", "--out=second")
    assert result.returncode == 2
    assert "--out takes one value" in result.stderr


def test_classify_replaces_its_input_only_with_overwrite(model, tmp_path):
    path = tmp_path / "answers.csv"
    path.write_bytes(content := "name,question,text\nדוד,puddle,it evaporates\n".encode("cp1255"))
    arguments = ["classify", model.artifact.directory, path, "--out", path, "--encoding", "cp1255"]
    assert "is an input" in run_command(*arguments).stderr
    assert path.read_bytes() == content
    assert run_command(*arguments, "--overwrite").returncode == 0
    table = read_table(path)
    assert table.get_column("name") == ["דוד"]
    assert "label_predicted" in table
