"""The local model, the distilled model, the cascade and the grader alone, through the command line.

The grader is a strong LLM's recorded output (llm_grades.csv), which exists for draw 0 only.

    python -m benchmarks.cascade [SUITE ...] [--preset PRESET]
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.suites import Row, Suite, build_suite, read_data_file

GRADER = ["--grader", "column:llm"]


def add_grades(data: Suite, rows: list[Row], indices: list[int]) -> list[Row]:
    grades = {int(g["row"]): g for g in read_data_file("llm_grades") if g["data"] == data.data_file}
    return [
        row
        | {column: grades.get(index, {}).get(column, "") for column in ("llm", "llm_confidence")}
        for row, index in zip(rows, indices, strict=True)
    ]


def list_unlabelled_rows(data: Suite) -> list[Row]:
    """The graded answers that are neither training nor test rows, without their labels."""
    used, questions = {*data.train_indices, *data.test_indices}, {r["question"] for r in data.train}
    source = read_data_file(data.data_file)
    indices = [i for i, row in enumerate(source) if i not in used and row["question"] in questions]
    rows = [{key: source[i].get(key, "") for key in data.train[0]} | {"label": ""} for i in indices]
    return [row for row in add_grades(data, rows, indices) if row["llm"]]


def write_csv(path: Path, rows: list[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def run_command(directory: Path, *arguments: str) -> None:
    command = [sys.executable, "-m", "smallclass", *arguments]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    if process.returncode:
        raise SystemExit(process.stderr)


def print_row(
    name: str, data: Suite, labels: list[str], released: list[bool], calls: float
) -> None:
    agrees = [a for a, r in zip(data.check_agreement(labels), released, strict=True) if r]
    print(
        f"| {data.name} | {name} | {data.score(labels):.3f} | {mean(released):.0%} | "
        f"{f'{mean(agrees):.3f}' if agrees else '-'} | {calls:.2f} |"
    )


def measure_model(name: str, data: Suite, directory: Path, model: str, *options: str) -> None:
    run_command(directory, "classify", model, "test.csv", "--out", "marked.csv", *options)
    with (directory / "marked.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    released = [row["needs_review"] == "false" for row in rows]
    calls = mean(row.get("marked_by") == "grader" for row in rows)
    print_row(name, data, [row["label_predicted"] for row in rows], released, calls)


def measure_suite(data: Suite, preset: str, directory: Path) -> None:
    train = add_grades(data, data.train, data.train_indices)
    test = add_grades(data, data.test, data.test_indices)
    write_csv(directory / "train.csv", train)
    write_csv(directory / "test.csv", [row | {"label": ""} for row in test])
    options = [*GRADER, "--preset", preset, *(f"--{k}={v}" for k, v in data.options.items())]
    run_command(directory, "train", "train.csv", "--out", "stacked", *options)
    measure_model("Local model", data, directory, "stacked")
    measure_model("Cascade", data, directory, "stacked", *GRADER)
    if unlabelled := list_unlabelled_rows(data):
        write_csv(directory / "all.csv", train + unlabelled)
        run_command(directory, "train", "all.csv", "--out", "distilled", *options)
        measure_model("Distilled model", data, directory, "distilled")
        measure_model("Distilled cascade", data, directory, "distilled", *GRADER)
    print_row("LLM alone", data, [row["llm"] for row in test], [True] * len(test), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["asap-100", "beetle-50", "class"])
    parser.add_argument("--preset", default="fast")
    arguments = parser.parse_args()
    print("| Suite | Marked by | Score | Released | Their agreement | Calls per answer |")
    print("|---|---|---|---|---|---|")
    for name in arguments.suites:
        with tempfile.TemporaryDirectory() as directory:
            measure_suite(build_suite(name), arguments.preset, Path(directory))


if __name__ == "__main__":
    main()
