import os
import tempfile

import pytest
from hypothesis import settings
from support import ROOT, require_program

import smallclass
from benchmarks.argilla_server import run_argilla_server
from smallclass.examples import JOB, MARKED_ANSWERS
from smallclass.serving.launch import run_server

# BentoML reads this once, on import. Tests must not touch the user's own store.
_home = tempfile.TemporaryDirectory(prefix="bentoml-")
os.environ["BENTOML_HOME"] = _home.name

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

# Directories that use the same server: Argilla, and llama.cpp.
SHARED_GROUPS = {"argilla": "k8s", "llm": "graders"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each directory runs in one xdist worker, so that its servers start once."""
    for item in items:
        first, *others = item.path.relative_to(ROOT / "tests").parts
        group = others[0] if first == "plugins" else first.removesuffix(".py")
        item.add_marker(pytest.mark.xdist_group(SHARED_GROUPS.get(group, group)))


@pytest.fixture(scope="session")
def models_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="session")
def model(models_directory):
    """The bundled example, trained with default settings."""
    return smallclass.run(JOB, file=MARKED_ANSWERS, out=models_directory / "science")


@pytest.fixture(scope="session")
def tuned_model(models_directory):
    options = {"finetune": True, "epochs": 4, "folds": 2, "learning_rate": 2e-4}
    return smallclass.run(JOB, file=MARKED_ANSWERS, out=models_directory / "tuned", **options)


@pytest.fixture(scope="session")
def service(model):
    with run_server(["smallclass", "serve", model.artifact.directory]) as started:
        yield started


@pytest.fixture(scope="session")
def argilla():
    require_program("micromamba")
    with run_argilla_server() as started:
        yield started
