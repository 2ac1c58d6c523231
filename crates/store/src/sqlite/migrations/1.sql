-- Tables other than `streams` name a stream by `sid`, which only grows, so that their writes land on the last page.
CREATE TABLE streams (
    sid     INTEGER PRIMARY KEY,
    tenant  TEXT NOT NULL,
    name    TEXT NOT NULL,
    version INTEGER NOT NULL,
    wake_at INTEGER,
    UNIQUE (tenant, name)
) STRICT;
CREATE INDEX streams_due ON streams (wake_at, tenant, name) WHERE wake_at IS NOT NULL;

-- AUTOINCREMENT, because a position that readers have seen must not be given out again after pruning.
CREATE TABLE commits (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    sid      INTEGER NOT NULL,
    version  INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    events   TEXT NOT NULL,
    UNIQUE (sid, version)
) STRICT;

CREATE TABLE snapshots (
    sid      INTEGER PRIMARY KEY,
    version  INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    state    TEXT NOT NULL
) STRICT;

-- A letter may be what starts its receiver, which then has no `sid` yet.
CREATE TABLE letters (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant TEXT NOT NULL,
    stream TEXT NOT NULL,
    body   TEXT NOT NULL
) STRICT;
CREATE INDEX letters_by_stream ON letters (tenant, stream);

CREATE TABLE rows (
    tenant TEXT NOT NULL,
    list   TEXT NOT NULL,
    sid    INTEGER NOT NULL,
    key    TEXT NOT NULL,
    status TEXT NOT NULL,
    name   TEXT NOT NULL,
    body   TEXT NOT NULL,
    PRIMARY KEY (tenant, list, sid, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX rows_by_status ON rows (tenant, list, status, sid, key);
CREATE INDEX rows_by_name ON rows (tenant, list, name, sid, key);
CREATE INDEX rows_by_both ON rows (tenant, list, name, status, sid, key);

-- Each amount is counted once for each `span`: a second, a minute and an hour. Old seconds and minutes are deleted.
CREATE TABLE tallies (
    tenant TEXT NOT NULL,
    span   INTEGER NOT NULL,
    start  INTEGER NOT NULL,
    name   TEXT NOT NULL,
    amount REAL NOT NULL,
    PRIMARY KEY (tenant, span, start, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE marks (
    tenant  TEXT NOT NULL,
    name    TEXT NOT NULL,
    version INTEGER NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (tenant, name)
) STRICT, WITHOUT ROWID;
