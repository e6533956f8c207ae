"""Score prediction from quiz logs: accuracy, coverage and training time.

python -m benchmarks.quiz_logs pisa 250 2000
python -m benchmarks.quiz_logs simulated 200 --draws 3
python -m benchmarks.quiz_logs coursework 300
"""

import argparse
import csv
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics import r2_score

from benchmarks.coursework_logs import MAX_SCORES, SCENARIOS, simulate_coursework
from benchmarks.suites import DATA
from smallclass import logs
from smallclass.examples.simulate import simulate
from smallclass.tables import Table, write_table

TEST_SIZES = {"pisa": 4000, "pisa-development": 4000, "simulated": 600, "coursework": 500}


def load_suite(name, train_size):
    """Return each attempt's events, and the scores. `pisa-development` omits PISA's test rows."""
    if name == "simulated":
        events, scores = simulate(train_size + TEST_SIZES[name], problems=60, seed=1)
    else:
        events, scores = (
            list(csv.DictReader((DATA / f"log_pisa_climate{suffix}.csv").read_text().splitlines()))
            for suffix in ("", "_scores")
        )
    events_by_attempt = defaultdict(list)
    for event in events:
        events_by_attempt[event["attempt"]].append(event)
    if name == "pisa-development":
        scores = scores[: -TEST_SIZES["pisa"]]
    return events_by_attempt, scores


def generate_splits(suite, train_size, draw_count):
    """Yield a name, and for each draw the events, the training rows and the test rows."""
    test_size = TEST_SIZES[suite]
    if suite != "coursework":
        events, scores = load_suite(suite, train_size * draw_count)
        pool, test = scores[:-test_size], scores[-test_size:]
        yield (
            suite,
            [(events, pool[i * train_size :][:train_size], test) for i in range(draw_count)],
        )
        return
    for scenario in SCENARIOS:
        draws = []
        for seed in range(1, draw_count + 1):
            student_count = (train_size + test_size) // len(MAX_SCORES)
            events, scores = simulate_coursework(scenario, student_count, seed)
            if scenario == "student":
                # Only here do the training students recur among the test rows.
                np.random.default_rng(seed).shuffle(scores)
            else:
                scores.sort(key=lambda row: row["student"])
            draws.append((events, scores[:train_size], scores[train_size:]))
        yield scenario, draws


def get_scores(rows):
    return np.array([float(row["score"]) for row in rows])


def evaluate_baseline(events_by_attempt, train, test):
    """Return the test R² of extra trees on raw action counts, for the better of two settings."""
    counts = [
        Counter(event["action"] for event in events_by_attempt[row["attempt"]])
        for row in train + test
    ]
    features = DictVectorizer(sparse=False).fit(counts[: len(train)]).transform(counts)
    return max(
        ExtraTreesRegressor(300, random_state=1, **settings)
        .fit(features[: len(train)], get_scores(train))
        .score(features[len(train) :], get_scores(test))
        for settings in ({}, {"min_samples_leaf": 4, "max_features": 0.3})
    )


def evaluate_default(events_by_attempt, train, test, directory):
    def select_events(rows, proportion=1):
        sequences = (events_by_attempt[row["attempt"]] for row in rows)
        return [e for events in sequences for e in events[: max(1, int(proportion * len(events)))]]

    for name, rows in (("events", select_events(train)), ("scores", train)):
        write_table(Table.from_records(rows), directory / f"{name}.csv")
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    model = logs.train(directory / "events.csv", directory / "scores.csv", directory / "model")
    metrics = {
        "seconds": time.perf_counter() - wall_start,
        "CPU seconds": time.process_time() - cpu_start,
        "baseline R2": evaluate_baseline(events_by_attempt, train, test),
        "reported R2": model.report.whole.metrics["r2"].value,
    }
    scores = get_scores(test)
    # Without a closing action, only the caller knows that an attempt is in progress.
    is_half_finished = None if model.content.completion.closing_actions else False
    for prefix, proportion, finished in (("", 1, None), ("half seen: ", 0.5, is_half_finished)):
        predictions = model.predict(select_events(test, proportion), finished=finished)
        predicted, low, high = np.array(
            [(row.score_predicted, row.score_low, row.score_high) for row in predictions]
        ).T
        metrics[f"{prefix}R2"] = r2_score(scores, predicted)
        metrics[f"{prefix}coverage"] = np.mean((low <= scores) & (scores <= high))
    return metrics


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=TEST_SIZES)
    parser.add_argument("sizes", type=int, nargs="+", help="attempts to train on")
    parser.add_argument("--draws", type=int, default=1, help="successive training sets")
    arguments = parser.parse_args()
    for size in arguments.sizes:
        for name, draws in generate_splits(arguments.suite, size, arguments.draws):
            results = []
            for draw in draws:
                with tempfile.TemporaryDirectory() as directory:
                    results.append(evaluate_default(*draw, Path(directory)))
            means = (f"{key} {np.mean([row[key] for row in results]):.3f}" for key in results[0])
            print(f"{name}, {size} attempts:", ", ".join(means), flush=True)


if __name__ == "__main__":
    main()
