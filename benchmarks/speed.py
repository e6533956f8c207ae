"""Accuracy against throughput for each preset, beside SetFit and Infinity. See docs/speed.md."""

import argparse
import base64
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import smallclass
from benchmarks import peers, speed_peers
from benchmarks.clients import measure_grpc_speed, measure_http_speed
from benchmarks.speed_inputs import SUITES, build_distinct_answers, sort_by_question
from benchmarks.speed_report import Measurement, format_table, render_plot
from benchmarks.suites import Row, Suite, build_suite
from smallclass.serving.launch import run_server

PRESETS = ("instant", "fast", "best")
CLIENT_COUNT = 16
_MAX_ANSWER_COUNT = 40_000
_SETFIT_RATES = dict(zip(SUITES, (300, 100), strict=True))
"""Approximate answers per second on two cores. They only size SetFit's input."""
_INFINITY_REQUEST_SIZE = 1000


def select_first_question(data: Suite) -> Suite:
    question = data.train[0]["question"]
    train, test = (
        [r for r in rows if r["question"] == question] for rows in (data.train, data.test)
    )
    return replace(data, train=train, test=test)


def measure_bulk_rate(
    predict: Callable[[list[Row]], object], answers: list[Row], seconds: float
) -> float:
    """Answers per second in the first call that lasts half of `seconds`. No answer is reused."""
    start_index, count = 0, 16
    while True:
        batch = sort_by_question(answers[start_index : start_index + count])
        start = time.perf_counter()
        predict(batch)
        elapsed = time.perf_counter() - start
        is_warm, start_index = start_index > 0, start_index + len(batch)
        if is_warm and (elapsed >= seconds / 2 or len(answers) - start_index <= len(batch)):
            return len(batch) / elapsed
        count = min(max(16, int(count * seconds / elapsed)), 20 * count)


def measure_presets(
    suites: list[Suite], presets: list[str], seconds: float, directory: Path
) -> list[Measurement]:
    """`best` takes too long to train on a whole suite, so it is timed on one question."""
    measurements, bodies = {}, {}
    for data in suites:
        for preset in presets:
            subset = select_first_question(data) if preset == "best" else data
            name = f"{preset}-{data.name}"
            model = smallclass.train(subset.train, directory / name, preset=preset)
            measurements[name] = row = Measurement(data.name, preset)
            if subset is data:
                row.score = data.score([result.label for result in model.classify(data.answers)])
            answers = build_distinct_answers(subset, _MAX_ANSWER_COUNT)
            row.bulk_rate = measure_bulk_rate(model.classify, answers, seconds)
            bodies[name] = [{"model": name, "answers": [answer]} for answer in answers]
    with run_server(["smallclass", "serve", directory]) as server:
        for name, row in measurements.items():
            measure_http(row, f"{server.url}/classify", bodies[name], seconds)
            # From the other end of the list, so that no answer is sent twice.
            speed = measure_grpc_speed(
                server.grpc_address, bodies[name][::-1], CLIENT_COUNT, seconds
            )
            row.grpc_rate = speed.responses_per_second
    return list(measurements.values())


def measure_http(row: Measurement, url: str, bodies: list[dict], seconds: float) -> None:
    measure_http_speed(url, bodies[:100], 1, 0.01)  # The first request triggers lazy loading.
    row.latency_ms = measure_http_speed(url, bodies[100:2000], 1, seconds / 4).median_ms
    row.http_rate = measure_http_speed(
        url, bodies[2000:], CLIENT_COUNT, seconds
    ).responses_per_second


def measure_setfit(suites: list[Suite], environment: Path, seconds: float) -> list[Measurement]:
    rows = [Measurement(data.name, "SetFit") for data in suites]
    texts = [[a["text"] for a in build_distinct_answers(data, 10_000)] for data in suites]
    samples = [
        suite_texts[: int(_SETFIT_RATES[data.name] * seconds)]
        for data, suite_texts in zip(suites, texts, strict=True)
    ]
    durations = speed_peers.time_setfit_predictions(environment, samples)
    for row, suite_texts, sample, duration in zip(rows, texts, samples, durations, strict=True):
        row.bulk_rate = len(sample) / duration
        # Restarted, because adaptive batching learns its delays from earlier traffic.
        with speed_peers.serve_setfit(environment) as url:
            measure_http(row, url, [{"texts": [text]} for text in suite_texts], seconds)
    return rows


def measure_infinity(suites: list[Suite], environment: Path, seconds: float) -> list[Measurement]:
    """Infinity only embeds. Its score is logistic regression's, whose time is not counted."""
    rows = []
    with speed_peers.serve_infinity(environment) as url:
        for data in suites:
            rows.append(row := Measurement(data.name, "Infinity"))
            answers = build_distinct_answers(data, 10_000)
            bodies = [speed_peers.build_infinity_body([answer["text"]]) for answer in answers]
            measure_http(row, url, bodies, seconds)
            texts = list(dict.fromkeys(r["text"] for r in [*data.train, *data.test]))
            start = time.perf_counter()
            embeddings = fetch_embeddings(url, texts)
            row.bulk_rate = len(texts) / (time.perf_counter() - start)
            row.score = score_embeddings(data, embeddings)
    return rows


def fetch_embeddings(url: str, texts: list[str]) -> dict[str, np.ndarray]:
    vectors = []
    for start in range(0, len(texts), _INFINITY_REQUEST_SIZE):
        body = speed_peers.build_infinity_body(texts[start : start + _INFINITY_REQUEST_SIZE])
        response = httpx.post(url, json=body, timeout=600, trust_env=False).raise_for_status()
        encoded = (item["embedding"] for item in response.json()["data"])
        vectors += [np.frombuffer(base64.b64decode(text), np.float32) for text in encoded]
    return dict(zip(texts, vectors, strict=True))


def score_embeddings(data: Suite, embeddings: dict[str, np.ndarray]) -> float:
    def fit_classifier(rows: list[Row]) -> peers.Predict:
        pipeline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        pipeline.fit([embeddings[row["text"]] for row in rows], [row["label"] for row in rows])
        return lambda texts: pipeline.predict([embeddings[text] for text in texts]).tolist()

    return data.score(peers.predict_suite(fit_classifier, data))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    speed_peers.add_peer_arguments(parser)
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=PRESETS)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--seconds", type=float, default=4, help="Per measurement.")
    parser.add_argument(
        "--score",
        nargs=1 + len(SUITES),
        action="append",
        default=[],
        metavar=("METHOD", *SUITES),
        help="From `benchmarks.accuracy`, for `best` and `SetFit`, which train too slowly.",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("speed"), help="Writes OUT.md and OUT.svg."
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    suites = [build_suite(name) for name in arguments.suites]
    with tempfile.TemporaryDirectory() as directory:
        rows = measure_presets(suites, arguments.presets, arguments.seconds, Path(directory))
    if arguments.setfit:
        rows += measure_setfit(suites, arguments.setfit, arguments.seconds)
    if arguments.infinity:
        rows += measure_infinity(suites, arguments.infinity, arguments.seconds)
    for method, *scores in arguments.score:
        for row in rows:
            if row.method.lower() == method.lower() and row.score is None:
                row.score, row.is_score_supplied = float(scores[SUITES.index(row.suite)]), True
    metrics = {data.name: data.metric for data in suites}
    print(table := format_table(rows, metrics))
    arguments.out.with_suffix(".md").write_text(table + "\n", encoding="utf-8")
    arguments.out.with_suffix(".svg").write_text(render_plot(rows, metrics), encoding="utf-8")


if __name__ == "__main__":
    main()
