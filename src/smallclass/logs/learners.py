"""Create the learner for a job's `method`."""

from smallclass.errors import require_extra
from smallclass.logs.config import LogsJob
from smallclass.logs.data.samples import AttemptSamples
from smallclass.logs.data.vocabulary import Vocabulary
from smallclass.logs.ensemble.learner import EnsembleLearner
from smallclass.logs.protocols import Learner
from smallclass.progress import Progress


def create_learner(
    job: LogsJob, samples: AttemptSamples, vocabulary: Vocabulary, progress: Progress
) -> Learner:
    if job.method == "blend":
        return EnsembleLearner(samples, vocabulary, job.seed, progress)
    with require_extra("torch", "The transformer method"):
        from smallclass.logs.transformer.learner import TransformerLearner
    return TransformerLearner(samples, vocabulary, job, progress)


def get_fold_count(job: LogsJob) -> int:
    return job.folds or (5 if job.method == "blend" else 3)
