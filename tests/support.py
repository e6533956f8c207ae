"""Helpers that tests in several directories use."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from benchmarks.suites import DATA
from smallclass.examples import MARKED_ANSWERS
from smallclass.tables import read_table

ROOT = Path(__file__).parents[1]
CRITERIA = ["label", "changes", "controls", "measures"]

needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the benchmark data is absent; set SMALLCLASS_DATA"
)


def require_program(name):
    """A program's path. Without it a test skips, except in CI, where it fails."""
    if path := shutil.which(name):
        return path
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return None


def read_example_rows(question=None, count=80):
    """Rows of the bundled example."""
    rows = read_table(MARKED_ANSWERS).to_records()
    if question is None:
        return rows
    return [row for row in rows if row["question"] == question][:count]


def run_cli(*arguments, code=0, cwd=None, env=None):
    process = subprocess.run(
        [sys.executable, "-m", "smallclass", *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        timeout=600,
    )
    assert process.returncode == code, process.stdout + process.stderr
    assert "Traceback" not in process.stderr, process.stderr
    return process


def count_report_notes(report):
    return {note.kind: note.count for note in report.notes}


def wait_until(get_value, description="a condition", timeout=180):
    """Poll `get_value` until it returns a true value, and return that."""
    deadline = time.monotonic() + timeout
    while not (value := get_value()):
        assert time.monotonic() < deadline, f"Timed out waiting for {description}."
        time.sleep(0.05)
    return value
