"""The `logs` entry of `smallclass.tasks`."""

from smallclass.logs.config import LogsJob
from smallclass.logs.model import ScoreModel
from smallclass.logs.training import run_training
from smallclass.logs.trial import run_trial
from smallclass.progress import Progress


class LogsTask(LogsJob):
    def run(self, progress: Progress) -> ScoreModel:
        return run_training(self, self.events, self.scores, progress)

    def trial(self) -> dict[str, float]:
        return run_trial(self)
