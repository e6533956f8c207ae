"""Baseline methods. Each trains on one question's rows and returns a prediction function."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.suites import Row, Suite, group_by_question

MINILM = "sentence-transformers/all-MiniLM-L6-v2"

Predict = Callable[[list[str]], list[str]]


def train_tfidf(rows: list[Row]) -> Predict:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    pipeline = make_pipeline(
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
        LogisticRegression(C=10, class_weight="balanced", max_iter=1000),
    ).fit([row["text"] for row in rows], [row["label"] for row in rows])
    return lambda texts: pipeline.predict(texts).tolist()


def train_setfit(rows: list[Row]) -> Predict:
    """Untuned: 20 iterations, one epoch, batches of 16. It needs `pip install setfit`."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    labels = sorted({row["label"] for row in rows})
    model = SetFitModel.from_pretrained(MINILM)
    data = {"text": [r["text"] for r in rows], "label": [labels.index(r["label"]) for r in rows]}
    with tempfile.TemporaryDirectory() as output_directory:
        arguments = TrainingArguments(
            output_dir=output_directory,
            num_iterations=20,
            num_epochs=1,
            batch_size=16,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        Trainer(model=model, args=arguments, train_dataset=Dataset.from_dict(data)).train()
    return lambda texts: [labels[index] for index in model.predict(texts).tolist()]


def train_finetuned(rows: list[Row], **options: object) -> Predict:
    """The self-augmentation recipe: level 3, two epochs, on smallclass's own trainer."""
    from smallclass.classification.config import TrainJob
    from smallclass.classification.training.learners import build_plans, run_learner
    from smallclass.classification.training.train import read_job_dataset
    from smallclass.evaluation.splits import Split
    from smallclass.progress import ignore_progress

    recipe = {"augment": "self:3", "epochs": 2, "learning_rate": 5e-5}
    job = TrainJob(finetune=True, encoder=MINILM, **(options or recipe))

    def predict(texts: list[str]) -> list[str]:
        # The texts join the table under a placeholder label, in a split that never trains on them.
        training_rows = [{"text": row["text"], "label": row["label"]} for row in rows]
        test_rows = [{"text": text, "label": rows[0]["label"]} for text in texts]
        (question,) = read_job_dataset(job, training_rows + test_rows).questions
        indices = np.array(question.rows)
        split = Split(np.flatnonzero(indices < len(rows)), np.flatnonzero(indices >= len(rows)))
        plans = build_plans(
            job, [question], lambda _: ([split], split.train), fits_final_model=False
        )
        (split_predictions,) = run_learner(job, plans, ignore_progress, Path()).split_predictions[
            ""
        ]
        label_indices = dict(
            zip(indices[split.test] - len(rows), split_predictions.labels[:, 0], strict=True)
        )
        return [
            question.criteria["label"].names[label_indices.get(index, 0)]
            for index in range(len(texts))
        ]

    return predict


def predict_suite(peer: Callable[[list[Row]], Predict], data: Suite) -> list[str]:
    labels = {}
    test_rows_by_question = group_by_question(data.test)
    for question, rows in group_by_question(data.train).items():
        texts = [row["text"] for row in test_rows_by_question.get(question, [])]
        if texts and len({row["label"] for row in rows}) > 1:
            labels[question] = iter(peer(rows)(texts))
        else:
            labels[question] = iter([rows[0]["label"]] * len(texts))
    return [next(labels[row["question"]]) for row in data.test]
