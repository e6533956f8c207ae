"""The promise, the share released and a weak class: python -m benchmarks.trust [SUITE ...]

`weak-N` trains on N civics answers a question, 95% of them right, and tests on 80% wrong ones.
"""

import argparse
import random
import tempfile
from pathlib import Path
from statistics import mean

import numpy as np

import smallclass
from benchmarks.memoization import memoize_encoders
from benchmarks.suites import MAIN_SUITES, Suite, build_suite, group_by_question
from smallclass.classification.modeling.population import hold_shifted_population
from smallclass.classification.schema import Answer
from smallclass.evaluation.calibration import compute_calibration_error

MIN_AGREEMENT = 0.88


def build_weak_class(name: str, draw: int) -> Suite:
    size, civics = int(name.removeprefix("weak-")), build_suite("civics")
    train, test = [], []
    for rows in group_by_question(civics.train + civics.test).values():
        shuffled = random.Random(draw).sample(rows, len(rows))
        right, wrong = ([row for row in shuffled if row["label"] == label] for label in "10")
        wrong_count = size // 20
        train += right[: size - wrong_count] + wrong[:wrong_count]
        test += wrong[wrong_count:] + right[size : size + len(wrong[wrong_count:]) // 4]
    return Suite(name, civics.metric, train, test)


def measure_draw(name: str, preset: str, draw: int) -> dict[str, np.ndarray]:
    data = build_weak_class(name, draw) if name.startswith("weak") else build_suite(name, draw)
    answers = [Answer(**answer) for answer in data.answers]
    with tempfile.TemporaryDirectory() as directory:
        out = Path(directory, "model")
        model = smallclass.train(data.train, out, preset=preset, seed=draw, **data.options)
        results = model.classify(answers)
        released_alone = [not result.needs_review for result in results]
        hold_shifted_population(model.artifact, model.get_saved_question, answers, results)
    return {
        "agrees": np.array(data.check_agreement([result.label for result in results])),
        "confidence": np.array([result.confidence for result in results]),
        "alone": np.array(released_alone),
        "file": np.array([not result.needs_review for result in results]),
    }


def format_release(draws: list[dict[str, np.ndarray]], mode: str) -> str:
    agrees = [draw["agrees"][draw[mode]] for draw in draws]
    kept_count = sum(not len(flags) or flags.mean() >= MIN_AGREEMENT for flags in agrees)
    pooled = np.concatenate(agrees)
    agreement = f"{pooled.mean():.3f}" if len(pooled) else ""
    proportion = mean(draw[mode].mean() for draw in draws)
    return f"{proportion:.1%} | {agreement} | {kept_count} of {len(draws)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default_suites = [*MAIN_SUITES, "civics", "bank", "class", "weak-100", "weak-60"]
    parser.add_argument("suites", nargs="*", default=default_suites)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--draws", type=int, default=10)
    arguments = parser.parse_args()
    memoize_encoders()
    print(
        f"| Suite | Released | Their agreement | Draws at {MIN_AGREEMENT} or more "
        f"| In a file: released | Agreement | Draws | Calibration error |\n|{'---|' * 8}"
    )
    for name in arguments.suites:
        draws = [measure_draw(name, arguments.preset, draw) for draw in range(arguments.draws)]
        error = mean(compute_calibration_error(d["confidence"], d["agrees"]) for d in draws)
        cells = [name, format_release(draws, "alone"), format_release(draws, "file")]
        print(f"| {' | '.join(cells)} | {error:.3f} |", flush=True)


if __name__ == "__main__":
    main()
