"""Read and change a project. Every method is one transaction, so any thread or process may call."""

import json
import os
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from smallclass.errors import SmallclassError, format_names
from smallclass.graders.base import Grade
from smallclass.grading.config import Layout, Settings
from smallclass.grading.data.cards import Card, CardIndex
from smallclass.grading.data.sources import Source
from smallclass.grading.store.audit import Audit, Proposal
from smallclass.grading.store.database import (
    DATABASE_NAME,
    check_database,
    create_database,
    open_transaction,
)
from smallclass.grading.store.sources import (
    add_sources,
    load_sources,
    reparse_sources,
    save_sources,
)
from smallclass.grading.store.state import Decision, ProjectState, StoredAudit

Origin = Literal["page", "sheet", "argilla"]


class Project:
    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = Path(directory)
        self.path = self.directory / DATABASE_NAME
        check_database(self.path)
        self._cached_index: tuple[int, CardIndex] | None = None

    @classmethod
    def create(cls, directory: str | os.PathLike[str]) -> Self:
        """Open the project in `directory`, creating it if there is none."""
        create_database(Path(directory) / DATABASE_NAME)
        return cls(directory)

    def load_index(self) -> CardIndex:
        with open_transaction(self.path) as connection:
            return self._load_index(connection)

    def load_state(self) -> ProjectState:
        with open_transaction(self.path) as connection:
            index = self._load_index(connection)
            decisions = _read_decisions(connection, index)
            return ProjectState(index, decisions, _read_audits(connection, index))

    def get_version(self) -> tuple[int, ...]:
        """Changes whenever the settings, the answers or the decisions do."""
        with open_transaction(self.path) as connection:
            query = "SELECT (SELECT revision FROM project), count(*), sum(undone) FROM decisions"
            return tuple(connection.execute(query).fetchone())

    def configure(
        self,
        settings: Mapping[str, object],
        questions: Mapping[str, Mapping[str, object]] | None = None,
        layout: Layout | None = None,
        new_sources: Sequence[Source] = (),
        replace: bool = False,
    ) -> list[str]:
        """Change settings, re-read the sources with `layout`, and add files. Returns messages."""
        with open_transaction(self.path, write=True) as connection:
            stored_settings, edited = _read_settings(connection)
            merged = Settings.validate_options({**stored_settings, **settings})
            for name, changes in (questions or {}).items():
                edited[name] = {**edited.get(name, {}), **changes}
            stored_sources = load_sources(connection)
            sources = [] if replace else stored_sources
            if layout is not None:
                sources = reparse_sources(sources, layout)
            sources, messages = add_sources(connection, sources, new_sources)
            index = CardIndex(sources, merged, edited)
            if not index.questions:
                raise SmallclassError("Include at least one question.")
            for card, label in _get_final_labels(_read_decisions(connection, index)).items():
                _resolve_label(index, card, label)
            if sources != stored_sources:
                save_sources(connection, sources)
            connection.execute(
                "UPDATE project SET settings = ?, questions = ?, revision = revision + 1",
                (merged.model_dump_json(exclude_unset=True), json.dumps(edited)),
            )
            (revision,) = connection.execute("SELECT revision FROM project").fetchone()
        self._cached_index = revision, index
        return messages

    def record_decisions(self, decisions: Sequence[Decision], origin: Origin) -> None:
        """Store `decisions` as one action. Raises, and stores none, if a label is off the scale."""
        with open_transaction(self.path, write=True) as connection:
            index = self._load_index(connection)
            (action,) = connection.execute(
                "SELECT coalesce(max(action), 0) + 1 FROM decisions"
            ).fetchone()
            rows = [
                (
                    action,
                    card.question,
                    card.text,
                    _resolve_label(index, card, label),
                    comment,
                    origin,
                )
                for card, label, comment in decisions
            ]
            connection.executemany(
                "INSERT INTO decisions (action, question, text, label, comment, origin) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                rows,
            )

    def list_decisions(self, origin: Origin) -> list[Decision]:
        with open_transaction(self.path) as connection:
            return _read_decisions(connection, self._load_index(connection), origin)

    def undo_last_action(self) -> list[Card]:
        """Undo the page's most recent action, and return its cards."""
        with open_transaction(self.path, write=True) as connection:
            index = self._load_index(connection)
            rows = connection.execute(
                "UPDATE decisions SET undone = 1 WHERE action = (SELECT max(action) FROM "
                "decisions WHERE origin = 'page' AND NOT undone) RETURNING question, text"
            ).fetchall()
        return [card for row in rows if (card := index.find_card(*row))]

    def create_audit(
        self, audit_id: int, attempt: int, proposals: Sequence[Proposal], sample_size: int
    ) -> None:
        """Does nothing if another process has already created `audit_id`."""
        rows = [
            (audit_id, position, card.question, card.text, label, confidence, weight)
            for position, (card, label, confidence, weight) in enumerate(proposals)
        ]
        with open_transaction(self.path, write=True) as connection:
            values = audit_id, attempt, sample_size
            if connection.execute(
                "INSERT OR IGNORE INTO audits VALUES (?, ?, ?, 0)", values
            ).rowcount:
                connection.executemany("INSERT INTO proposals VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def extend_audit(self, audit: Audit, draw_count: int) -> None:
        last = audit.remainder[draw_count - 1].card
        with open_transaction(self.path, write=True) as connection:
            index = self._load_index(connection)
            rows = connection.execute(
                "SELECT position, question, text FROM proposals WHERE audit_id = ?", (audit.id,)
            ).fetchall()
            size = next(
                p + 1 for p, *key in rows if (c := index.find_card(*key)) and c.id == last.id
            )
            connection.execute("UPDATE audits SET sample_size = ? WHERE id = ?", (size, audit.id))

    def fail_audit(self, audit: Audit) -> None:
        with open_transaction(self.path, write=True) as connection:
            connection.execute("UPDATE audits SET failed = 1 WHERE id = ?", (audit.id,))

    def load_opinions(self, index: CardIndex, question: str, grader: str) -> dict[Card, Grade]:
        with open_transaction(self.path) as connection:
            rows = connection.execute(
                "SELECT text, label, probability, suspicious FROM opinions "
                "WHERE grader = ? AND question = ?",
                (grader, question),
            )
            return {
                card: Grade(label, probability, suspicious=bool(suspicious))
                for text, label, probability, suspicious in rows
                if (card := index.find_card(question, text))
            }

    def record_opinions(self, grades: Mapping[Card, Grade], grader: str) -> None:
        rows = [
            (grader, card.question, card.text, grade.label, grade.probability, grade.suspicious)
            for card, grade in grades.items()
        ]
        with open_transaction(self.path, write=True) as connection:
            connection.executemany("REPLACE INTO opinions VALUES (?, ?, ?, ?, ?, ?)", rows)

    def _load_index(self, connection: sqlite3.Connection) -> CardIndex:
        (revision,) = connection.execute("SELECT revision FROM project").fetchone()
        cached = self._cached_index
        if cached is None or cached[0] != revision:
            settings, questions = _read_settings(connection)
            index = CardIndex(
                load_sources(connection), Settings.validate_options(settings), questions
            )
            cached = self._cached_index = revision, index
        return cached[1]


def _resolve_label(index: CardIndex, card: Card, label: str | None) -> str | None:
    question = index.questions.get(card.question)
    if label is None or question is None or (scale := question.scale) is None:
        return label
    if (label_index := scale.get_index(label)) < 0:
        raise SmallclassError(
            f"Question {card.question[:80]!r} has the mark {label[:40]!r}, which is not on the "
            f"scale {format_names(scale.names)}."
        )
    return scale.names[label_index]


def _get_final_labels(decisions: Sequence[Decision]) -> dict[Card, str]:
    return {card: label for card, label, _ in decisions if label is not None}


def _read_settings(connection: sqlite3.Connection) -> tuple[dict[str, Any], dict[str, Any]]:
    settings, questions = connection.execute("SELECT settings, questions FROM project").fetchone()
    return json.loads(settings), json.loads(questions)


def _read_decisions(
    connection: sqlite3.Connection, index: CardIndex, origin: Origin | None = None
) -> list[Decision]:
    rows = connection.execute(
        "SELECT question, text, label, comment FROM decisions "
        "WHERE NOT undone AND origin = coalesce(?, origin) ORDER BY id",
        (origin,),
    )
    return [
        Decision(card, label, comment)
        for question, text, label, comment in rows
        if (card := index.find_card(question, text))
    ]


def _read_audits(connection: sqlite3.Connection, index: CardIndex) -> list[StoredAudit]:
    audits, sample_sizes = {}, {}
    for audit_id, attempt, size, failed in connection.execute("SELECT * FROM audits ORDER BY id"):
        audits[audit_id] = StoredAudit(audit_id, attempt, bool(failed), [], [])
        sample_sizes[audit_id] = size
    rows = connection.execute("SELECT * FROM proposals ORDER BY audit_id, position")
    for audit_id, position, question, text, label, confidence, weight in rows:
        card = index.find_card(question, text)
        if card is None or card.question not in index.questions:
            continue
        if (scale := index.questions[card.question].scale) and scale.get_index(label) < 0:
            continue
        audit = audits[audit_id]
        part = audit.sample if position < sample_sizes[audit_id] else audit.remainder
        part.append(Proposal(card, label, confidence, weight))
    return list(audits.values())
