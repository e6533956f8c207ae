import numpy as np
import pytest
import torch
import transformers
from support import ROOT

import smallclass
from smallclass.progress import ignore_progress
from smallclass.ranking.agents.finetuned import load_trained_agent
from smallclass.ranking.config import AgentJob
from smallclass.ranking.data.splits import split_pairs
from smallclass.ranking.options import DEFAULT_ENCODER
from smallclass.ranking.training import measure_behaviour, train_agents
from smallclass.store import open_model

JOB_FILE = ROOT / "training" / "learner_agent.yaml"


def test_the_shipped_job_saves_an_agent_that_learns_every_pair_in_either_order(emla_run):
    directory, summary = emla_run
    assert "passed the behaviour check" in summary
    agent = load_trained_agent(open_model(directory))
    assert len(agent.pairs) == 4
    for pairs in (agent.pairs, ["/".join(pair.split("/")[::-1]) for pair in agent.pairs]):
        job = AgentJob(pairs=pairs)
        for split in split_pairs(job):
            behaviour = measure_behaviour(agent.get_agent(split.pair), split, job)
            assert behaviour.random_scores.mean() > 0.85 > 0.2 > behaviour.swapped_scores.mean()


def test_a_saved_agent_ranks_its_trained_pairs_and_no_other(emla_run):
    directory, _ = emla_run
    ranking = smallclass.rank("small", "little", model=directory, also="error/mistake")
    assert (ranking.model, ranking.also[0].model) == ("emla", "emla")
    assert min(ranking.unseen_score, ranking.also[0].unseen_score) > 0.85
    with pytest.raises(smallclass.SmallclassError, match=r"trained on .*, not on big/large"):
        smallclass.rank("big", "large", model=directory)


def test_training_reports_an_undertrained_agent(tmp_path):
    options = {"instances": 16, "pairs": ["little/small"]}
    summary = smallclass.run(JOB_FILE, variants={}, out=tmp_path / "agent", **options)
    assert "FAILED the behaviour check for little/small" in summary


def test_the_job_file_compares_cmla_with_the_default_agent(tmp_path):
    options = {"only": ["default", "CMLA"], "seeds": 1, "judge": None, "instances": 12_000}
    comparison = smallclass.run(JOB_FILE, comparison=tmp_path / "agents.html", **options)
    for variant in comparison.variants:
        scores = {name: estimate.value for name, estimate in variant.scores.items()}
        assert min(scores["random examples"], scores["selected examples"]) > 0.85
        assert scores["swapped examples"] < 0.2


@pytest.mark.parametrize("option", ["finetune", "lora"])
def test_finetuning_exports_a_changed_encoder(tmp_path, monkeypatch, option):
    monkeypatch.setenv("SMALLCLASS_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)
    config = transformers.DistilBertConfig(dim=16, hidden_dim=16, n_layers=1, n_heads=2)
    transformers.DistilBertForMaskedLM(config).save_pretrained(tmp_path / "toy")
    transformers.AutoTokenizer.from_pretrained(DEFAULT_ENCODER).save_pretrained(tmp_path / "toy")
    job = AgentJob(pairs=["big/large"], encoder=str(tmp_path / "toy"), instances=640, steps=8)
    splits = split_pairs(job)
    finetuning_job = job.model_copy(update={option: True, "learning_rate": 5e-2})
    frozen, finetuned = (
        train_agents(variant, splits, tmp_path, ignore_progress)[0].masked_model
        for variant in (job, finetuning_job)
    )
    slot = splits[0].test[0].slot
    assert finetuned.directory == tmp_path / "encoder"
    assert np.abs(frozen.predict(slot).vector - finetuned.predict(slot).vector).max() > 0.05
