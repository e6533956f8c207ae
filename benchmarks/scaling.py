"""Training time and memory for one question, from 12 to 50,000 answers."""

import random
import tempfile
from pathlib import Path

from benchmarks.end_to_end import measure_command
from benchmarks.suites import group_by_question, read_data_file
from smallclass.tables import Table, write_table


def main() -> None:
    rng, pool = random.Random(0), max(group_by_question(read_data_file("beetle")).values(), key=len)
    words = [word for row in pool for word in row["text"].split()]
    print("| Answers | Seconds | Peak MB |\n|---|---|---|")
    for row_count in (12, 500, 5000, 50_000):
        # Three more words make each answer distinct.
        rows = [
            {"text": " ".join([row["text"], *rng.choices(words, k=3)]), "label": row["label3"]}
            for row in rng.choices(pool, k=row_count)
        ]
        with tempfile.TemporaryDirectory() as directory:
            write_table(Table.from_records(rows), file := Path(directory, "answers.csv"))
            seconds, peak = measure_command("train", file, "--out", Path(directory, "model"))
        print(f"| {row_count:,} | {seconds:.1f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
