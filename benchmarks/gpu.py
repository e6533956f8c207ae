"""On a CUDA machine: labels beside the CPU's, and throughput beside sentence-transformers."""

import argparse
import gc
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import smallclass
from benchmarks.peers import MINILM
from benchmarks.speed_inputs import SUITES, build_distinct_answers, sort_by_question
from benchmarks.suites import Row, build_suite
from smallclass.classification.schema import Result

ANSWER_COUNT = 20_000
PEER_BATCH_SIZES = (64, 256, 1024)
CLIENT_COUNT = 16
REQUEST_COUNT = 2000


def load_model(directory: Path, device: str) -> smallclass.Model:
    """Models share loaded encoders, so no model on another device may still be referenced."""
    os.environ["SMALLCLASS_DEVICE"] = device
    model = smallclass.load(directory)
    assert all(e.is_batched == (device == "cuda") for e in model.artifact.encoders.values())
    return model


def measure_rate(function: Callable[[list], object], items: list) -> float:
    """Items per second: the best of two runs, of which the first also warms up."""
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        function(items)
        seconds.append(time.perf_counter() - start)
    return len(items) / min(seconds)


def call_concurrently(function: Callable[[list], object], items: list) -> None:
    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        list(pool.map(lambda item: function([item]), items))


def compare_labels(cpu_results: list[Result], cuda_results: list[Result]) -> str:
    pairs = list(zip(cpu_results, cuda_results, strict=True))
    released = [pair for pair in pairs if not all(result.needs_review for result in pair)]
    return "; ".join(
        f"{sum(cpu.label == cuda.label for cpu, cuda in group)} of {len(group)} {description}"
        for description, group in (("answers", pairs), ("released on either device", released))
    )


def compare_throughput(model: smallclass.Model, answers: list[Row], encoder_name: str) -> None:
    from sentence_transformers import SentenceTransformer

    peer = SentenceTransformer(encoder_name, device="cuda").half()
    texts = [answer["text"] for answer in answers]
    (encoder,) = model.artifact.encoders.values()
    rates = {
        "smallclass, bulk": measure_rate(model.classify, sort_by_question(answers)),
        "smallclass, encoder alone": measure_rate(encoder.encode_reduced, texts),
    }
    for size in PEER_BATCH_SIZES:
        encode = partial(peer.encode, batch_size=size)
        rates[f"sentence-transformers, batch size {size}"] = measure_rate(encode, texts)
    for name, function, items in [
        ("smallclass", model.classify, answers),
        ("sentence-transformers", peer.encode, texts),
    ]:
        rate = measure_rate(partial(call_concurrently, function), items[:REQUEST_COUNT])
        rates[f"{name}, {CLIENT_COUNT} threads of single answers"] = rate
    for name, rate in rates.items():
        print(f"  {name}: {rate:,.0f} answers/s", flush=True)


def main() -> None:
    import torch

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default=MINILM, help="A hub name or a model directory.")
    encoder_name = parser.parse_args().encoder
    print(f"GPU: {torch.cuda.get_device_name()}")
    for name in SUITES:
        data = build_suite(name)
        with tempfile.TemporaryDirectory() as temporary_directory:
            directory = Path(temporary_directory, "model")
            os.environ["SMALLCLASS_DEVICE"] = "cpu"
            smallclass.train(data.train, directory, encoder=encoder_name)
            cpu_results = load_model(directory, "cpu").classify(data.answers)
            gc.collect()
            model = load_model(directory, "cuda")
            agreement = compare_labels(cpu_results, model.classify(data.answers))
            print(f"{name}: equal labels for {agreement}")
            compare_throughput(model, build_distinct_answers(data, ANSWER_COUNT), encoder_name)
            del model
            gc.collect()


if __name__ == "__main__":
    main()
