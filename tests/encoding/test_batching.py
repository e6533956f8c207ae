"""The GPU's graph and batching, run by the CPU provider."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import wait_until

from smallclass.arrays import l2_normalize
from smallclass.encoding import Encoder
from smallclass.encoding.merging import CallMerger

TEXTS = ["no idea", "The ice takes in heat and melts. " * 3, "", "it gets warm"]


@pytest.fixture(scope="module")
def batched_encoder(encoder):
    return Encoder(encoder.directory, "half")


def build_centroids(exact_encoder, text):
    (encoded,) = exact_encoder.encode([text])
    return encoded.mean, l2_normalize(encoded.tokens - encoded.mean)


def check_reduction(batched_encoder, exact_encoder, texts):
    centre, points = build_centroids(exact_encoder, "Heat turns the ice into water.")
    means, cosines = batched_encoder.encode_reduced(texts, centre, points)
    for mean, best, expected in zip(means, cosines, exact_encoder.encode(texts), strict=True):
        expected_best = (l2_normalize(expected.tokens - centre) @ points.T).max(axis=0, initial=0)
        np.testing.assert_allclose(mean, expected.mean, atol=0.01)
        np.testing.assert_allclose(best, expected_best, atol=0.005)


def test_token_vectors_match_the_cpu_path_and_ignore_other_rows(batched_encoder, exact_encoder):
    batch = batched_encoder.encode(TEXTS)
    for encoded, expected in zip(batch, exact_encoder.encode(TEXTS), strict=True):
        np.testing.assert_allclose(encoded.tokens, expected.tokens, atol=0.02)
    assert np.array_equal(batched_encoder.encode(TEXTS[3:])[0].tokens, batch[3].tokens)


def test_features_reduced_in_the_graph_match_the_cpu_path(batched_encoder, exact_encoder):
    check_reduction(batched_encoder, exact_encoder, [*TEXTS, "water " * 300 + "freezes"])


@pytest.mark.parametrize("pooling", ["first", "last"])
def test_the_reduction_follows_the_pooling_and_skips_the_prefix(encoder, tmp_path, pooling):
    directory = shutil.copytree(encoder.directory, tmp_path / "encoder")
    changes = {"pooling": pooling, "prefix": "query: ", "window": 16}
    encoder.spec.model_copy(update=changes).write(directory)
    check_reduction(Encoder(directory, "half"), Encoder(directory, "exact"), TEXTS)


def test_questions_share_a_batch_without_changing_results(
    batched_encoder, exact_encoder, monkeypatch
):
    calls = [
        ([text], *build_centroids(exact_encoder, f"{text} or something else"))
        for text in ("no idea", "it gets warm", "heat")
    ] + [(["no centroids"],)]
    expected = [batched_encoder.encode_reduced(*arguments) for arguments in calls]
    session, batch_sizes = batched_encoder._session, []
    run_batch = session._run_batch

    def record_batch(batch, *arguments):
        batch_sizes.append(len(batch))
        return run_batch(batch, *arguments)

    monkeypatch.setattr(session, "_run_batch", record_batch)
    with ThreadPoolExecutor(len(calls)) as pool:
        with session._merger._lock:
            futures = [pool.submit(batched_encoder.encode_reduced, *call) for call in calls]
            wait_until(lambda: len(session._merger._queue) == len(calls))
        for future, (means, cosines) in zip(futures, expected, strict=True):
            assert np.array_equal(future.result()[0], means)
            assert np.array_equal(future.result()[1], cosines)
    assert batch_sizes == [len(calls)]


def test_an_error_reaches_every_merged_caller_and_later_calls_work():
    merger, failing = CallMerger(), threading.Event()

    def double(items):
        if failing.is_set():
            raise MemoryError
        return [2 * item for item in items]

    failing.set()
    with ThreadPoolExecutor(2) as pool, merger._lock:
        futures = [pool.submit(merger.run, double, [item]) for item in (1, 2)]
        wait_until(lambda: len(merger._queue) == 2)
    assert [type(future.exception()) for future in futures] == [MemoryError, MemoryError]
    failing.clear()
    assert merger.run(double, [3, 4]) == [6, 8]
