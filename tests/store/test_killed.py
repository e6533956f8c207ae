import itertools
import shutil
import signal
import subprocess
import sys

import numpy as np
from support import read_example_rows

import smallclass
from smallclass.store import open_model, save_model
from smallclass.store.history import MAX_VERSIONS
from smallclass.tables import Table, write_table

# The process kills itself just before the Nth matching file operation in the model's directory.
KILLER = """
import itertools, os, signal, sys
directory, events, last = sys.argv[1], sys.argv[2].split(), int(sys.argv[3])
steps = itertools.count(1)
def hook(event, arguments):
    if event in events and str(arguments[0]).startswith(directory) and next(steps) == last:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
"""
SAVE = """
import numpy, pathlib
from smallclass.store import save_model
tensors = {"value": numpy.array([2])}
save_model(pathlib.Path(directory), task="t", job={}, content={}, tensors=tensors)
"""
TRAIN = "import smallclass; smallclass.train(sys.argv[4], directory, augment='none')"


def run_until_killed(script, *arguments):
    process = subprocess.run([sys.executable, "-c", KILLER + script, *map(str, arguments)])
    assert process.returncode in (0, -signal.SIGKILL)
    return bool(process.returncode)


def test_a_save_killed_at_any_step_leaves_the_old_model_or_the_new_one(tmp_path):
    values = []
    for step in itertools.count(1):
        shutil.rmtree(tmp_path / "m", ignore_errors=True)
        for value in range(MAX_VERSIONS):
            tensors = {"value": np.array([-value])}
            save_model(tmp_path / "m", task="t", job={}, content={}, tensors=tensors)
        save_model(tmp_path / "m", task="t", job={}, content={}, tensors={"value": np.array([1])})
        if not run_until_killed(SAVE, tmp_path / "m", "os.rename os.remove", step):
            break
        values.append(open_model(tmp_path / "m").read_tensor("value").item())
    assert values == sorted(values)
    assert set(values) == {1, 2}


def test_training_killed_while_saving_leaves_the_old_model_marking_as_before(model, tmp_path):
    directory = shutil.copytree(model.artifact.directory, tmp_path / "m")
    write_table(Table.from_records(read_example_rows("puddle", 20)), tmp_path / "answers.csv")
    assert run_until_killed(TRAIN, directory, "os.rename", 2, tmp_path / "answers.csv")
    assert len(list(directory.glob("tensors-*"))) == 2, "it was killed in the middle of the save"
    old = smallclass.load(directory)
    assert old.version == model.version
    assert old.classify("It dries up.", "puddle") == model.classify("It dries up.", "puddle")
    assert smallclass.train(tmp_path / "answers.csv", directory, augment="none").questions == [
        "puddle"
    ]
