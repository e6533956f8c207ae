"""A thread-safe cache of generator replies and other slow results."""

import threading
from pathlib import Path

from cachetools import LRUCache

from smallclass.tables import write_atomically

_MAX_MEMORY_CHARACTERS = 32_000_000
_ENTRY_OVERHEAD = 200


class ResponseCache:
    """Entries are held in a bounded LRU cache and, with a `directory`, also on disk."""

    def __init__(self, directory: Path | None = None) -> None:
        self._directory, self._lock = directory, threading.Lock()
        self._entries: LRUCache[str, str] = LRUCache(
            _MAX_MEMORY_CHARACTERS, getsizeof=lambda value: len(value) + _ENTRY_OVERHEAD
        )

    def get(self, key: str) -> str | None:
        with self._lock:
            value = self._entries.get(key)
        if value is None and self._directory and (self._directory / key).is_file():
            return (self._directory / key).read_text("utf-8", "replace")
        return value

    def put(self, key: str, value: str) -> None:
        with self._lock:
            self._entries[key] = value
        if self._directory:
            # Replies contain student text.
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with write_atomically(self._directory / key) as temporary_path:
                temporary_path.write_text(value, "utf-8", "replace")
