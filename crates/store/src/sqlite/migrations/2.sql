-- A large value is a blob, which stays for as long as some stream uses it. A letter may give its receiver a use before
-- that has a `sid`.
CREATE TABLE blobs (
    id       INTEGER PRIMARY KEY,
    tenant   TEXT NOT NULL,
    digest   TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    body     TEXT NOT NULL,
    UNIQUE (tenant, digest)
) STRICT;

CREATE TABLE uses (
    tenant TEXT NOT NULL,
    stream TEXT NOT NULL,
    blob   INTEGER NOT NULL,
    PRIMARY KEY (tenant, stream, blob)
) STRICT, WITHOUT ROWID;
CREATE INDEX uses_by_blob ON uses (blob);

-- The processes that have begun to decide a stream under watch, and have not said that they came through.
CREATE TABLE deciders (
    tenant  TEXT NOT NULL,
    stream  TEXT NOT NULL,
    process INTEGER NOT NULL,
    PRIMARY KEY (tenant, stream, process)
) STRICT, WITHOUT ROWID;

-- The state of a cost cap has a new shape, as has what a case keeps of a firing that did not complete.
DELETE FROM snapshots WHERE state LIKE '%"unfinished":{%';
DELETE FROM snapshots WHERE sid IN (SELECT sid FROM streams WHERE name GLOB 'cap/*');
