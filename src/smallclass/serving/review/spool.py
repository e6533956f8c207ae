"""A directory of files that wait to be sent. It survives restarts, and processes can share it."""

import os
import re
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from smallclass.errors import SmallclassError
from smallclass.tables import write_atomically

_BLOCK = 4096
_NAME = re.compile(r"\d+-[0-9a-f]+-(?P<bytes>\d+)\.(?P<state>waiting|rejected)")


class Spool:
    """A file's name holds its size on disk, so one listing measures the whole directory."""

    def __init__(self, directory: Path, limit: int) -> None:
        self.directory, self._limit = directory, limit
        self._lock = threading.Lock()
        self.used_bytes = 0
        """Bytes. What other processes add is counted at the next `list_pending`."""
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            (directory / "lock").touch()
        except OSError as error:
            raise SmallclassError(
                f"The spool {directory} cannot be written to: {error.strerror}. "
                "Point SMALLCLASS_REVIEW_SPOOL at a writable directory on a persistent volume."
            ) from None
        self.list_pending()

    def put(self, content: bytes) -> bool:
        """Whether `content` was synced to disk. False if the spool or its volume is full."""
        size = -(-len(content) // _BLOCK) * _BLOCK
        with self._lock:
            if self.used_bytes + size > self._limit:
                return False
            self.used_bytes += size
        path = self.directory / f"{time.time_ns()}-{secrets.token_hex(4)}-{size}.waiting"
        try:
            with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            return False
        return True

    def list_pending(self) -> list[Path]:
        """Oldest first."""
        names = [match for name in os.listdir(self.directory) if (match := _NAME.fullmatch(name))]
        with self._lock:
            self.used_bytes = sum(int(name["bytes"]) for name in names)
        pending = sorted(name[0] for name in names if name["state"] == "waiting")
        return [self.directory / name for name in pending]

    @contextmanager
    def acquire_send_lock(self) -> Iterator[bool]:
        """Yield whether the lock was acquired. It is released if the process dies."""
        lock = FileLock(self.directory / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        with self._lock:
            self.used_bytes -= int(path.stem.rpartition("-")[2])

    def reject(self, path: Path) -> None:
        """Keep a file that cannot be sent, under a suffix that `list_pending` skips."""
        path.rename(path.with_suffix(".rejected"))
