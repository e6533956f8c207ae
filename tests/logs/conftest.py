import pytest

from smallclass import logs
from smallclass.examples import SIMULATED_EVENTS, SIMULATED_SCORES
from smallclass.examples.simulate import simulate


@pytest.fixture(scope="session")
def score_model(tmp_path_factory):
    """Trained on the bundled log, with default settings."""
    return logs.train(SIMULATED_EVENTS, SIMULATED_SCORES, tmp_path_factory.mktemp("logs") / "quiz")


@pytest.fixture
def new_events():
    """Five more students at the bundled quiz."""
    return simulate(5, problems=10, signal=2.5, seed=9)[0]
