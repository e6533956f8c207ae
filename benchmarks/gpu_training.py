"""On a CUDA machine: fine-tuning's time, export check and repeatability, beside SetFit.

Methods are named on the command line. `setfit` needs `pip install setfit`.
"""

import sys
import time
from functools import partial

import torch

import smallclass
from benchmarks import peers
from benchmarks.training_speed import load_timed_questions, train_smallclass

METHODS = {
    "fast": train_smallclass,
    "whole": partial(train_smallclass, finetune=True, device="cuda"),
    "lora": partial(train_smallclass, finetune=True, device="cuda", lora=True),
    "setfit": peers.train_setfit,
}


def describe_model(model: smallclass.Model) -> str:
    """The version and export check."""
    checks = [note.details for note in model.report.notes if note.kind == "exported"]
    return f"{model.version} {checks or ''}"


def main() -> None:
    print(f"Card: {torch.cuda.get_device_name()}")
    questions = load_timed_questions()
    for method in sys.argv[1:] or METHODS:
        for name, rows in questions.items():
            first = METHODS[method](rows)  # imports and downloads are not timed
            start = time.perf_counter()
            second = METHODS[method](rows)
            print(f"{method}, {name}: {time.perf_counter() - start:.1f} s", flush=True)
            if isinstance(second, smallclass.Model):
                verdict = (
                    "equal" if describe_model(first) == describe_model(second) else "DIFFERENT"
                )
                print(f"  {verdict} models from two runs: {describe_model(second)}")


if __name__ == "__main__":
    main()
