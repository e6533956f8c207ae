"""Prometheus metrics of all endpoints. No label's value comes from a request.

Any module can declare more in the same way, and they appear on /metrics. Each needs a label,
or it would be written to as soon as it is imported.
"""

import os
from pathlib import Path

import psutil
from prometheus_client import Counter, Gauge, Histogram, multiprocess

_SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)

REQUESTS = Counter(
    "smallclass_requests", "Requests, by how they ended.", ["endpoint", "protocol", "model", "code"]
)
LATENCY = Histogram(
    "smallclass_request_seconds",
    "Time to answer a request that succeeded, waiting included.",
    ["endpoint", "protocol", "model"],
    buckets=_SECONDS,
)
QUEUE = Gauge(
    "smallclass_queue_requests",
    "Requests accepted and not yet answered.",
    ["endpoint"],
    multiprocess_mode="livesum",
)
LOADS = Counter(
    "smallclass_model_loads", "Attempts to load a version of a model.", ["model", "outcome"]
)
VERSIONS = Gauge(
    "smallclass_model_version",
    "The number of workers that serve this version.",
    ["model", "version"],
    multiprocess_mode="livesum",
)


def _is_running(pid: int) -> bool:
    """BentoML's supervisor can start a replacement before it has reaped the killed worker."""
    try:
        return psutil.Process(pid).status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    except psutil.NoSuchProcess:
        return False


def remove_dead_worker_gauges() -> None:
    """Prometheus would otherwise keep aggregating a killed worker's gauges."""
    if directory := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        for pid in {
            int(file.stem.rpartition("_")[2]) for file in Path(directory).glob("gauge_*.db")
        }:
            if not _is_running(pid):
                multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]
