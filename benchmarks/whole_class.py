"""A simulated teacher marks a whole class through `smallclass grade --sheet`'s loop.

The teacher gives each requested answer the data set's mark for its first occurrence.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from benchmarks.suites import Row, group_by_question, read_data_file
from smallclass.grading.config import GradeOptions
from smallclass.grading.export.gradebook import build_gradebook
from smallclass.grading.loop.encodings import CACHE_NAME
from smallclass.grading.session import build_predictor, open_project
from smallclass.grading.sheet import run_sheet_round
from smallclass.tables import Table, read_table, write_table

CLASSES = {
    "civics": ("powergrading", "label", {"scale": "0,1"}),
    "mohler": ("mohler", "score", {"scale": "0:5:0.5", "tolerance": 0.5}),
    "beetle": ("beetle", "label2way", {"scale": "incorrect,correct"}),
}
RUNS = ["civics", "mohler", "mohler+grader", "beetle", "beetle+grader"]


@dataclass(frozen=True)
class Outcome:
    answer_count: int
    decision_count: int
    round_count: int
    automatic_count: int
    wrong_automatic_count: int
    wrong_count: int


def load_class(name: str) -> list[Row]:
    """Rows with the true mark in `truth`. Beetle has the questions that the recorded LLM graded."""
    file_name, column, _ = CLASSES[name]
    grades = {
        int(row["row"]): row for row in read_data_file("llm_grades") if row["data"] == file_name
    }
    rows = []
    for index, row in enumerate(read_data_file(file_name)):
        grade = grades.get(index, {})
        truth, label = row[column], grade.get("llm", "")
        if name == "mohler":
            truth = f"{round(2 * float(truth)) / 2:g}"
        elif label == "contradictory":
            label = "incorrect"
        cells = {
            key: row.get(key, "") for key in ("question", "question_text", "reference", "text")
        }
        rows.append(
            cells
            | {"truth": truth, "llm": label, "llm_confidence": grade.get("llm_confidence", "")}
        )
    questions = group_by_question(rows).values()
    return [
        row for group in questions if not grades or any(r["llm"] for r in group) for row in group
    ]


def simulate_teacher(rows: list[Row], directory: Path, cache: Path, **options: object) -> Outcome:
    answers, sheet = directory / "answers.csv", directory / "sheet.csv"
    write_table(
        Table.from_records({k: v for k, v in r.items() if k != "truth"} for r in rows), answers
    )
    grade_options = GradeOptions(file=answers, project=directory / "project", **options)
    project, _ = open_project(grade_options)
    (project.directory / CACHE_NAME).symlink_to(cache)
    predictor = build_predictor(project, grade_options)
    true_labels = {(row["question"], row["text"]): row["truth"] for row in reversed(rows)}
    decision_count = round_count = 0
    while run_sheet_round(project, sheet, predictor)[1].stage != "finished":
        requested = read_table(sheet).to_records()
        marked = (row | {"label": true_labels[row["question"], row["text"]]} for row in requested)
        write_table(Table.from_records(marked), sheet, overwrite=True)
        decision_count, round_count = decision_count + len(requested), round_count + 1
    gradebook = build_gradebook(project.load_state(), "answers").to_records()
    tolerance = grade_options.tolerance
    wrong_sources = [
        final["label_source"]
        for final, row in zip(gradebook, rows, strict=True)
        if final["label"] != row["truth"]
        if not tolerance or abs(float(final["label"]) - float(row["truth"])) > tolerance
    ]
    automatic_count = sum(final["label_source"] == "model" for final in gradebook)
    return Outcome(
        len(rows),
        decision_count,
        round_count,
        automatic_count,
        wrong_sources.count("model"),
        len(wrong_sources),
    )


def format_outcomes(name: str, outcomes: list[Outcome]) -> str:
    answer_count = outcomes[0].answer_count
    decisions = [outcome.decision_count / answer_count for outcome in outcomes]
    rounds = [outcome.round_count for outcome in outcomes]
    automatic_count = sum(outcome.automatic_count for outcome in outcomes)
    wrong_automatic_count = sum(outcome.wrong_automatic_count for outcome in outcomes)
    cells = [
        name,
        f"{answer_count:,}",
        f"{mean(decisions):.1%} ({min(decisions):.1%} to {max(decisions):.1%})",
        f"{min(rounds)} to {max(rounds)}",
        f"{automatic_count / len(outcomes) / answer_count:.1%}",
        f"{1 - wrong_automatic_count / automatic_count:.1%}" if automatic_count else "",
        f"{1 - mean(outcome.wrong_count for outcome in outcomes) / answer_count:.1%}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=RUNS, help=f"any of {', '.join(RUNS)}")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--cache", type=Path, help="a file that keeps the encodings between runs")
    arguments = parser.parse_args()
    print(
        "| Class | Answers | Decisions | Rounds | Automatic | Of those, right | All marks right |"
    )
    with tempfile.TemporaryDirectory() as root:
        cache = (arguments.cache or Path(root, CACHE_NAME)).resolve()
        for run in arguments.runs:
            name, _, has_grader = run.partition("+")
            options = CLASSES[name][2] | {"preset": arguments.preset}
            options |= {"grader": "column:llm"} if has_grader else {}
            outcomes = [
                simulate_teacher(
                    load_class(name), Path(root, run, str(seed)), cache, seed=seed, **options
                )
                for seed in range(arguments.draws)
            ]
            print(format_outcomes(run, outcomes), flush=True)


if __name__ == "__main__":
    main()
