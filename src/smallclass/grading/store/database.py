"""Create and open a project's SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

from smallclass.errors import SmallclassError

DATABASE_NAME = "project.sqlite"
SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"smcl")
_LOCK_TIMEOUT_SECONDS = 30


@contextmanager
def open_transaction(path: Path, write: bool = False) -> Iterator[sqlite3.Connection]:
    """A transaction that is on disk when the block ends, or rolled back if it raises."""
    try:
        connection = sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None)
        with closing(connection), connection:
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
    except sqlite3.DatabaseError as error:
        raise SmallclassError(f"The project file {path} cannot be used: {error}.") from None


def create_database(path: Path) -> None:
    """Does nothing if `path` has a schema. Only the user can read it, since it holds names."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
    with open_transaction(path, write=True) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_schema").fetchone():
            # `executescript` would commit first, and a kill could then leave half a schema.
            for statement in schema.split(";"):
                connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def check_database(path: Path) -> None:
    if not path.is_file():
        raise SmallclassError(
            f"{path.parent} is not a project: it has no {path.name}. "
            "Start one with `smallclass grade FILE --project DIR`."
        )
    with open_transaction(path) as connection:
        (application_id,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
    if application_id != _APPLICATION_ID:
        raise SmallclassError(f"{path} is not a smallclass project. Use another directory.")
    if version > SCHEMA_VERSION:
        raise SmallclassError(
            f"{path} has schema version {version}, and this smallclass reads up to "
            f"{SCHEMA_VERSION}. Upgrade smallclass."
        )
