"""The gain from each augmentation step on the suites' test rows, as paired means over draws.

python -m benchmarks.augmentation asap-50 beetle-25 --draws 3 --augment auto
python -m benchmarks.augmentation beetle-25 cered-300 asap-50 --replay --augment llm:varied
python -m benchmarks.augmentation cered-300 --augment pipeline --generator openai:MODEL
"""

import argparse
import json
import random
import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.memoization import memoize_encoders
from benchmarks.suites import Row, Suite, build_suite, group_by_question, read_data_file
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.augmentation.generator import Generator, Reply
from smallclass.classification.config import TrainJob
from smallclass.classification.training.fold_augmentation import AugmentationRun, FoldAugmenter
from smallclass.classification.training.learners import build_job_augmenters, build_plans
from smallclass.classification.training.train import read_job_dataset
from smallclass.classification.training.weight_priors import PriorBuilder
from smallclass.encoding import single_threaded
from smallclass.evaluation.intervals import estimate_mean

REQUESTED_RANGE = re.compile(r'"answer_(\d+)" to "answer_(\d+)" earn the mark label = (.*)')


class ReplayGenerator(Generator):
    """Answers one question's `llm:varied` prompts with recorded rows, each used once."""

    rows: list[Row]

    def complete(self, prompts):
        texts = defaultdict(list)
        for row in reversed(self.rows):
            texts[row["label"]].append(row["text"])
        for index, prompt in enumerate(prompts):
            fields = {
                f"answer_{number}": texts[label].pop()
                for first, last, label in REQUESTED_RANGE.findall(prompt.instructions)
                for number in range(int(first), int(last) + 1)
                if texts[label]
            }
            yield index, Reply(json.dumps(fields))


def read_recorded_rows(draw: Suite, shuffle_labels: bool) -> dict[str, list[Row]]:
    """The generator that wrote them saw the training rows of draw 0, so no other draw is valid."""
    rows = [row for row in read_data_file("llm_generated") if row["data"] == draw.data_file]
    questions = group_by_question(rows) if draw.train[0]["question"] else {"": rows}
    for name, question_rows in questions.items() if shuffle_labels else ():
        labels = [row["label"] for row in question_rows]
        random.Random(0).shuffle(labels)
        questions[name] = [r | {"label": c} for r, c in zip(question_rows, labels, strict=True)]
    return questions


def score_steps(
    job: TrainJob, draw: Suite, arguments: argparse.Namespace, counts: Counter
) -> dict[str, float]:
    """Fit the final heads as `train` does, without the cross-validation."""
    if is_replay := arguments.replay:
        recorded = read_recorded_rows(draw, arguments.shuffle_labels)
        train, test = (
            [r for r in rows if r["question"] in recorded] for rows in (draw.train, draw.test)
        )
        draw = replace(draw, train=train, test=test)
    questions = read_job_dataset(job, draw.train).questions
    plans = build_plans(
        job, questions, lambda question: ([], question.train_indices), fits_final_model=True
    )
    priors = PriorBuilder(questions, {q.name: q.train_indices for q in questions})
    client = GeneratorClient() if is_replay else GeneratorClient.from_options(job)
    run = AugmentationRun(job, build_job_augmenters(job), client)
    test_rows, predictions = group_by_question(draw.test), defaultdict(list)
    for plan in plans:
        if is_replay:
            client.generator = ReplayGenerator(rows=recorded[plan.question.name])
        question_priors = priors.build_priors(plan.question) if len(questions) > 1 else {}
        augmenter = FoldAugmenter(run, plan, question_priors, job.label_kind, job)
        fitter, texts = (
            augmenter.build_fitter(0),
            [row["text"] for row in test_rows[plan.question.name]],
        )
        for step in augmenter.run_steps(0, fitter):
            predictions[step.name] += [
                row["label"] for row in fitter.fit(step.rows).predict_labels(texts)
            ]
            counts[f"new rows in {step.name}"] += len(step.rows) - len(fitter.labelled)
            counts.update([f"chose {step.choice}"] * bool(step.choice))
    counts["calls"] += client.calls
    return {name: draw.score(labels) for name, labels in predictions.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--augment", action="append", help="Repeat to compare several.")
    parser.add_argument("--generator", default="local")
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--replay", action="store_true", help="Use llm_generated.csv, on draw 0.")
    parser.add_argument("--shuffle-labels", action="store_true", help="Of the replayed rows.")
    arguments = parser.parse_args()
    memoize_encoders()
    for name in arguments.suites:
        draws = [
            build_suite(name, index) for index in range(1 if arguments.replay else arguments.draws)
        ]
        for spec in arguments.augment or ["auto"]:
            job = TrainJob(augment=spec, generator=arguments.generator, preset=arguments.preset)
            counts = Counter()
            with single_threaded:
                results = [score_steps(job, draw, arguments, counts) for draw in draws]
            print(f"{name}, {spec}, {len(draws)} draws: {dict(+counts)}")
            for step in results[0]:
                scores = np.array([[result[step], result["none"]] for result in results])
                gain = estimate_mean(scores[:, 0] - scores[:, 1], "")
                margin = "" if gain.high is None else f" ± {gain.high - gain.value:.3f}"
                print(f"  {step:24} {scores[:, 0].mean():.3f} {gain:+.3f}{margin}", flush=True)


if __name__ == "__main__":
    main()
