-- One row. Whoever writes locks it first, so positions are in the order of commits and no two writers deadlock.
CREATE TABLE head (position bigint NOT NULL, node bigint NOT NULL) WITH (fillfactor = 10);
INSERT INTO head VALUES (0, 0);

CREATE TABLE nodes (
    id         bigint PRIMARY KEY,
    expires_at timestamptz NOT NULL,
    serving    boolean NOT NULL,
    offers     text[] NOT NULL
);

-- A stream's `sid` is the position of its first commit, so rows are in the order that their streams began.
CREATE TABLE streams (
    sid     bigint PRIMARY KEY,
    tenant  text COLLATE "C" NOT NULL,
    name    text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    wake_at bigint,
    workers bigint[] NOT NULL,
    UNIQUE (tenant, name)
) WITH (fillfactor = 80);
CREATE INDEX streams_due ON streams (wake_at, tenant, name) WHERE wake_at IS NOT NULL;

CREATE TABLE commits (
    position bigint PRIMARY KEY,
    sid      bigint NOT NULL,
    version  bigint NOT NULL,
    at       bigint NOT NULL,
    node     bigint NOT NULL,
    events   text NOT NULL,
    UNIQUE (sid, version)
) WITH (toast_tuple_target = 8160);

CREATE TABLE snapshots (sid bigint PRIMARY KEY, version bigint NOT NULL, state text NOT NULL);

CREATE TABLE letters (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL,
    stream text COLLATE "C" NOT NULL,
    body   text NOT NULL
);
CREATE INDEX letters_by_stream ON letters (tenant, stream, id);

-- A name can be longer than an index allows, so it is found by its hash.
CREATE TABLE rows (
    sid    bigint NOT NULL,
    hash   bigint NOT NULL,
    tenant text COLLATE "C" NOT NULL,
    list   text COLLATE "C" NOT NULL,
    key    text COLLATE "C" NOT NULL,
    status text COLLATE "C" NOT NULL,
    name   text COLLATE "C" NOT NULL,
    body   text NOT NULL,
    PRIMARY KEY (tenant, list, sid, key)
);
CREATE INDEX rows_by_status ON rows (tenant, list, status, sid, key);
CREATE INDEX rows_by_name ON rows (tenant, list, hash, sid, key);
CREATE INDEX rows_by_both ON rows (tenant, list, hash, status, sid, key);

CREATE TABLE tallies (
    tenant text COLLATE "C",
    span   bigint,
    start  bigint,
    name   text COLLATE "C",
    amount float8 NOT NULL,
    PRIMARY KEY (tenant, span, start, name)
) WITH (fillfactor = 50);

CREATE TABLE marks (
    tenant  text COLLATE "C",
    name    text COLLATE "C",
    version bigint NOT NULL,
    body    text NOT NULL,
    PRIMARY KEY (tenant, name)
) WITH (fillfactor = 30);

-- A whole batch is one statement, so a node that freezes cannot hold the lock. Each group of arguments is a table, column
-- by column, in which `_n` is the number of an append. It gives the appends that conflict, or whose node has been
-- evicted; if there are any, it has written nothing.
CREATE FUNCTION append(
    a_tenant text[], a_name text[], a_version bigint[], a_count bigint[], a_at bigint[], a_events text[],
    a_wake_at bigint[], a_node bigint[], a_workers text[], a_snapshot text[],
    consumed_n bigint[], consumed_id bigint[],
    sent_n bigint[], sent_to text[], sent_body text[],
    r_n bigint[], r_list text[], r_key text[], r_status text[], r_name text[], r_body text[],
    t_tenant text[], t_span bigint[], t_start bigint[], t_name text[], t_amount float8[], t_oldest bigint[],
    m_tenant text[], m_name text[], m_version bigint[], m_body text[]
) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    base bigint;
    sids bigint[];
    refused bigint[];
BEGIN
    SELECT position INTO base FROM head FOR UPDATE;

    SELECT array_agg(coalesce(s.sid, base + n) ORDER BY n),
           array_agg(n) FILTER (WHERE coalesce(s.version, 0) <> a.version OR node <> ALL (ARRAY(SELECT id FROM nodes)))
    INTO sids, refused
    FROM unnest(a_tenant, a_name, a_version, a_node) WITH ORDINALITY a (tenant, name, version, node, n)
    LEFT JOIN streams s ON s.tenant = a.tenant AND s.name = a.name;
    IF consumed_id <> '{}' THEN
        refused := refused || ARRAY(SELECT n FROM unnest(consumed_n, consumed_id) c (n, id) WHERE NOT EXISTS (SELECT FROM letters l WHERE l.id = c.id));
    END IF;
    IF refused <> '{}' THEN
        RETURN refused;
    END IF;

    WITH a AS (
        SELECT * FROM unnest(sids, a_tenant, a_name, a_version, a_count, a_at, a_events, a_wake_at, a_node, a_workers, a_snapshot)
        WITH ORDINALITY a (sid, tenant, name, version, count, at, events, wake_at, node, workers, snapshot, n) WHERE count > 0
    ), begun AS (
        INSERT INTO streams SELECT sid, tenant, name, count, wake_at, workers::bigint[] FROM a WHERE version = 0
    ), moved AS (
        UPDATE streams s SET version = a.version + count, wake_at = a.wake_at, workers = a.workers::bigint[]
        FROM a WHERE a.version > 0 AND s.sid = a.sid
    ), kept AS (
        INSERT INTO snapshots SELECT sid, version + count, snapshot FROM a WHERE snapshot IS NOT NULL
        ON CONFLICT (sid) DO UPDATE SET version = excluded.version, state = excluded.state
    )
    INSERT INTO commits SELECT base + n, sid, version + count, at, node, events FROM a;
    UPDATE head SET position = base + cardinality(sids);

    IF consumed_id <> '{}' THEN
        DELETE FROM letters WHERE id = ANY (consumed_id);
    END IF;
    IF sent_n <> '{}' THEN
        INSERT INTO letters (tenant, stream, body)
        SELECT a_tenant[n], stream, body FROM unnest(sent_n, sent_to, sent_body) WITH ORDINALITY l (n, stream, body, place) ORDER BY place;
    END IF;
    IF r_n <> '{}' THEN
        -- A row with no body is one to delete.
        WITH r AS (
            SELECT sids[n] AS sid, a_tenant[n] AS tenant, * FROM unnest(r_n, r_list, r_key, r_status, r_name, r_body) r (n, list, key, status, name, body)
        ), gone AS (
            DELETE FROM rows o USING r WHERE r.body IS NULL AND (o.tenant, o.list, o.sid, o.key) = (r.tenant, r.list, r.sid, r.key)
        )
        INSERT INTO rows SELECT sid, hashtextextended(name, 0), tenant, list, key, status, name, body FROM r WHERE body IS NOT NULL
        ON CONFLICT (tenant, list, sid, key) DO UPDATE SET hash = excluded.hash, status = excluded.status, name = excluded.name, body = excluded.body;
    END IF;
    IF t_name <> '{}' THEN
        INSERT INTO tallies SELECT * FROM unnest(t_tenant, t_span, t_start, t_name, t_amount)
        ON CONFLICT (tenant, span, start, name) DO UPDATE SET amount = tallies.amount + excluded.amount;
    END IF;
    IF t_oldest <> '{}' THEN
        DELETE FROM tallies t USING (SELECT DISTINCT * FROM unnest(t_tenant, t_span, t_oldest)) o (tenant, span, oldest)
        WHERE t.tenant = o.tenant AND t.span = o.span AND t.start < o.oldest;
    END IF;
    IF m_name <> '{}' THEN
        INSERT INTO marks SELECT * FROM unnest(m_tenant, m_name, m_version, m_body)
        ON CONFLICT (tenant, name) DO UPDATE SET version = excluded.version, body = excluded.body WHERE excluded.version > marks.version;
    END IF;
    IF EXISTS (SELECT FROM nodes WHERE id <> a_node[1]) THEN
        PERFORM pg_notify('casehive', a_node[1]::text);
    END IF;
    RETURN '{}';
END $$;

-- Gives the node's id, which is a new one if it had none or has been evicted. While the database was down nobody could
-- renew, so nobody is evicted until it has been up for a lease. If all have been silent, it was probably out of reach, and
-- the first to come back gives each a new lease.
CREATE FUNCTION renew(own bigint, lease interval, is_serving boolean, has_offers text[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    is_news boolean := NOT EXISTS (SELECT FROM nodes WHERE id = own AND serving = is_serving AND offers = has_offers)
        OR EXISTS (SELECT FROM nodes WHERE id <> own AND expires_at < now());
BEGIN
    IF (SELECT bool_or(id = own) AND max(expires_at) < now() + lease / 2 FROM nodes) THEN
        PERFORM FROM head FOR UPDATE;
        UPDATE nodes SET expires_at = clock_timestamp() + lease;
    END IF;
    IF is_news THEN
        PERFORM FROM head FOR UPDATE;
        DELETE FROM nodes WHERE id <> own AND expires_at < now() AND pg_postmaster_start_time() + lease < now();
        PERFORM pg_notify('casehive', '');
    END IF;
    UPDATE nodes SET expires_at = clock_timestamp() + lease, serving = is_serving, offers = has_offers WHERE id = own;
    IF NOT FOUND THEN
        UPDATE head SET node = node + 1 RETURNING node INTO own;
        INSERT INTO nodes VALUES (own, clock_timestamp() + lease, is_serving, has_offers);
    END IF;
    RETURN own;
END $$;

CREATE FUNCTION prune(of_tenant text, names text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    sids bigint[];
    a_list text := '';
BEGIN
    PERFORM FROM head FOR UPDATE;
    WITH gone AS (DELETE FROM streams WHERE tenant = of_tenant AND name = ANY (names) RETURNING sid) SELECT array_agg(sid) INTO sids FROM gone;
    DELETE FROM commits WHERE sid = ANY (sids);
    DELETE FROM snapshots WHERE sid = ANY (sids);
    DELETE FROM letters WHERE tenant = of_tenant AND stream = ANY (names);
    LOOP
        SELECT min(list) INTO a_list FROM rows WHERE tenant = of_tenant AND list > a_list;
        EXIT WHEN a_list IS NULL;
        DELETE FROM rows WHERE tenant = of_tenant AND list = a_list AND sid = ANY (sids);
    END LOOP;
END $$;
