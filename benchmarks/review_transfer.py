"""Push and pull beside Argilla's bare SDK, with the same records. See docs/benchmarks.md."""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import psutil
from smallclass_argilla.connection import Connection, connect, sdk
from smallclass_argilla.datasets import Dataset, create_dataset, find_datasets
from smallclass_argilla.pulling import pull
from smallclass_argilla.pushing import push

import smallclass
from benchmarks import argilla_server
from smallclass.examples import MARKED_ANSWERS
from smallclass.tables import read_table


@contextmanager
def record_time(name: str, times: dict[str, tuple[float, float]]) -> Iterator[None]:
    """Wall seconds, and CPU seconds with the server's."""

    def get_cpu_seconds() -> float:
        process = psutil.Process()
        return sum(sum(item.cpu_times()[:2]) for item in [process, *process.children()])

    wall_start, cpu_start = time.perf_counter(), get_cpu_seconds()
    yield
    times[name] = time.perf_counter() - wall_start, get_cpu_seconds() - cpu_start
    print(f"{name:16} {times[name][0]:6.1f} s, CPU {times[name][1]:6.1f} s", flush=True)


def submit_responses(connection: Connection, dataset: Dataset, proportion: float) -> int:
    """Submit a response for `proportion` of the records, and return their count."""
    user_id = connection.request("GET", "/me")["id"]
    response = {"user_id": user_id, "status": "submitted", "values": {"label": {"value": "1"}}}
    ids = [record["id"] for records, _ in dataset.iterate_pages() for record in records]
    ids = ids[:: round(1 / proportion)]
    for start in range(0, len(ids), 500):
        items = [{"id": id_, "responses": [response]} for id_ in ids[start : start + 500]]
        connection.request("PUT", f"{dataset.path}/records/bulk", json={"items": items})
    return len(ids)


def compare_with_sdk(count: int, reviewed: float, directory: Path) -> None:
    labelled = [
        row for row in read_table(MARKED_ANSWERS).to_records() if row["question"] == "puddle"
    ]
    model = smallclass.train(labelled, directory / "model")
    texts = [f"{row['text']} ({n})" for n, row in zip(range(count), cycle(labelled), strict=False)]
    push(model, labelled, "warm-up", send_all=True)
    times: dict[str, tuple[float, float]] = {}
    with record_time("push", times):
        push(model, [{"text": text} for text in texts], "ours", send_all=True)
    with connect() as connection:
        (dataset,) = find_datasets(connection, "ours")
        # The SDK is handed finished records, while `push` also has to mark the answers.
        pushed_records = [record for records, _ in dataset.iterate_pages() for record in records]
        assert len(pushed_records) == count
        with record_time("SDK log", times):
            create_dataset(connection, "bare", {"label": ["0", "1", "2"]}, 1)
            connection.client.datasets("bare").records.log(
                [_build_sdk_record(item) for item in pushed_records]
            )
        responses = submit_responses(connection, dataset, reviewed)
        with record_time("SDK read", times):
            fetched = (
                connection.client.datasets("ours").records(batch_size=1000).to_list(flatten=True)
            )
        assert len(fetched) == count
    with record_time("pull", times):
        pulled = pull("ours", directory / "reviewed.csv")
    assert pulled.table.get_column("text") == texts[:: round(1 / reviewed)]
    assert pulled.counts["waiting"] == count - responses
    for index, unit in enumerate(["wall", "CPU"]):
        plugin_seconds, sdk_seconds = (
            sum(times[name][index] for name in names)
            for names in (["push", "pull"], ["SDK log", "SDK read"])
        )
        print(f"Up and back, {unit}: {plugin_seconds / sdk_seconds:.2f} times the SDK")


def _build_sdk_record(record: dict) -> sdk.Record:
    metadata = record["metadata"]
    mark = metadata["smallclass"]["suggestions"]["label"]
    suggestion = sdk.Suggestion("label", mark["label"], score=mark["confidence"])
    return sdk.Record(record["external_id"], record["fields"], metadata, suggestions=[suggestion])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--reviewed", type=float, default=1, help="the share that gets a response")
    arguments = parser.parse_args()
    with argilla_server.run_argilla_server() as server, tempfile.TemporaryDirectory() as directory:
        os.environ.update(server.environment)
        compare_with_sdk(arguments.count, arguments.reviewed, Path(directory))
