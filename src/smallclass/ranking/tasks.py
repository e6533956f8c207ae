"""The `rank` entry of `smallclass.tasks`."""

from smallclass.progress import Progress
from smallclass.ranking.config import AgentJob
from smallclass.ranking.data.splits import split_pairs
from smallclass.ranking.training import train_and_save
from smallclass.ranking.trial import run_trial


class AgentTask(AgentJob):
    def run(self, progress: Progress) -> object:
        return train_and_save(self, progress)

    def trial(self) -> dict[str, float]:
        return run_trial(self, split_pairs(self))
