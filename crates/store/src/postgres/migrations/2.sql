-- A large value is a blob, which stays for as long as some stream uses it. A letter may give its receiver a use before
-- that has a `sid`.
CREATE TABLE blobs (
    tenant text COLLATE "C",
    digest text COLLATE "C",
    body   text NOT NULL,
    PRIMARY KEY (tenant, digest)
);

CREATE TABLE uses (
    tenant text COLLATE "C",
    stream text COLLATE "C",
    digest text COLLATE "C",
    PRIMARY KEY (tenant, stream, digest)
);
CREATE INDEX uses_by_blob ON uses (digest, tenant);

-- The nodes that have begun to decide a stream under watch, and have not said that they came through.
CREATE TABLE deciders (
    tenant  text COLLATE "C",
    stream  text COLLATE "C",
    process bigint,
    PRIMARY KEY (tenant, stream, process)
);

-- A node of format 1 that is still running would misread a reference to a blob. With these gone, it can write nothing.
ALTER FUNCTION append RENAME TO append_events;
ALTER FUNCTION prune RENAME TO prune_events;

-- Takes what `append_events` gave, and passes it on.
CREATE FUNCTION append_blobs(
    refused bigint[], b_tenant text[], b_digest text[], b_body text[], u_tenant text[], u_stream text[], u_digest text[]
) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
    IF refused = '{}' AND u_digest <> '{}' THEN
        INSERT INTO blobs SELECT * FROM unnest(b_tenant, b_digest, b_body) ON CONFLICT DO NOTHING;
        INSERT INTO uses SELECT * FROM unnest(u_tenant, u_stream, u_digest) ON CONFLICT DO NOTHING;
    END IF;
    RETURN refused;
END $$;

CREATE FUNCTION prune_streams(of_tenant text, names text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    released text[];
BEGIN
    PERFORM prune_events(of_tenant, names);
    DELETE FROM deciders WHERE tenant = of_tenant AND stream = ANY (names);
    WITH gone AS (DELETE FROM uses WHERE tenant = of_tenant AND stream = ANY (names) RETURNING digest)
    SELECT array_agg(DISTINCT digest) INTO released FROM gone;
    DELETE FROM blobs b WHERE tenant = of_tenant AND digest = ANY (released)
        AND (SELECT true FROM uses u WHERE u.digest = b.digest AND u.tenant = b.tenant LIMIT 1) IS NULL;
END $$;

-- The state of a cost cap has a new shape, as has what a case keeps of a firing that did not complete.
DELETE FROM snapshots WHERE state LIKE '%"unfinished":{%';
DELETE FROM snapshots p USING streams s WHERE s.sid = p.sid AND s.name LIKE 'cap/%';

-- A commit with no events is one to delete.
CREATE FUNCTION erase_events(
    of_tenant text, of_name text, kept_version bigint, kept_state text, c_version bigint[], c_events text[]
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    its_sid bigint;
BEGIN
    PERFORM FROM head FOR UPDATE;
    SELECT sid INTO its_sid FROM streams WHERE tenant = of_tenant AND name = of_name AND version >= kept_version;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    INSERT INTO snapshots VALUES (its_sid, kept_version, kept_state) ON CONFLICT (sid)
    DO UPDATE SET version = excluded.version, state = excluded.state WHERE excluded.version > snapshots.version;
    FOR n IN 1..cardinality(c_version) LOOP
        IF c_events[n] IS NULL THEN
            DELETE FROM commits WHERE sid = its_sid AND version = c_version[n];
        ELSE
            UPDATE commits SET events = c_events[n] WHERE sid = its_sid AND version = c_version[n];
        END IF;
    END LOOP;
END $$;
