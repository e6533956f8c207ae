"""The default preset beside SetFit and Infinity: 1 to 256 clients, and a file of 20,000 answers."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import speed_peers
from benchmarks.clients import Speed, measure_grpc_speed, measure_http_speed
from benchmarks.end_to_end import measure_command
from benchmarks.speed_inputs import SUITES, build_distinct_answers
from benchmarks.suites import Row, build_suite
from smallclass.serving.launch import run_server
from smallclass.tables import Table, write_table

CLIENT_COUNTS = (1, 16, 256)
ANSWER_COUNT = 20_000


def print_row(server: str, suite_name: str, measure_speed: Callable[[int], Speed]) -> None:
    single, *concurrent = map(measure_speed, CLIENT_COUNTS)
    rates = " | ".join(f"{speed.responses_per_second:,.0f}" for speed in concurrent)
    print(f"| {suite_name} | {server} | {single.median_ms:.1f} | {rates} |", flush=True)


def measure_servers(
    answers: dict[str, list[Row]], arguments: argparse.Namespace, directory: Path
) -> None:
    print("| Suite | Server | 1 client, ms | 16 clients | 256 clients |\n|---|---|---|---|---|")
    with run_server(["smallclass", "serve", *(directory / name for name in answers)]) as server:
        for name, rows in answers.items():
            bodies = [{"model": name, "answers": [row]} for row in rows]
            print_row(
                "smallclass, HTTP",
                name,
                partial(measure_http_speed, f"{server.url}/classify", bodies),
            )
            print_row(
                "smallclass, gRPC", name, partial(measure_grpc_speed, server.grpc_address, bodies)
            )
    if arguments.setfit:
        for name, rows in answers.items():
            # Restarted, because adaptive batching delays a single client after 256 clients.
            with speed_peers.serve_setfit(arguments.setfit) as url:
                bodies = [{"texts": [row["text"]]} for row in rows]
                print_row("SetFit", name, partial(measure_http_speed, url, bodies))
    if arguments.infinity:
        with speed_peers.serve_infinity(arguments.infinity) as url:
            for name, rows in answers.items():
                bodies = [speed_peers.build_infinity_body([row["text"]]) for row in rows]
                print_row("Infinity", name, partial(measure_http_speed, url, bodies))


def measure_files(answers: dict[str, list[Row]], setfit: Path | None, directory: Path) -> None:
    print("\n| Answers | `classify`, s | Peak MB | SetFit's `predict`, s |\n|---|---|---|---|")
    for name, rows in answers.items():
        write_table(Table.from_records(rows), path := directory / f"{name}.csv")
        output_path = directory / f"{name}-marks.csv"
        seconds, megabytes = measure_command(
            "classify", directory / name, path, "--out", output_path
        )
        peer_cell = ""
        if setfit:
            texts = [row["text"] for row in rows]
            peer_cell = f"{speed_peers.time_setfit_predictions(setfit, [texts])[0]:.1f}"
        print(f"| {len(rows):,}, {name} | {seconds:.1f} | {megabytes:.0f} | {peer_cell} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    speed_peers.add_peer_arguments(parser)
    parser.add_argument("--only", choices=["serve", "bulk"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory, answers = Path(temporary_directory), {}
        for name in SUITES:
            data = build_suite(name)
            write_table(Table.from_records(data.train), path := directory / f"{name}-train.csv")
            measure_command("train", path, "--out", directory / name, "--augment", "none")
            answers[name] = build_distinct_answers(data, ANSWER_COUNT)
        if arguments.only != "bulk":
            measure_servers(answers, arguments, directory)
        if arguments.only != "serve":
            measure_files(answers, arguments.setfit, directory)


if __name__ == "__main__":
    main()
