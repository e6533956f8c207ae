import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from support import count_report_notes, read_example_rows

import smallclass
from smallclass.classification.config import TrainJob
from smallclass.classification.training.learners import build_plans, run_learner
from smallclass.classification.training.train import read_job_dataset
from smallclass.errors import SmallclassError
from smallclass.evaluation.splits import Split
from smallclass.finetune import export

SMALL = {"finetune": True, "folds": 2, "encoder": "sentence-transformers/all-MiniLM-L6-v2@2"}


def test_one_encoder_serves_the_file_and_was_checked_against_torch(tuned_model, model):
    assert (
        len(tuned_model.artifact.encoders)
        == count_report_notes(tuned_model.report)["exported"]
        == 1
    )
    assert tuned_model.artifact.encoders.keys() != model.artifact.encoders.keys()


def test_lora_can_give_each_criterion_an_encoder(tmp_path):
    options = {"lora": True, "encoder_per": "criterion", "label": ["changes", "measures"]}
    model = smallclass.train(
        read_example_rows("sugar test", 60), tmp_path / "m", **SMALL, **options, epochs=15
    )
    assert len(model.artifact.encoders) == 2
    (result,) = model.classify("Use a stopwatch and record the time")
    assert [mark.label for mark in result.criteria.values()] == ["no", "yes"]


def test_memorised_rows_do_not_reach_the_report_or_the_confidence(tmp_path):
    rng = random.Random(0)
    rows = [row | {"label": rng.choice("AB")} for row in read_example_rows("puddle", 48)]
    model = smallclass.train(rows, tmp_path / "m", **SMALL, epochs=20, learning_rate=5e-4)
    results = model.classify([row["text"] for row in rows])
    assert sum(result.label == row["label"] for result, row in zip(results, rows, strict=True)) > 44
    assert model.report.exact_agreement.value < 0.7
    assert all(result.needs_review for result in results)


def test_the_same_seed_gives_the_same_encoder_and_preserves_the_torch_rng_state(tmp_path):
    versions = []
    for name in "ab":
        torch.rand(1)
        before = torch.get_rng_state()
        versions.append(
            smallclass.train(
                read_example_rows("puddle", 12), tmp_path / name, **SMALL, steps=2
            ).version
        )
        assert torch.equal(before, torch.get_rng_state())
    assert versions[0] == versions[1]


def test_an_export_that_differs_from_torch_is_not_saved(tmp_path, monkeypatch):
    export_graph = export.export_graph

    def export_corrupted_graph(model, tokenizer, target):
        model.embeddings.position_embeddings.weight.data.mul_(3)
        export_graph(model, tokenizer, target)

    monkeypatch.setattr(export, "export_graph", export_corrupted_graph)
    with pytest.raises(SmallclassError, match="differs from torch"):
        smallclass.train(read_example_rows("puddle", 12), tmp_path / "m", **SMALL, steps=1)
    assert not list(tmp_path.iterdir())


def test_an_encoder_with_no_onnx_file_is_exported(tmp_path):
    model = smallclass.train(
        read_example_rows("puddle", 40), tmp_path / "m", encoder="intfloat/e5-small-v2"
    )
    assert [encoder.spec.prefix for encoder in model.artifact.encoders.values()] == ["query: "]
    assert model.classify("The heat of the sun turns it into water vapour")[0].label == "2"


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_requesting_a_missing_gpu_is_an_error(tmp_path):
    with pytest.raises(SmallclassError, match="sees no GPU"):
        smallclass.train(read_example_rows("puddle", 12), tmp_path / "m", **SMALL, device="cuda")


def test_the_trainer_imports_without_optimum():
    code = (
        "import sys; sys.modules['optimum'] = None; "
        "import smallclass.classification.training.finetune_learner"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_control_takes_as_many_steps_as_the_augmented_run(tmp_path):
    steps = []
    for options in ({}, {"augment": "self:4"}, {"augment": "self:4", "control": True}):
        job = TrainJob(**SMALL, epochs=1, **options)
        rows = np.arange(20)
        questions = read_job_dataset(job, read_example_rows("puddle", 20)).questions
        plans = build_plans(
            job, questions, lambda _, r=rows: ([Split(r[2:], r[:2])], r), fits_final_model=False
        )
        run_learner(
            job, plans, lambda stage, done, total: done == total and steps.append(total), tmp_path
        )
    assert steps[0] < steps[1] == steps[2]
