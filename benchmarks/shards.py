"""What shards cost, and whether they give the model of one machine: python -m benchmarks.shards"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.suites import group_by_question, read_data_file
from smallclass.store import Manifest
from smallclass.tables import Table, write_table


def measure_cpu_seconds(directory: Path, *options: str) -> float:
    before = os.times()
    command = [sys.executable, "-m", "smallclass", "run", "job.yaml", *options]
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=40)
    parser.add_argument("--shards", type=int, default=4)
    arguments = parser.parse_args()
    questions = list(group_by_question(read_data_file("beetle")).values())[: arguments.questions]
    rows = [row for answers in questions for row in answers[:50]]
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        write_table(Table.from_records(rows), directory / "answers.csv")
        (directory / "job.yaml").write_text("file: answers.csv\nlabel: label3\nout: merged\n")
        unsharded = measure_cpu_seconds(directory, "--set=out=whole")
        shards = [
            measure_cpu_seconds(directory, f"--shard={i}/{arguments.shards}")
            for i in range(arguments.shards)
        ]
        merge = measure_cpu_seconds(directory, "--merge")
        versions = {Manifest.read(directory / name).version for name in ("whole", "merged")}
    print(f"{len(questions)} questions, {len(rows):,} answers. CPU seconds:")
    print(f"one machine {unsharded:.1f}, merge {merge:.1f}, shards", *(f"{s:.1f}" for s in shards))
    print("The models are", "the same." if len(versions) == 1 else "DIFFERENT.")


if __name__ == "__main__":
    main()
