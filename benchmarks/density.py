"""A thousand questions in one process, beside one question. See docs/speed.md."""

import argparse
import random
import time
from pathlib import Path

import psutil

import smallclass
from benchmarks.clients import measure_http_speed
from benchmarks.suites import group_by_question, read_data_file
from smallclass.serving.launch import run_server

QUESTION_COUNT = 1000
LABELLED_COUNT = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "directory", type=Path, help="Where the two models are trained, or lie already."
    )
    directory = parser.parse_args().directory
    rng, pools = random.Random(0), list(group_by_question(read_data_file("beetle")).values())
    labelled = [
        {"question": f"q{index}", "text": row["text"], "label": row["label3"]}
        for index in range(QUESTION_COUNT)
        for row in rng.choices(pools[index % len(pools)], k=LABELLED_COUNT)
    ]
    requests = [
        rng.choice(labelled[index * LABELLED_COUNT :][:LABELLED_COUNT])
        for index in range(QUESTION_COUNT)
    ]
    print("| Questions | Ready, s | Answers a second | All processes, MB |\n|---|---|---|---|")
    for count in (1, QUESTION_COUNT):
        if not (model := directory / f"{count}-questions").exists():
            smallclass.train(labelled[: count * LABELLED_COUNT], model, augment="none", folds=2)
        # Both mark the same texts.
        bodies = [
            {"answers": [{"question": f"q{index % count}", "text": row["text"]}]}
            for index, row in enumerate(requests)
        ]
        start = time.perf_counter()
        with run_server(["smallclass", "serve", model]) as service:
            ready = time.perf_counter() - start
            speed = measure_http_speed(f"{service.url}/classify", bodies, 16)
            parent = psutil.Process(service.process.pid)
            memory = sum(p.memory_full_info().pss for p in [parent, *parent.children(True)])
        rate = speed.responses_per_second
        print(f"| {count:,} | {ready:.1f} | {rate:,.0f} | {memory / 2**20:,.0f} |")


if __name__ == "__main__":
    main()
