"""Time each feature through each interface, on a small and a large input. See docs/speed.md."""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import grpc
import httpx

import smallclass
from benchmarks.end_to_end import measure_command
from benchmarks.speed_inputs import build_distinct_answers
from benchmarks.suites import Row, build_suite, group_by_question, read_data_file
from smallclass import logs
from smallclass.examples.simulate import simulate
from smallclass.serving.launch import run_server
from smallclass.tables import Table, read_table, write_table
from smallclass.v1 import (
    augment_pb2,
    augment_pb2_grpc,
    classify_pb2,
    classify_pb2_grpc,
    logs_pb2,
    logs_pb2_grpc,
    rank_pb2,
    rank_pb2_grpc,
)

RPCS = {
    "classify": (classify_pb2_grpc.ClassifierStub, classify_pb2, "Classify"),
    "list_models": (classify_pb2_grpc.ClassifierStub, classify_pb2, "ListModels"),
    "augment": (augment_pb2_grpc.AugmenterStub, augment_pb2, "Augment"),
    "rank": (rank_pb2_grpc.RankerStub, rank_pb2, "Rank"),
    "predict_score": (logs_pb2_grpc.ScorePredictorStub, logs_pb2, "PredictScore"),
}
SCALES = (1, 10)

type Call = Callable[[], object]


@dataclass(frozen=True)
class Case:
    name: str
    rows: list[dict]
    call: Call
    command: list[object]
    """Reads `rows` from in.csv."""
    endpoint: str
    body: dict


def build_cases(directory: Path, scale: int) -> Iterator[Case]:
    path, output = directory / "in.csv", ["--out", directory / "out.csv"]
    for preset, count in (("fast", 10 * scale**2), ("instant", 10 * scale**2)):
        rows = build_distinct_answers(build_suite("beetle-50"), count)
        call = partial(smallclass.load(directory / preset).classify, rows)
        command = ["classify", directory / preset, path, *output]
        body = {"model": preset, "answers": rows}
        yield Case(f"Mark {count:,} answers, `{preset}`", rows, call, command, "classify", body)

    examples = next(iter(group_by_question(read_data_file("asap_sas")).values()))[: 50 * scale]
    rows = [{"text": row["text"], "label": row["label"]} for row in examples]
    call = partial(smallclass.augment, rows, with_=["typos", "join"])
    command = ["augment", path, "--with", "typos", "--with", "join", *output]
    answers = [{"text": row["text"], "labels": {"label": row["label"]}} for row in rows]
    body = {"answers": answers, "methods": ["typos", "join"]}
    yield Case(f"Augment {len(rows)} answers", rows, call, command, "augment", body)

    words = ["big", "large"]
    texts = [row["sentence"] for row in read_data_file("near_synonyms") if row["word"] in words][
        : 80 * scale
    ]
    rows = [{"sentence": text} for text in texts]
    call, command = partial(smallclass.rank, *words, texts), ["rank", *words, "--sentences", path]
    body = {"words": words, "sentences": texts}
    yield Case(f"Rank from {len(rows)} sentences", rows, call, command, "rank", body)

    events = simulate(30 * scale, seed=1)[0]
    rows = [{key: str(value) for key, value in event.items()} for event in events]
    call = partial(logs.load(directory / "scores").predict, rows)
    command = ["logs", "predict", directory / "scores", path, *output]
    name = f"Predict {30 * scale} scores from {len(rows):,} events"
    yield Case(name, rows, call, command, "predict_score", {"events": rows})


def time_call(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def time_warm_call(call: Call) -> float:
    """The median of three calls after a warm-up, or a single call if it takes over a second."""
    call()
    seconds = time_call(call)
    return seconds if seconds > 1 else median([seconds, time_call(call), time_call(call)])


def time_command(*arguments: object) -> float:
    return measure_command(*arguments)[0]


def time_endpoint(
    endpoint: str, body: dict, client: httpx.Client, channel: grpc.Channel
) -> list[float]:
    stub_class, messages, method_name = RPCS[endpoint]
    method = getattr(stub_class(channel), method_name)
    request_class = getattr(messages, f"{method_name}Request")
    return [
        time_warm_call(lambda: client.post(f"/{endpoint}", json=body).raise_for_status().json()),
        time_warm_call(lambda: method(request_class(**body))),
    ]


def print_row(name: str, *seconds: float | None) -> None:
    """`seconds` are for Python, the command, HTTP and gRPC."""
    cells = ["" if value is None else f"{1000 * value:,.0f}" for value in seconds]
    print(f"| {' | '.join([name, *cells, *[''] * (4 - len(cells))])} |", flush=True)


def time_served_features(directory: Path) -> None:
    models = [directory / name for name in ("fast", "instant", "scores")]
    with (
        run_server(["smallclass", "serve", *models]) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=300) as client,
        grpc.insecure_channel(server.grpc_address) as channel,
    ):
        for cases in zip(*(build_cases(directory, scale) for scale in SCALES), strict=True):
            for case in cases:
                write_table(Table.from_records(case.rows), directory / "in.csv")
                durations = time_warm_call(case.call), time_command(*case.command)
                print_row(
                    case.name, *durations, *time_endpoint(case.endpoint, case.body, client, channel)
                )


def time_model_management(directory: Path, question_count: int) -> None:
    """Training, rollback and listing, for an `instant` model of `question_count` questions."""
    rows = [
        {"question": f"q{index}", "text": row["text"], "label": row["label"]}
        for index in range(question_count)
        for row in build_suite("beetle-50").train[50 * (index % 10) :][:30]
    ]
    model, path = directory / f"questions-{question_count}", directory / "train.csv"
    write_table(Table.from_records(rows), path)
    size = f"{question_count} questions"
    print_row(
        f"Train {size} of 30 answers, `instant`",
        time_call(partial(smallclass.train, rows, model, preset="instant")),
        time_command("train", path, "--out", model, "--preset", "instant", "--seed", 1),
    )
    version = smallclass.load(model).version
    command_seconds = time_command("rollback", model)
    python_seconds = time_call(partial(smallclass.rollback, model, version))
    print_row(f"Roll back {size}", python_seconds, command_seconds)
    with (
        run_server(["smallclass", "serve", model]) as server,
        httpx.Client(base_url=server.url, trust_env=False) as client,
        grpc.insecure_channel(server.grpc_address) as channel,
    ):
        print_row(f"List {size}", None, None, *time_endpoint("list_models", {}, client, channel))


def time_grading(directory: Path, rows: list[Row]) -> None:
    """The first two rounds of `grade --sheet`, then `gradebook`."""
    directory.mkdir()
    path, sheet, project = (directory / name for name in ("class.csv", "sheet.csv", "project"))
    write_table(Table.from_records([{k: r[k] for k in ("question", "text")} for r in rows]), path)
    command = ["grade", path, "--project", project, "--sheet", sheet, "--scale", "0,1"]
    size = f"{len(rows):,} answers"
    print_row(f"`grade --sheet`, {size}, first round", None, time_command(*command))
    labels = {(row["question"], row["text"].strip()): row["label"] for row in rows}
    records = [
        record | {"label": labels.get((record["question"], record["text"].strip()), "0")}
        for record in read_table(sheet).to_records()
    ]
    write_table(Table.from_records(records), sheet, overwrite=True)
    print_row(f"`grade --sheet`, {size}, second round", None, time_command(*command))
    seconds = time_command("gradebook", project, "--out", directory / "marks.csv")
    print_row(f"`gradebook`, {size}", None, seconds)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        for preset in ("fast", "instant"):
            smallclass.train(build_suite("beetle-50").train, directory / preset, preset=preset)
        logs.train(*simulate(100), directory / "scores")
        print("| Milliseconds | Python | Command, cold | HTTP | gRPC |\n|---|---|---|---|---|")
        print_row("`--help`", None, time_warm_call(partial(measure_command, "--help")))
        time_served_features(directory)
        for question_count in (2, 50):
            time_model_management(directory, question_count)
        civics = read_data_file("powergrading")
        time_grading(directory / "small", next(iter(group_by_question(civics).values()))[:100])
        time_grading(directory / "large", civics)


if __name__ == "__main__":
    main()
