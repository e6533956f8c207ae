"""Train on several machines. Each learns some of the questions, and a merge calibrates them all.

Every shard reads the whole file, since weight priors use questions from other shards.
"""

import re
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from smallclass.classification.config import TrainJob
from smallclass.classification.training.fitting import plan_training
from smallclass.classification.training.learners import run_learner
from smallclass.classification.training.plan import LearnerOutput, TrainingPlan
from smallclass.classification.training.shard_serialization import is_saved, read_shards, save_shard
from smallclass.classification.training.train import (
    TrainedModel,
    get_output_directory,
    read_job_dataset,
    run_training,
)
from smallclass.errors import SmallclassError, format_names
from smallclass.progress import Progress
from smallclass.store import check_destination
from smallclass.tables import TableSource

MAX_SHARDS = 1000
_POLL_SECONDS = 2


@dataclass(frozen=True)
class Shard:
    index: int
    count: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text.strip())
        if not match or not int(match[1]) < int(match[2]) <= MAX_SHARDS:
            raise SmallclassError(
                f"--shard takes I/N, with I counted from 0 and N at most {MAX_SHARDS:,}: "
                f"three shards are 0/3, 1/3 and 2/3. Found {text!r}."
            )
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    def get_directory(self, root: Path) -> Path:
        return root / f"{self.index}-of-{self.count}"

    def select_plans(self, plans: Sequence[TrainingPlan]) -> list[TrainingPlan]:
        """Assign the questions, the longest first, each to the shard with the least text."""
        sizes = [sum(len(example.text) for example in plan.question.examples) for plan in plans]
        loads, assigned = [0] * self.count, []
        for index in sorted(range(len(plans)), key=sizes.__getitem__, reverse=True):
            min_load_index = loads.index(min(loads))
            loads[min_load_index] += sizes[index]
            if min_load_index == self.index:
                assigned.append(index)
        return [plans[index] for index in sorted(assigned)]


def train_shard(
    job: TrainJob, source: TableSource | None, shard: Shard, fingerprint: str, progress: Progress
) -> str:
    """`fingerprint` is a digest of the job and its files; it identifies finished shards."""
    if job.learner.shares_encoder and shard.count > 1:
        raise SmallclassError(
            "One fine-tuned encoder for the whole file cannot be split into shards. "
            "Set `encoder_per: question`, or use a single shard."
        )
    directory = shard.get_directory(_get_shard_root(job))
    check_destination(directory)
    with suppress(SmallclassError):
        read_shards([directory], fingerprint)
        return f"Shard {shard} was already in {directory}."
    plans = plan_training(job, read_job_dataset(job, source).questions)[1]
    shard_plans = shard.select_plans(plans)
    with tempfile.TemporaryDirectory(prefix="smallclass-") as temporary_directory:
        output = (
            run_learner(job, shard_plans, progress, Path(temporary_directory), plans)
            if shard_plans
            else LearnerOutput()
        )
        save_shard(directory, output, fingerprint)
    return (
        f"Shard {shard} learned {len(shard_plans)} of {len(plans)} questions and is in "
        f"{directory}. When all shards are there, run the job with --merge."
    )


def merge_shards(
    job: TrainJob, source: TableSource | None, fingerprint: str, wait: float, progress: Progress
) -> TrainedModel:
    root, deadline = _get_shard_root(job), time.monotonic() + wait
    while True:
        shards, missing = _find_most_complete_set(root, fingerprint)
        if shards and not missing:
            break
        if time.monotonic() >= deadline:
            missing_names = (
                f"the shards {format_names(map(str, missing))}" if shards else "all shards"
            )
            raise SmallclassError(
                f"{root} lacks {missing_names} of this job. Run each with --shard, or pass "
                "--wait if they are still running. Shards made from other settings or data "
                "do not count."
            )
        progress("Waiting for shards", len(shards) - len(missing), max(len(shards), 1))
        time.sleep(_POLL_SECONDS)
    output = read_shards([shard.get_directory(root) for shard in shards], fingerprint)
    if job.grader:
        job = job.model_copy(update={"distill": False})  # the shards have already been fitted
    return run_training(job, source, progress, lambda *_: output)


def _get_shard_root(job: TrainJob) -> Path:
    out = get_output_directory(job).resolve()
    return out.with_name(f"{out.name}.shards")


def _find_most_complete_set(root: Path, fingerprint: str) -> tuple[list[Shard], list[Shard]]:
    """The shard set with the fewest missing, and those. Sets of several sizes may exist."""
    finished = {
        Shard.parse(directory.name.replace("-of-", "/"))
        for directory in root.glob("[0-9]*-of-*[0-9]")
        if is_saved(directory, fingerprint)
    }
    sets = [
        [Shard(index, count) for index in range(count)]
        for count in sorted({s.count for s in finished})
    ]
    shards = min(sets, key=lambda shard_set: len(set(shard_set) - finished), default=[])
    return shards, [shard for shard in shards if shard not in finished]
