"""Bundled example data. All of it is model-written and model-labelled: no student wrote it."""

from pathlib import Path

DIRECTORY = Path(__file__).parent
MARKED_ANSWERS = DIRECTORY / "science.csv"
NEW_ANSWERS = DIRECTORY / "science_new.csv"
JOB = DIRECTORY / "science.yaml"

# Simulated by `smallclass.examples.simulate.simulate(80, problems=10, signal=2.5)`.
SIMULATED_EVENTS = DIRECTORY / "simulated_events.csv"
SIMULATED_SCORES = DIRECTORY / "simulated_scores.csv"
