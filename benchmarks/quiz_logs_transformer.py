"""The transformer with LoRA, curriculum and augmentation on PISA, trained to convergence.

The epoch count doubles, each time from scratch, until the validation R² stops improving. Only the
best network is scored on the test rows. The default is trained on the same training rows.

python -m benchmarks.quiz_logs_transformer --encoder sentence-transformers/all-MiniLM-L6-v2@3
"""

import argparse
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
from sklearn.metrics import r2_score

from benchmarks.quiz_logs import TEST_SIZES, evaluate_default, get_scores, load_suite
from smallclass.logs.config import LogsJob
from smallclass.logs.data.events import read_log
from smallclass.logs.data.samples import AttemptSamples
from smallclass.logs.data.vocabulary import Vocabulary
from smallclass.logs.transformer.learner import TransformerLearner
from smallclass.progress import ignore_progress
from smallclass.tables import Table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default=LogsJob().encoder)
    parser.add_argument("--train-size", type=int, default=400)
    parser.add_argument("--validation-size", type=int, default=100)
    arguments = parser.parse_args()
    train_end = arguments.train_size
    validation_end = train_end + arguments.validation_size
    events_by_attempt, score_rows = load_suite("pisa", 0)
    rows = score_rows[:validation_end] + score_rows[-TEST_SIZES["pisa"] :]
    table = Table.from_records([e for row in rows for e in events_by_attempt[row["attempt"]]])
    attempts, indices = read_log(table, LogsJob()).attempts, np.arange(len(rows))
    samples = AttemptSamples.from_attempts(attempts, get_scores(rows), indices)
    train, validation, test = np.split(indices, [train_end, validation_end])
    vocabulary = Vocabulary.from_attempts(attempts[:train_end], train.tolist(), set())

    def compute_r2(learner, fitted, selected):
        predictions = learner.predict_rows(*fitted, selected)[:, 0].clip(0, 1)
        return r2_score(samples.scores[selected], predictions)

    best_r2, best_fitted = -np.inf, None
    for doubling in count():
        job = LogsJob(method="transformer", encoder=arguments.encoder, epochs=6 * 2**doubling)
        learner = TransformerLearner(samples, vocabulary, job, ignore_progress)
        fitted = learner.train_network(train, "Fine-tuning")
        train_r2, r2 = (compute_r2(learner, fitted, part) for part in (train, validation))
        print(f"{job.epochs:g} epochs: train R2 {train_r2:.3f}, validation R2 {r2:.3f}", flush=True)
        if r2 <= best_r2:
            break
        best_r2, best_fitted = r2, fitted
    print(f"transformer: test R2 {compute_r2(learner, best_fitted, test):.3f}")
    with tempfile.TemporaryDirectory() as directory:
        metrics = evaluate_default(
            events_by_attempt, rows[:train_end], rows[validation_end:], Path(directory)
        )
    print(f"default: test R2 {metrics['R2']:.3f}, baseline R2 {metrics['baseline R2']:.3f}")


if __name__ == "__main__":
    main()
