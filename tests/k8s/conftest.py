import os

import pytest
from k8s.cluster import run_control_plane, select_kind
from k8s.image import build_bento, build_image
from support import ROOT, require_program, wait_until

from benchmarks.argilla_server import KEY


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with run_control_plane(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture(scope="package")
def installed(cluster):
    """For each way to install: the objects as the server stored them, and the pods that it made."""
    objects_by_name = {}
    cluster.run_kubectl("apply", "-f", ROOT / "k8s/base/namespace.yaml")
    keys = ["--from-literal=api-key=the-key-of-the-tests", f"--from-literal=argilla-key={KEY}"]
    cluster.run_kubectl("create", "secret", "generic", "smallclass-keys", *keys)
    for directory in [ROOT / "k8s", *sorted((ROOT / "k8s/overlays").iterdir())]:
        strict_options = ["--server-side", "--validate=strict", "--warnings-as-errors"]
        objects = cluster.query_objects("apply", "-k", directory, *strict_options)
        cluster.run_kubectl("scale", "deployment/smallclass-files", "--replicas=1")
        for cron in select_kind(objects, "CronJob"):
            source = f"--from=cronjob/{cron['metadata']['name']}"
            objects += cluster.query_objects("create", "job", "tonight", source)
        expected = sum(
            item["spec"].get("parallelism", 1)
            for item in objects
            if item["kind"] in ("Deployment", "Job")
        )
        wait_until(
            lambda n=expected: len(cluster.query_objects("get", "pods")) == n,
            f"the pods of {directory}",
        )
        objects_by_name[directory.name] = objects + cluster.query_objects("get", "secrets,pods")
        cluster.run_kubectl("delete", "deployments,jobs,cronjobs", "--all", "--cascade=foreground")
    return objects_by_name


@pytest.fixture(scope="package")
def image(tmp_path_factory):
    require_program("bwrap")
    if os.geteuid():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("this needs root")
    directory = tmp_path_factory.mktemp("image")
    with build_image(build_bento(directory, "bentofile.yaml"), directory) as built:
        yield built
