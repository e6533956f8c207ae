import asyncio
import threading

from smallclass.serving.errors import BusyError
from smallclass.serving.runtime.batcher import Batcher


def run_behind_a_bulk_request(start_other):
    """Return the completed batches, in order. `start_other` runs during the first batch."""
    completed, started, gate = [], threading.Event(), threading.Event()

    def process_batch(batch):
        started.set()
        gate.wait()
        completed.append(batch)

    async def run_scenario():
        batcher = Batcher(1)
        bulk = asyncio.create_task(batcher.map(process_batch, list(range(50))))
        assert await asyncio.to_thread(started.wait, 60)
        other = asyncio.ensure_future(start_other(batcher, process_batch, bulk))
        await asyncio.sleep(0)  # Runs `other` up to its first await.
        gate.set()
        await asyncio.gather(bulk, other, return_exceptions=True)
        batcher.close()

    asyncio.run(run_scenario())
    return completed


def test_a_small_request_does_not_wait_for_a_bulk_one():
    completed = run_behind_a_bulk_request(
        lambda batcher, process_batch, bulk: batcher.map(process_batch, ["small"])
    )
    assert (completed.index("small"), len(completed)) == (1, 51)


def test_a_cancelled_request_is_dropped():
    async def cancel(batcher, process_batch, bulk):
        bulk.cancel()

    assert run_behind_a_bulk_request(cancel) == [0]


def test_a_single_request_starts_without_a_batching_delay():
    async def run_scenario():
        batcher, started = Batcher(1), threading.Barrier(2, timeout=60)
        request = batcher.map(lambda batch: started.wait(), ["alone"])
        request.send(None)
        # The event loop is held here, so no timer of a batching window could fire.
        assert started.wait() in (0, 1)
        request.close()

    asyncio.run(run_scenario())


def test_a_ninth_bulk_request_is_refused_and_a_small_one_is_not():
    async def run_scenario():
        batcher, gate = Batcher(1), threading.Event()
        sizes = [600] * 9 + [3]
        requests = [batcher.map(lambda batch: gate.wait(), range(size)) for size in sizes]
        outcomes = asyncio.gather(*requests, return_exceptions=True)
        await asyncio.sleep(0)
        gate.set()
        return [*await outcomes, await batcher.map(bool, range(600))]

    kinds = [type(outcome) for outcome in asyncio.run(run_scenario())]
    assert kinds == [list] * 8 + [BusyError, list, list]
