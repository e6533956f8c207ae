"""The training set size at which fine-tuning beats the default. It uses no suite's test rows."""

import tempfile
from functools import partial
from pathlib import Path

import smallclass
from benchmarks import peers
from benchmarks.suites import Suite, build_suite, group_by_question


def compare_learners(name: str, pools: list[list[dict]], train_size: int, test_size: int) -> None:
    train = [row for rows in pools for row in rows[:train_size]]
    test = [row for rows in pools for row in rows[-test_size:]]
    data = Suite(name, build_suite(name).metric, train, test)
    with tempfile.TemporaryDirectory() as directory:
        results = smallclass.train(train, Path(directory, "model")).classify(data.answers)
    default = data.score([result.label for result in results])
    finetuned = data.score(peers.predict_suite(partial(peers.train_finetuned, epochs=6), data))
    print(
        f"| {name} | {data.metric} | {train_size:,} | {default:.3f} | {finetuned:.3f} |", flush=True
    )


def main() -> None:
    print("| Data | Figure | Answers a question | Default | `--finetune` |\n|---|---|---|---|---|")
    prompts = list(group_by_question(build_suite("asap-all").train).values())[::3]
    for size in (300, 1000):
        compare_learners("asap-all", prompts, size, 250)
    for size in (300, 1000, 3000):
        compare_learners("cered-all", [build_suite("cered-all").train], size, 1000)


if __name__ == "__main__":
    main()
