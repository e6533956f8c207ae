"""Ranking on Wikipedia sentences.

`accuracy`: the default agent and the judge, by pair. `agents`: EMLA and CMLA, each trained on all
pairs, beside the default agent. `speed`: the latency of a ranking.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

import numpy as np

from benchmarks.suites import DATA
from smallclass.ranking.agents.masked_lm import get_masked_model
from smallclass.ranking.config import AgentJob
from smallclass.ranking.data.candidate_source import CandidateSource
from smallclass.ranking.data.corpus import Corpus
from smallclass.ranking.data.splits import read_usages, split_pair
from smallclass.ranking.linguistics.pair import Pair
from smallclass.ranking.options import DEFAULT_ENCODER, SheetOptions
from smallclass.ranking.ranker import Ranker
from smallclass.ranking.trial import measure_pairs

SENTENCES = DATA / "near_synonyms.csv"
PAIR_GROUPS = {
    "Development": ["cause/reason", "error/mistake", "provide/offer", "senior/elder"],
    "Held out": [
        "big/large",
        "delay/postpone",
        "little/small",
        "refuse/reject",
        "traffic/transportation",
    ],
}
PAIRS = [pair for pairs in PAIR_GROUPS.values() for pair in pairs]
AGENT_COLUMNS = ["random examples", "swapped examples", "selected examples"]
JUDGE_COLUMNS = ["judge, random", "judge, selected", "judge's gain"]
VARIANTS = {
    "Default": {"agent": "default"},
    "EMLA": {"agent": "emla"},
    "EMLA, unperturbed": {"agent": "emla", "perturbed": False},
    "CMLA": {"agent": "cmla"},
    "CMLA, unperturbed": {"agent": "cmla", "perturbed": False},
}


def measure_variants(
    variants: list[dict], seed_count: int, columns: list[str]
) -> Iterator[np.ndarray]:
    """For each variant, the means over the seeds: [pairs, columns]."""
    base_job, corpus = AgentJob(pairs=PAIRS, sets=200), Corpus(SENTENCES)
    usages = {pair: read_usages(corpus, pair, base_job) for pair in map(Pair.parse, PAIRS)}
    for variant in variants:
        scores = []
        for seed in range(seed_count):
            job = base_job.model_copy(update=variant | {"seed": seed})
            splits = [split_pair(pair, pair_usages, job) for pair, pair_usages in usages.items()]
            rows = measure_pairs(job, splits)
            scores.append([[row[column].mean() for column in columns] for row in rows])
        yield np.mean(scores, axis=0)


def print_header(label: str, columns: list[str]) -> None:
    print(f"| {label} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")


def print_row(label: str, values: np.ndarray) -> None:
    print(f"| {label} | {' | '.join(f'{value:.3f}' for value in values)} |", flush=True)


def report_accuracy(seed_count: int = 10) -> None:
    columns = AGENT_COLUMNS + JUDGE_COLUMNS
    print_header("Pair", columns)
    (scores,) = measure_variants([VARIANTS["Default"]], seed_count, columns)
    for group, pairs in PAIR_GROUPS.items():
        for pair in pairs:
            print_row(pair, scores[PAIRS.index(pair)])
        print_row(f"**{group}**", scores[list(map(PAIRS.index, pairs))].mean(axis=0))


def report_agents(seed_count: int = 2) -> None:
    columns = [*AGENT_COLUMNS, "shared with default", "judge's gain"]
    print_header("Agent", [*columns, "random, worst pair", "random, best pair"])
    variants = [variant | {"max_sentences": 200} for variant in VARIANTS.values()]
    for name, scores in zip(VARIANTS, measure_variants(variants, seed_count, columns), strict=True):
        print_row(name, np.array([*scores.mean(axis=0), scores[:, 0].min(), scores[:, 0].max()]))


def measure_milliseconds(function: Callable[[], object]) -> tuple[float, float]:
    """Wall-clock time and CPU time."""
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    function()
    return 1000 * (time.perf_counter() - wall_start), 1000 * (time.process_time() - cpu_start)


def report_speed() -> None:
    get_masked_model(DEFAULT_ENCODER)
    ranker = Ranker(CandidateSource(Corpus(SENTENCES)), DEFAULT_ENCODER)
    rank = partial(ranker.rank, ("little", "small"), SheetOptions())
    first, *later = (measure_milliseconds(rank) for _ in range(21))
    timings = {"A new pair": first, "The same pair again": map(median, zip(*later, strict=True))}
    print_header("Request", ["Milliseconds", "CPU milliseconds"])
    for name, (wall, cpu) in timings.items():
        print(f"| {name} | {wall:,.0f} | {cpu:,.0f} |")


if __name__ == "__main__":
    reports = {"accuracy": report_accuracy, "agents": report_agents}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*reports, "speed"])
    parser.add_argument("--seeds", type=int)
    arguments = parser.parse_args()
    if arguments.part == "speed":
        report_speed()
    else:
        reports[arguments.part](*filter(None, [arguments.seeds]))
