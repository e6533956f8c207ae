"""The classification entries of `smallclass.tasks`: each pairs a job's options with its runner."""

from smallclass.classification.config import TrainJob
from smallclass.classification.training.sharding import Shard, merge_shards, train_shard
from smallclass.classification.training.train import (
    TrainedModel,
    get_output_directory,
    run_training,
)
from smallclass.classification.training.trial import run_trial
from smallclass.classification.workflows.augment import AugmentedTable, augment_file
from smallclass.classification.workflows.config import AugmentJob, TransferJob
from smallclass.classification.workflows.cross_lingual import (
    build_training_table,
    run_transfer_trial,
)
from smallclass.progress import Progress, ignore_progress
from smallclass.tables import TableSource


class ClassifyTask(TrainJob):
    def get_training_source(self) -> TableSource | None:
        return self.file

    def run(self, progress: Progress) -> TrainedModel:
        return run_training(self, self.file, progress)

    def trial(self) -> dict[str, float]:
        return run_trial(self)

    def run_shard(self, shard: str, fingerprint: str, progress: Progress) -> str:
        return train_shard(
            self, self.get_training_source(), Shard.parse(shard), fingerprint, progress
        )

    def merge_shards(self, fingerprint: str, timeout: float, progress: Progress) -> TrainedModel:
        return merge_shards(self, self.get_training_source(), fingerprint, timeout, progress)


class TransferTask(TransferJob, ClassifyTask):
    def get_training_source(self) -> TableSource:
        return build_training_table(self, ignore_progress)

    def run(self, progress: Progress) -> TrainedModel:
        get_output_directory(self)  # validate before translating
        return run_training(self, build_training_table(self, progress), progress)

    def trial(self) -> dict[str, float]:
        return run_transfer_trial(self)


class AugmentTask(AugmentJob):
    def run(self, progress: Progress) -> AugmentedTable:
        return augment_file(self, self.file, progress)
