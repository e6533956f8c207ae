"""Gauges of killed workers, whether or not the supervisor has reaped them."""

import os
import subprocess

import psutil
import pytest
from support import wait_until

from smallclass.serving.metrics import remove_dead_worker_gauges


@pytest.mark.parametrize("is_reaped", [False, True])
def test_only_a_killed_workers_gauges_are_removed(tmp_path, monkeypatch, is_reaped):
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path))
    with subprocess.Popen(["sleep", "600"]) as worker:
        for pid in (worker.pid, os.getpid()):
            (tmp_path / f"gauge_livesum_{pid}.db").touch()
        worker.kill()
        wait_until(lambda: psutil.Process(worker.pid).status() == psutil.STATUS_ZOMBIE)
        if is_reaped:
            worker.wait()
        remove_dead_worker_gauges()
    assert [file.name for file in tmp_path.iterdir()] == [f"gauge_livesum_{os.getpid()}.db"]
