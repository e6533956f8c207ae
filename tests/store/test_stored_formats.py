"""A released format opens in every later release. Never regenerate the archives.

Each archive holds small models and the results that they gave when they were saved.
"""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import smallclass
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.classification.config import CascadeOptions
from smallclass.classification.inference.cascade import Cascade
from smallclass.graders.base import build_grader
from smallclass.grading.export.gradebook import build_gradebook
from smallclass.grading.store.project import Project
from smallclass.progress import ignore_progress
from smallclass.ranking.agents.finetuned import load_trained_agent
from smallclass.ranking.linguistics.pair import Pair
from smallclass.store import open_model


def extract_archive(tmp_path_factory, name):
    directory = tmp_path_factory.mktemp(name)
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as archive:
        archive.extractall(directory, filter="data")
    return directory, json.loads((directory / "expected.json").read_text())


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    return extract_archive(tmp_path_factory, "format_1")


def assert_same_marks(model, answers, expected_results):
    for result, expected in zip(model.classify(answers), expected_results, strict=True):
        assert result.needs_review == expected["needs_review"]
        assert result.reasons == expected["reasons"]
        for name, expected_mark in expected["criteria"].items():
            mark = result.criteria[name]
            assert mark.label == expected_mark["label"]
            assert mark.feedback == expected_mark.get("feedback")
            assert mark.probabilities == pytest.approx(expected_mark["probabilities"], abs=1e-3)


def assert_same_scores(model_directory, events, expected_results):
    results = smallclass.logs.load(model_directory).predict(events)
    for result, expected in zip(results, expected_results, strict=True):
        for name in ("score_predicted", "score_low", "score_high"):
            assert getattr(result, name) == pytest.approx(expected[name], abs=0.01)


def test_a_classifier_gives_its_stored_results(format_1):
    directory, expected = format_1
    model = smallclass.load(directory / "answers")
    assert_same_marks(model, expected["answers"], expected["marks"])


def test_a_log_model_gives_its_stored_results(format_1):
    directory, expected = format_1
    assert_same_scores(directory / "scores", expected["events"], expected["scores"])


@pytest.fixture(scope="module")
def trained_encoders(tmp_path_factory):
    """Fine-tuned, LoRA, transformer, EMLA and CMLA models on a toy BERT, with their results."""
    return extract_archive(tmp_path_factory, "format_1_trained_encoders")


@pytest.mark.parametrize("name", ["finetuned", "lora"])
def test_a_finetuned_classifier_gives_its_stored_results(trained_encoders, name):
    directory, expected = trained_encoders
    assert_same_marks(smallclass.load(directory / name), expected["answers"], expected[name])


def test_a_transformer_log_model_gives_its_stored_results(trained_encoders):
    directory, expected = trained_encoders
    assert_same_scores(directory / "transformer", expected["events"], expected["transformer"])


@pytest.mark.parametrize("name", ["emla", "cmla"])
def test_a_ranking_agent_gives_its_stored_margins(trained_encoders, name):
    directory, expected = trained_encoders
    pair = Pair("little", "small")
    examples, quiz = (
        [next(iter(pair.find_usages(sentence))) for sentence in expected[key]]
        for key in ("examples", "quiz")
    )
    agent = load_trained_agent(open_model(directory / name))
    margins = agent.answer(examples, np.arange(6)[None], [usage.slot for usage in quiz])
    assert margins == pytest.approx(np.array(expected[name]), abs=1e-3)


@pytest.fixture(scope="module")
def format_2(tmp_path_factory):
    """An `instant` model with a cascade, a model on a toy encoder, and a quiz-log model."""
    return extract_archive(tmp_path_factory, "format_2")


@pytest.mark.parametrize("name", ["instant", "encoder"])
def test_a_format_2_classifier_gives_its_stored_results(format_2, name):
    directory, expected = format_2
    assert_same_marks(smallclass.load(directory / name), expected["answers"], expected[name])


def test_a_format_2_cascade_gives_its_stored_results(format_2, tmp_path):
    directory, expected = format_2
    out = tmp_path / "marked.jsonl"
    smallclass.classify(directory / "instant", expected["graded_rows"], out=out, grader="column:ai")
    for line, expected_row in zip(out.read_text().splitlines(), expected["graded"], strict=True):
        assert json.loads(line).items() >= expected_row.items()


def test_a_format_2_log_model_gives_its_stored_results(format_2):
    directory, expected = format_2
    assert_same_scores(directory / "scores", expected["events"], expected["scores"])


@pytest.fixture(scope="module")
def grading_1(tmp_path_factory):
    """A finished project of schema 1, and a model that was calibrated with the `llm` grader."""
    return extract_archive(tmp_path_factory, "grading_1")


@pytest.mark.parametrize("gradebook_format", ["answers", "students"])
def test_a_project_gives_its_stored_marks(grading_1, gradebook_format):
    directory, expected = grading_1
    gradebook = build_gradebook(Project(directory / "project").load_state(), gradebook_format)
    assert gradebook.to_records() == expected[gradebook_format]


def test_a_graders_examples_and_calibration_still_apply(grading_1):
    directory, expected = grading_1
    model = smallclass.load(directory / "cascade")
    generator = {"name": "openai", "model": "m", "url": "http://127.0.0.1:9"}
    client = GeneratorClient.from_options(CascadeOptions(generator=generator), ignore_progress)
    cascade = Cascade.load(model, build_grader("llm"), client)
    stage = model.get_saved_question(None).cascade
    assert stage.grader == cascade.fingerprint
    assert [example.text for example in cascade.tasks[stage.task].examples] == expected["examples"]
