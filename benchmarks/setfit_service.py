"""SetFit on MiniLM behind BentoML's adaptive batching. As a script, it times `predict`."""

import json
import sys
import time

import bentoml
from setfit import SetFitModel

from benchmarks.peers import MINILM


def build_classifier() -> SetFitModel:
    """Only the head is fitted. A fine-tuned body would run at the same speed."""
    model = SetFitModel.from_pretrained(MINILM)
    model.model_head.fit(model.encode(["right", "half right", "wrong"]), [2, 1, 0])
    return model


@bentoml.service(logging={"access": {"enabled": False}})
class SetFit:
    def __init__(self) -> None:
        self.model = build_classifier()

    @bentoml.api(batchable=True, max_batch_size=64, max_latency_ms=60_000)
    def classify(self, texts: list[str]) -> list[int]:
        return self.model.predict(texts).tolist()


def time_predictions() -> None:
    """Reads a JSON list of lists of texts, and prints the seconds for each as JSON."""
    model, seconds = build_classifier(), []
    for texts in json.load(sys.stdin):
        model.predict(texts[:32])  # warm-up
        start = time.perf_counter()
        model.predict(texts)
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))


if __name__ == "__main__":
    time_predictions()
