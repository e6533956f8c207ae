-- Version 1, stored as PRAGMA user_version. docs/files.md describes the project directory.
CREATE TABLE project (
    settings TEXT NOT NULL,   -- JSON
    questions TEXT NOT NULL,  -- JSON: the settings that were edited, by question
    revision INTEGER NOT NULL -- incremented when the above or the sources change
) STRICT;
INSERT INTO project VALUES ('{}', '{}', 0);

CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT NOT NULL, content TEXT NOT NULL) STRICT;
CREATE TABLE imported_digests (digest TEXT PRIMARY KEY) STRICT;
CREATE TABLE answers (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    row_number INTEGER NOT NULL,
    student TEXT NOT NULL,
    question TEXT NOT NULL,
    text TEXT NOT NULL,
    label TEXT NOT NULL,
    wording TEXT NOT NULL,
    reference TEXT NOT NULL
) STRICT;

-- Append-only. The last row for an answer wins, and NULL leaves the value as it was.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    action INTEGER NOT NULL, -- the unit of undo
    question TEXT NOT NULL,
    text TEXT NOT NULL,
    label TEXT,
    comment TEXT,
    origin TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
) STRICT;

CREATE TABLE audits (
    id INTEGER PRIMARY KEY,
    attempt INTEGER NOT NULL,
    sample_size INTEGER NOT NULL,
    failed INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE TABLE proposals (
    audit_id INTEGER NOT NULL REFERENCES audits,
    position INTEGER NOT NULL, -- the sample is the positions below sample_size
    question TEXT NOT NULL,
    text TEXT NOT NULL,
    label TEXT NOT NULL,
    confidence REAL NOT NULL,
    weight INTEGER NOT NULL
) STRICT;

CREATE TABLE opinions (
    grader TEXT NOT NULL, -- a digest of the grader, and of the question as it was shown
    question TEXT NOT NULL,
    text TEXT NOT NULL,
    label TEXT NOT NULL,
    probability REAL,
    suspicious INTEGER NOT NULL,
    PRIMARY KEY (grader, question, text)
) STRICT;
