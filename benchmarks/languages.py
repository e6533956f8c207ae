"""The transfer set-ups on real data: python -m benchmarks.languages german spanish czech"""

import argparse
import re
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.memoization import memoize_encoders
from benchmarks.suites import group_by_question, read_data_file
from smallclass.classification.tasks import TransferTask
from smallclass.tables import Table, write_table

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CODES = {"german": "de", "spanish": "es", "czech": "cs"}
TRAINING = {
    "de": {
        "translator": "seq2seq:google-t5/t5-small",
        "encoder": "google-bert/bert-base-german-cased",
    },
    "cs": {"translator": "column:translation", "encoder": MULTILINGUAL},
}
"""How each language's training answers are translated and read. Spanish has no translator."""


def build_setups(code: str) -> dict[str, dict]:
    test = {"translate": "test", "translator": "column:translation", "encoder": ENGLISH}
    setups = {"1 zero-shot": {}, "2 translate test": test}
    if code in TRAINING:
        training = TRAINING[code] | {"translate": "training"}
        setups |= {"3 translate training": training, "4 plus 35": training | {"mix": True}}
        setups["5 plus augmentation"] = training | {"mix": True, "augment": ["join", "typos"]}
    return setups | {
        "1 plus 35": {"mix": True},
        "2 plus 35": test | {"mix": True},
        "35 alone": {"target_only": True, "augment": "auto"},
        "100 alone": {"target_only": True, "augment": "auto", "shots": 100},
    }


def read_rows(code: str, source_rows: int) -> list[dict[str, str]]:
    if code != "cs":
        answers = [
            row | {"translation": row["text_en"]} for row in read_data_file("asap_multilingual")
        ]
        english = group_by_question([row for row in answers if row["language"] == "en"]).values()
        target_rows = [row for row in answers if row["language"] == code]
        return [row for rows in english for row in rows[:source_rows]] + target_rows
    czech = {row["sentence_id"]: row["text"] for row in read_data_file("cered_cs")}
    pairs = [row for row in read_data_file("cered_en") if row["split"] == "train"]
    pairs = [(row["text"], czech[row["sentence_id"]], row["label"]) for row in pairs[:1400]]
    # No sentence is on both sides.
    sides = [("en", *pair) for pair in pairs[: min(source_rows, 600)]]
    sides += [("cs", text, english, label) for english, text, label in pairs[600:]]
    return [dict(zip(("language", "text", "translation", "label"), s, strict=True)) for s in sides]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="+", choices=CODES)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--source-rows", type=int, default=600, help="For each question.")
    parser.add_argument("--only", default="", help="Run the set-ups whose names match this.")
    arguments = parser.parse_args()
    memoize_encoders()
    for code in map(CODES.get, arguments.languages):
        with tempfile.TemporaryDirectory() as directory:
            file = Path(directory, "answers.csv")
            write_table(Table.from_records(read_rows(code, arguments.source_rows)), file)
            defaults = {"file": file, "source_language": "en", "target_language": code}
            defaults |= {"held_back": 100, "augment": "none", "encoder": MULTILINGUAL}
            for name, setup in build_setups(code).items():
                if re.search(arguments.only, name):
                    jobs = (
                        TransferTask(**defaults | setup, seed=seed)
                        for seed in range(arguments.draws)
                    )
                    trials = [job.trial() for job in jobs]
                    figures = (
                        f"{metric} {mean(trial[metric] for trial in trials):.3f}"
                        for metric in trials[0]
                        if not metric.startswith("baseline")
                    )
                    print(f"{code} {name:22}", " | ".join(figures), flush=True)


if __name__ == "__main__":
    main()
