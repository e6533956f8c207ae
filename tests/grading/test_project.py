import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from grading.classes import build_rows, record_marks, start_project

from smallclass.errors import SmallclassError
from smallclass.grading.export.gradebook import build_gradebook
from smallclass.grading.store.project import Project

KILLED_WRITER = """
import os, signal, sys
from smallclass.grading.store.database import open_transaction
from smallclass.grading.store.project import Project
from smallclass.grading.store.state import Decision
project = Project(sys.argv[1])
project.record_decisions([Decision(project.load_index().find_card("", "one"), "1")], "page")
with open_transaction(project.path, write=True) as connection:
    connection.execute("PRAGMA cache_size = 1")
    connection.execute("UPDATE decisions SET label = '0', comment = hex(zeroblob(1000000))")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def list_labels(project):
    return build_gradebook(project.load_state(), "answers").get_column("label")


def test_a_decision_survives_a_kill_and_a_partial_write_does_not(tmp_path):
    project = start_project(tmp_path, build_rows("one", "two"))
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, project.directory]).returncode == -9
    assert list_labels(Project(project.directory)) == ["1", ""]
    assert project.path.stat().st_mode & 0o077 == 0


def test_undo_reverts_the_pages_actions_one_by_one(tmp_path):
    project = start_project(tmp_path, build_rows("one", "two", "three"))
    record_marks(project, {"one": "1", "two": "1"})
    record_marks(project, {"two": "0"})
    record_marks(project, {"three": "1"}, "sheet")
    history = []
    while project.undo_last_action():
        history.append(list_labels(project))
    assert history == [["1", "1", "1"], ["", "", "1"]]


def test_a_scale_cannot_drop_a_mark_that_was_given(tmp_path):
    project = start_project(tmp_path, build_rows("one"), scale="0,1,2")
    record_marks(project, {"one": "2.0"})
    with pytest.raises(SmallclassError, match="mark '2', which is not on the scale"):
        project.configure({"scale": "0,1"})
    assert (project.load_state().settings.scale, list_labels(project)) == ("0,1,2", ["2"])


def test_equal_answers_that_the_file_marks_differently_keep_their_marks(tmp_path):
    rows = [{"text": "one", "label": label} for label in ("1", "0", "")]
    project = start_project(tmp_path, [*rows, {"text": "two", "label": "1"}, {"text": "two"}])
    assert list_labels(project) == ["1", "0", "", "1", "1"]
    record_marks(project, {"one": "1", "two": "0"})
    assert list_labels(project) == ["1", "0", "1", "0", "0"]


def test_a_newer_or_foreign_database_is_refused(tmp_path):
    project = start_project(tmp_path, build_rows("one"))
    with closing(sqlite3.connect(project.path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(SmallclassError, match="Upgrade smallclass"):
        Project(project.directory)
    project.path.write_text("not a database " * 100)
    with pytest.raises(SmallclassError, match="cannot be used"):
        Project.create(project.directory)
    with pytest.raises(SmallclassError, match="is not a project"):
        Project(tmp_path)
