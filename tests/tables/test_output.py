"""An output replaces only smallclass's own unedited output."""

import random
import resource
import stat

import pytest

from smallclass.errors import SmallclassError
from smallclass.tables import (
    Table,
    check_output,
    check_writable,
    read_table,
    write_output,
    write_table,
)

SUFFIXES = [".csv", ".xlsx", ".jsonl", ".parquet"]
OLD_TABLE, NEW_TABLE = (Table.from_records([{"text": text}]) for text in ("old", "new"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "marks.csv"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_unedited_output_is_replaced(path, suffix):
    write_table(OLD_TABLE, path := path.with_suffix(suffix))
    write_table(NEW_TABLE, check_writable(path))
    assert read_table(path).rows == [["new"]]


@pytest.mark.parametrize("was_output", [False, True])
def test_users_file_is_replaced_only_with_overwrite(path, was_output):
    if was_output:
        write_table(OLD_TABLE, path)
    path.write_text("text,label\nold,1\n")
    with pytest.raises(SmallclassError, match="--overwrite"):
        check_writable(path)
    with pytest.raises(SmallclassError, match="been changed" if was_output else "not known"):
        write_table(NEW_TABLE, path)
    assert read_table(path).rows == [["old", "1"]]
    write_table(NEW_TABLE, path, overwrite=True)
    assert read_table(path).rows == [["new"]]


def test_input_is_protected_under_another_name(path):
    write_table(OLD_TABLE, path)
    (link := path.with_name("link.csv")).symlink_to(path)
    with pytest.raises(SmallclassError, match="is an input"):
        check_writable(link, [[{"text": "a record"}], None, str(path)])


def test_output_that_replaced_its_input_stays_protected(path):
    write_table(OLD_TABLE, path)
    write_table(NEW_TABLE, path, [path], overwrite=True)
    with pytest.raises(SmallclassError, match="will not be overwritten"):
        check_writable(path)


def test_empty_file_is_replaced(path):
    path.touch()
    write_table(NEW_TABLE, path)
    assert read_table(path).rows == [["new"]]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_replaced_file_keeps_its_permissions_and_symlink(path, suffix):
    write_table(OLD_TABLE, path := path.with_suffix(suffix))
    path.chmod(0o640)
    (link := path.with_stem("link")).symlink_to(path)
    write_table(NEW_TABLE, link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert read_table(path).rows == [["new"]]


def test_signature_identifies_output_only_without_a_digest_file(path):
    path.write_bytes(b"signed")
    with write_output(path, signature=b"signed") as temporary_path:
        temporary_path.write_bytes(b"signed again")
    path.write_bytes(b"signed again, and edited")
    with pytest.raises(SmallclassError, match="been changed"):
        check_output(path, signature=b"signed")


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_full_disk_leaves_the_old_file(path, suffix):
    write_table(OLD_TABLE, path := path.with_suffix(suffix))
    old_paths = set(path.parent.iterdir())
    rng = random.Random(0)
    table = Table.from_records({"text": rng.randbytes(10_000).hex()} for _ in range(300))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(SmallclassError, match=r"Cannot write .*marks.*unchanged"):
            write_table(table, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read_table(path).rows == [["old"]]
    assert set(path.parent.iterdir()) == old_paths
