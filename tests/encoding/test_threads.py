import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import read_example_rows
from threadpoolctl import ThreadpoolController

import smallclass
from smallclass.encoding import parallel_map, single_threaded
from smallclass.tables import Table, write_table


def get_blas_thread_counts():
    return {pool["num_threads"] for pool in ThreadpoolController().select(user_api="blas").info()}


@pytest.fixture
def two_threads():
    """Set from threads that then end, so that none of them keeps control of the limit."""
    with ThreadPoolExecutor(1) as pool:
        limit = pool.submit(ThreadpoolController().limit, limits=2, user_api="blas").result()
    assert get_blas_thread_counts() == {2}
    yield
    with ThreadPoolExecutor(1) as pool:
        pool.submit(limit.restore_original_limits).result()


def test_products_run_on_one_thread_whichever_thread_entered_first(two_threads):
    def get_limited_counts():
        with single_threaded:
            return get_blas_thread_counts()

    assert get_limited_counts() == {1}
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(get_limited_counts).result() == {1}
        assert get_limited_counts() == {1}


def test_the_last_thread_to_leave_restores_the_thread_limit(two_threads):
    with ThreadPoolExecutor(1) as pool:
        with single_threaded:
            pool.submit(single_threaded.__enter__).result()
        counts_while_entered = get_blas_thread_counts()
        pool.submit(single_threaded.__exit__).result()
        assert (counts_while_entered, get_blas_thread_counts()) == ({1}, {2})


def test_a_library_imported_later_is_limited_to_one_thread_too(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    code = """
from threadpoolctl import threadpool_info
from smallclass.encoding import single_threaded
with single_threaded:
    import scipy.linalg
with single_threaded:
    print(*{pool["num_threads"] for pool in threadpool_info()})
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1"


def test_a_shard_trains_on_one_thread_as_a_whole_run_does(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    write_table(Table.from_records(read_example_rows("dark plant", 12)), "a.csv")
    (tmp_path / "job.yaml").write_text("file: a.csv\nout: merged\n")
    smallclass.run("job.yaml", out="first")  # loads every library
    request.getfixturevalue("two_threads")
    observed_counts = set()
    smallclass.run(
        "job.yaml",
        shard="0/1",
        progress=lambda *_: observed_counts.update(get_blas_thread_counts()),
    )
    assert observed_counts == {1}


def test_parallel_map_keeps_the_order_and_propagates_errors():
    assert list(parallel_map(str, range(50))) == list(map(str, range(50)))
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda number: 1 / number, [2, 1, 0, 3]))
