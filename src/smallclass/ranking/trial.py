"""Measure an agent, and the examples that it selects, on held-out questions."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.stats import ttest_rel

from smallclass.arrays import Floats
from smallclass.progress import ignore_progress
from smallclass.ranking.agents.base import AdditiveAgent, SlotAgent
from smallclass.ranking.agents.masked_lm import MaskedModel, get_masked_model
from smallclass.ranking.config import AgentJob
from smallclass.ranking.data.candidates import build_candidate_set
from smallclass.ranking.data.filters import FilteredSentences, sort_by_difficulty
from smallclass.ranking.data.splits import PairSplit
from smallclass.ranking.ranker import select_for_agent
from smallclass.ranking.training import measure_behaviour, score_sets, train_agents


def run_trial(job: AgentJob, splits: Sequence[PairSplit]) -> dict[str, float]:
    """Means over the pairs. The t-test pairs each random set with the same set swapped."""
    measurements = measure_pairs(job, splits)
    pooled = {name: np.concatenate([row[name] for row in measurements]) for name in measurements[0]}
    scores = {name: float(values.mean()) for name, values in pooled.items()}
    if np.ptp(pooled["random examples"] - pooled["swapped examples"]) > 1e-6:
        t_test = ttest_rel(pooled["random examples"], pooled["swapped examples"])
        scores |= {"swap t": float(t_test.statistic), "swap p": float(t_test.pvalue)}
    return scores | {"baseline.random examples": 0.5}


def measure_pairs(job: AgentJob, splits: Sequence[PairSplit]) -> list[dict[str, Floats]]:
    """For each pair, each measure's value for every set of examples."""
    masked_model = get_masked_model(job.encoder)
    agents: Sequence[AdditiveAgent] = [SlotAgent(masked_model)] * len(splits)
    with tempfile.TemporaryDirectory() as temporary_directory:
        if job.agent != "default":
            agents = train_agents(job, splits, Path(temporary_directory), ignore_progress)
        return [
            _measure_pair(job, agent, split, masked_model)
            for agent, split in zip(agents, splits, strict=True)
        ]


def _measure_pair(
    job: AgentJob, agent: AdditiveAgent, split: PairSplit, masked_model: MaskedModel
) -> dict[str, Floats]:
    sentences = FilteredSentences(sort_by_difficulty(split.train))
    options = job.model_copy(update={"part_of_speech": split.part_of_speech})
    candidate_set = build_candidate_set(split.pair, sentences, options, masked_model)
    indices, default_indices = (
        select_for_agent(candidate_set, selector, job.count).indices
        for selector in (agent, SlotAgent(masked_model))
    )
    selected = [candidate_set.candidates[index] for index in indices]
    single_set = np.arange(len(selected))[None]
    behaviour = measure_behaviour(agent, split, job)
    scores = {
        "random examples": behaviour.random_scores,
        "swapped examples": behaviour.swapped_scores,
        "selected examples": score_sets(agent, selected, single_set, split.test),
        "shared with default": np.isin(indices, default_indices).astype(float),
    }
    if job.judge:
        # Without the logit difference, the judge learns from the examples' contexts alone.
        judge = SlotAgent(get_masked_model(job.judge), logit_weight=0)
        behaviour = measure_behaviour(judge, split, job)
        scores["judge, random"] = behaviour.random_scores
        scores["judge, swapped"] = behaviour.swapped_scores
        scores["judge, selected"] = score_sets(judge, selected, single_set, split.test)
        scores["judge's gain"] = scores["judge, selected"] - behaviour.random_scores.mean()
    return scores
