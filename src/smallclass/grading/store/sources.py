"""Store a project's input files, and the answers that were read from them."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence

from smallclass.grading.config import Layout
from smallclass.grading.data.merging import merge_source
from smallclass.grading.data.sources import AnswerRow, Source, parse_source
from smallclass.tables import Table


def load_sources(connection: sqlite3.Connection) -> list[Source]:
    """The answers are stored too, so that a later change to a reader cannot alter a project."""
    answers = defaultdict(list)
    for source_id, *cells in connection.execute("SELECT * FROM answers ORDER BY rowid"):
        answers[source_id].append(AnswerRow(*cells))
    sources = []
    for source_id, name, encoded in connection.execute("SELECT * FROM sources ORDER BY id"):
        content = json.loads(encoded)
        sources.append(
            Source(
                Table(name, content["columns"], content["rows"], content["row_numbers"]),
                Layout.validate_options(content["layout"]),
                content["shape"],
                content["answer_columns"],
                content["student_columns"],
                answers[source_id],
            )
        )
    return sources


def save_sources(connection: sqlite3.Connection, sources: Sequence[Source]) -> None:
    connection.execute("DELETE FROM sources")
    for source_id, source in enumerate(sources):
        content = {
            "columns": source.table.columns,
            "rows": source.table.rows,
            "row_numbers": source.table.numbers,
            "layout": source.layout.model_dump(exclude_defaults=True),
            "shape": source.shape,
            "answer_columns": source.answer_columns,
            "student_columns": source.student_columns,
        }
        connection.execute(
            "INSERT INTO sources VALUES (?, ?, ?)",
            (source_id, source.table.name, json.dumps(content, ensure_ascii=False)),
        )
        connection.executemany(
            "INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(source_id, *answer) for answer in source.answers],
        )


def reparse_sources(sources: Sequence[Source], layout: Layout) -> list[Source]:
    """Read the stored files again with other columns. Late files with other headers are kept."""
    reparsed: list[Source] = []
    for source in sources:
        is_affected = source.table.columns == sources[0].table.columns
        new = parse_source(source.table, layout) if is_affected else source
        reparsed = merge_source(reparsed, new).sources
    return reparsed


def add_sources(
    connection: sqlite3.Connection, existing: list[Source], new_sources: Sequence[Source]
) -> tuple[list[Source], list[str]]:
    """Returns the project's sources and messages. A file that was added before is skipped."""
    if not existing:
        connection.execute("DELETE FROM imported_digests")
    sources, messages = existing, []
    for source in new_sources:
        statement = "INSERT OR IGNORE INTO imported_digests VALUES (?)"
        if connection.execute(statement, (source.digest,)).rowcount:
            merged = merge_source(sources, source)
            sources = merged.sources
            messages += [merged.message] if merged.message else []
    return sources, messages
