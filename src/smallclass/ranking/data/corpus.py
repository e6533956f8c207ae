"""Sentences from plain text or a table, indexed by their words."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from smallclass.errors import SmallclassError
from smallclass.ranking.linguistics.pair import Pair
from smallclass.store import get_cache_directory
from smallclass.store.manifest import compute_checksum, compute_digest
from smallclass.tables import read_table, write_atomically
from smallclass.tables.input_file import read_text
from smallclass.tables.limits import check_bytes
from smallclass.text.sentences import find_sentence_spans

BUNDLED = Path(__file__).with_name("corpus.txt")
"""Model-written."""
BUNDLED_PAIRS = (
    "accept/except",
    "advice/advise",
    "affect/effect",
    "alone/lonely",
    "already/yet",
    "although/despite",
    "arrive/reach",
    "avoid/prevent",
    "between/among",
    "big/large",
    "bored/boring",
    "borrow/lend",
    "bring/take",
    "cause/reason",
    "come/go",
    "delay/postpone",
    "during/while",
    "economic/economical",
    "error/mistake",
    "excited/exciting",
    "fast/quick",
    "fit/suit",
    "fun/funny",
    "good/well",
    "hard/hardly",
    "hear/listen",
    "high/tall",
    "hope/wish",
    "house/home",
    "interested/interesting",
    "invent/discover",
    "job/work",
    "know/meet",
    "learn/teach",
    "leave/forget",
    "let/allow",
    "little/small",
    "look/see",
    "lose/loose",
    "make/do",
    "miss/lose",
    "much/many",
    "price/cost",
    "quiet/quite",
    "raise/rise",
    "recipe/receipt",
    "refuse/reject",
    "remember/remind",
    "rob/steal",
    "say/tell",
    "see/watch",
    "sensible/sensitive",
    "since/ago",
    "so/such",
    "speak/talk",
    "spend/pay",
    "story/history",
    "too/enough",
    "trip/travel",
    "wait/expect",
    "wear/carry",
    "weather/climate",
    "win/beat",
    "win/earn",
)

MAX_MATCHES = 2000
"""Per word. Later matches in the corpus are ignored."""

_PLAIN_TEXT_SUFFIXES = ("", ".txt", ".text", ".md")
_DEFAULT_COLUMNS = ("sentence", "text")
_MIN_CACHED_BYTES = 1_000_000
_BULLET = re.compile(r"^\s*([-*•]|\d{1,3}[.)])\s+", re.MULTILINE)


class Corpus:
    """A full-text index. That of a large file is cached until the file changes."""

    def __init__(self, path: Path, column: str | None = None, encoding: str | None = None) -> None:
        if not path.is_file():
            raise SmallclassError(f"There is no file {path}.")
        check_bytes(path, path.stat().st_size)
        self._lock = threading.Lock()
        if path.stat().st_size < _MIN_CACHED_BYTES:
            self._index = sqlite3.connect(":memory:", check_same_thread=False)
            _populate_index(self._index, read_sentences(path, column, encoding))
        else:
            self._index = sqlite3.connect(
                _get_cached_index(path, column, encoding), check_same_thread=False
            )

    def find_sentences(self, pair: Pair) -> list[str]:
        """Sentences that contain a spelling of either word."""
        query = "SELECT sentence FROM sentences WHERE sentences MATCH ? ORDER BY rowid LIMIT ?"
        # A word is only letters, so in quotes it cannot be read as an operator.
        searches = [" OR ".join(f'"{form}"' for form in forms) for forms in pair.spellings]
        with self._lock:
            cursors = (self._index.execute(query, (search, MAX_MATCHES)) for search in searches)
            return [sentence for rows in cursors for (sentence,) in rows]


def read_sentences(path: Path, column: str | None, encoding: str | None) -> Iterator[str]:
    if path.suffix.lower() in _PLAIN_TEXT_SUFFIXES and column is None:
        return split_sentences([read_text(path, encoding)])
    table = read_table(path, [column] if column else _DEFAULT_COLUMNS, encoding)
    default_column = next((name for name in _DEFAULT_COLUMNS if name in table), _DEFAULT_COLUMNS[0])
    return split_sentences(table.get_column(column or default_column, "--column"))


def split_sentences(texts: Sequence[str]) -> Iterator[str]:
    for text in texts:
        stripped = _BULLET.sub("", text)
        yield from (stripped[start:end] for start, end in find_sentence_spans(stripped, "en"))


def _populate_index(index: sqlite3.Connection, sentences: Iterable[str]) -> None:
    with index:
        index.execute("CREATE VIRTUAL TABLE sentences USING fts5(sentence)")
        index.executemany("INSERT INTO sentences VALUES (?)", zip(dict.fromkeys(sentences)))


def _get_cached_index(path: Path, column: str | None, encoding: str | None) -> Path:
    directory = get_cache_directory() / "corpora"
    source = compute_digest([str(path.resolve()), column])
    revision = compute_digest([compute_checksum(path), encoding, version("smallclass")])
    file = directory / f"{source}-{revision}.sqlite"
    if not file.exists():
        with (
            write_atomically(file) as temporary_path,
            closing(sqlite3.connect(temporary_path)) as index,
        ):
            _populate_index(index, read_sentences(path, column, encoding))
        for stale in set(directory.glob(f"{source}-*.sqlite")) - {file}:
            stale.unlink(missing_ok=True)
    return file
