--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: casehive; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA casehive;


--
-- Name: append(text[], text[], bigint[], bigint[], bigint[], text[], bigint[], bigint[], text[], text[], bigint[], bigint[], bigint[], text[], text[], bigint[], text[], text[], text[], text[], text[], text[], bigint[], bigint[], text[], double precision[], bigint[], text[], text[], bigint[], text[]); Type: FUNCTION; Schema: casehive; Owner: -
--

CREATE FUNCTION casehive.append(a_tenant text[], a_name text[], a_version bigint[], a_count bigint[], a_at bigint[], a_events text[], a_wake_at bigint[], a_node bigint[], a_workers text[], a_snapshot text[], consumed_n bigint[], consumed_id bigint[], sent_n bigint[], sent_to text[], sent_body text[], r_n bigint[], r_list text[], r_key text[], r_status text[], r_name text[], r_body text[], t_tenant text[], t_span bigint[], t_start bigint[], t_name text[], t_amount double precision[], t_oldest bigint[], m_tenant text[], m_name text[], m_version bigint[], m_body text[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: prune(text, text[]); Type: FUNCTION; Schema: casehive; Owner: -
--

CREATE FUNCTION casehive.prune(of_tenant text, names text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: renew(bigint, interval, boolean, text[]); Type: FUNCTION; Schema: casehive; Owner: -
--

CREATE FUNCTION casehive.renew(own bigint, lease interval, is_serving boolean, has_offers text[]) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: commits; Type: TABLE; Schema: casehive; Owner: -
--

CREATE TABLE casehive.commits (
    "position" bigint NOT NULL,
    sid bigint NOT NULL,
    version bigint NOT NULL,
    at bigint NOT NULL,
    node bigint NOT NULL,
    events text NOT NULL
)
WITH (toast_tuple_target='8160');


--
-- Name: format; Type: TABLE; Schema: casehive; Owner: -
--

CREATE TABLE casehive.format (
    version bigint
);


--
-- Name: head; Type: TABLE; Schema: casehive; Owner: -
--

CREATE TABLE casehive.head (
    "position" bigint NOT NULL,
    node bigint NOT NULL
)
WITH (fillfactor='10');


--
-- Name: letters; Type: TABLE; Schema: casehive; Owner: -
--

CREATE TABLE casehive.letters (
    id bigint NOT NULL,
    tenant text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    body text NOT NULL
);


--
-- Name: letters_id_seq; Type: SEQUENCE; Schema: casehive; Owner: -
--

ALTER TABLE casehive.letters ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME casehive.letters_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: marks; Type: TABLE; Schema: casehive; Owner: -
--

CREATE TABLE casehive.marks (
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    body text NOT NULL
)
WITH (fillfactor='30');


--
-- Name: nodes; Type: TABLE; Schema: casehive; Owner: -
--

CREATE TABLE casehive.nodes (
    id bigint NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    serving boolean NOT NULL,
    offers text[] NOT NULL
);


--
-- Name: rows; Type: TABLE; Schema: casehive; Owner: -
--

CREATE TABLE casehive.rows (
    sid bigint NOT NULL,
    hash bigint NOT NULL,
    tenant text NOT NULL COLLATE pg_catalog."C",
    list text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    body text NOT NULL
);


--
-- Name: snapshots; Type: TABLE; Schema: casehive; Owner: -
--

CREATE TABLE casehive.snapshots (
    sid bigint NOT NULL,
    version bigint NOT NULL,
    state text NOT NULL
);


--
-- Name: streams; Type: TABLE; Schema: casehive; Owner: -
--

CREATE TABLE casehive.streams (
    sid bigint NOT NULL,
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    wake_at bigint,
    workers bigint[] NOT NULL
)
WITH (fillfactor='80');


--
-- Name: tallies; Type: TABLE; Schema: casehive; Owner: -
--

CREATE TABLE casehive.tallies (
    tenant text NOT NULL COLLATE pg_catalog."C",
    span bigint NOT NULL,
    start bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    amount double precision NOT NULL
)
WITH (fillfactor='50');


--
-- Data for Name: commits; Type: TABLE DATA; Schema: casehive; Owner: -
--

COPY casehive.commits ("position", sid, version, at, node, events) FROM stdin;
1	1	1	1798314596682	1	[{"type":"REVISION_APPLIED","revision":1,"digest":"a9d4ad659e81f8f380bd3a7edd6f4d1d","documents":{"project":{"agents":[{"name":"ada","capabilities":["work"],"do":[{"it":{"set":"${ 1 }"}}]},{"name":"remote","capabilities":["fetch"],"lease":"1s"},{"name":"paused","capabilities":["vote"],"do":[{"it":{"set":"${ 1 }"}}]},{"name":"voter","capabilities":["vote"],"do":[{"it":{"set":"${ 1 }"}}]}],"groups":[{"name":"crew","topology":"swarm","quorum":2,"members":["paused","voter"]}],"evolution":{"sources":["operator"],"trial":{"share":0.5,"maxDuration":"36500d","resultWithin":"36500d"}}},"definitions":[{"spec":{"bindings":[{"name":"ask","humanTask":{"outcomes":["APPROVED"]}}],"doneWhen":".outcome != null"},"name":"child"},{"spec":{"bindings":[{"name":"b","worker":{"capability":"work","input":"1","output":"{result: .}"}}],"doneWhen":".result != null"},"name":"main"},{"spec":{"bindings":[{"name":"fetch","forEach":"[1, 2]","worker":{"capability":"fetch","input":"$item","output":"{fetched: .}"}},{"name":"vote","group":"crew","worker":{"capability":"vote","input":"1","output":"{vote: .}"}},{"name":"child","subCase":{"name":"child","inputMapping":"{}","outputMapping":"{child: .outcome}"}},{"name":"timer","on":{"schedule":{"every":"5s"}},"signal":{"rang":true}}],"doneWhen":".fetched and .vote and .child and .rang"},"name":"open"}],"folder":null}}]
2	2	5	1798314596691	1	[{"type":"GROUP_FORMED","group":"crew","topology":"swarm","parent":null,"selfDetermination":0.3,"origin":"declared"},{"type":"MEMBER_JOINED","group":"crew","agent":"paused","provisioned":null},{"type":"MEMBER_JOINED","group":"crew","agent":"voter","provisioned":null},{"type":"GROUP_DECLARED","group":"crew","charter":{"topology":"swarm","members":["paused","voter"],"coordinator":null,"parent":null,"selfDetermination":0.3}},{"type":"GROUP_STATE_CHANGED","group":"crew","state":"ACTIVE"}]
3	3	4	1798314596735	1	[{"type":"IMPROVEMENT_PROPOSED","improvement":"imp-1","kind":"patch","category":null,"area":"execution","target":"agents/ada","by":"operator","concerns":[],"trial":{"share":null,"metric":".context.result == 2","alpha":null,"maxCases":null,"maxDuration":null,"resultWithin":null,"margin":null}},{"type":"IMPROVEMENT_DRAFTED","improvement":"imp-1","change":{"patch":{"do":[{"it":{"set":"${ 2 }"}}]},"edits":[{"path":["do"],"before":[{"it":{"set":"${ 1 }"}}],"after":[{"it":{"set":"${ 2 }"}}],"base":[{"it":{"set":"${ 1 }"}}],"anchored":true}],"changedPaths":[],"diff":null},"context":{}},{"type":"IMPROVEMENT_STARTED","improvement":"imp-1","change":{"patch":{"do":[{"it":{"set":"${ 2 }"}}]},"edits":[{"path":["do"],"before":[{"it":{"set":"${ 1 }"}}],"after":[{"it":{"set":"${ 2 }"}}],"base":[{"it":{"set":"${ 1 }"}}],"anchored":true}],"changedPaths":[],"diff":null},"trial":{"improvement":"imp-1","share":0.5,"metric":".context.result == 2","alpha":0.05,"maxCases":500,"maxDuration":"36500d","resultWithin":"36500d","margin":0.05}},{"type":"TICK_TRACED","tracedAt":"2026-12-26T19:49:56.735Z","breaker":"CLOSED","proposals":[{"improvement":"imp-1","category":null,"target":"agents/ada","gates":[{"gate":"conflict","decision":"PASS","reason":"it overlaps nothing that is running"}]}],"outcomes":[]}]
4	4	1	1798314596891	1	[{"type":"TRIAL_BEGAN","improvement":"imp-1","share":0.5,"metric":".context.result == 2","alpha":0.05,"maxCases":500,"maxDuration":"36500d","resultWithin":"36500d","margin":0.05}]
5	5	7	1798314596886	1	[{"type":"CASE_STARTED","caseId":"a57c84f795ffccc04a98d36f","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"trial","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.122,"trust":0.5,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":2},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":2}},{"type":"CASE_COMPLETED","outcome":"success"}]
6	4	3	1798314596917	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"a57c84f795ffccc04a98d36f","arm":"trial"},{"type":"TRIAL_CASE_ENDED","caseId":"a57c84f795ffccc04a98d36f","score":1.0,"broke":false}]
7	7	7	1798314596932	1	[{"type":"CASE_STARTED","caseId":"2c4ba710851d21235f4ebad3","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"trial","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.686,"trust":0.667,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":2},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":2}},{"type":"CASE_COMPLETED","outcome":"success"}]
8	4	5	1798314596947	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"2c4ba710851d21235f4ebad3","arm":"trial"},{"type":"TRIAL_CASE_ENDED","caseId":"2c4ba710851d21235f4ebad3","score":1.0,"broke":false}]
9	9	7	1798314596958	1	[{"type":"CASE_STARTED","caseId":"1e0d1cabd21616b55c5b960b","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"control","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.05,"trust":0.5,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":1},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":1}},{"type":"CASE_COMPLETED","outcome":"success"}]
10	4	7	1798314596974	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"1e0d1cabd21616b55c5b960b","arm":"control"},{"type":"TRIAL_CASE_ENDED","caseId":"1e0d1cabd21616b55c5b960b","score":0.0,"broke":false}]
11	11	7	1798314596985	1	[{"type":"CASE_STARTED","caseId":"93c1fd65698db32c64da245a","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"control","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.882,"trust":0.667,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":1},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":1}},{"type":"CASE_COMPLETED","outcome":"success"}]
12	4	9	1798314597004	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"93c1fd65698db32c64da245a","arm":"control"},{"type":"TRIAL_CASE_ENDED","caseId":"93c1fd65698db32c64da245a","score":0.0,"broke":false}]
14	4	11	1798314597031	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"8ee3e174fa8980e45bdef93c","arm":"trial"},{"type":"TRIAL_CASE_ENDED","caseId":"8ee3e174fa8980e45bdef93c","score":1.0,"broke":false}]
16	4	13	1798314597061	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"8c6e504e766d5ad646ae0c53","arm":"trial"},{"type":"TRIAL_CASE_ENDED","caseId":"8c6e504e766d5ad646ae0c53","score":1.0,"broke":false}]
18	4	15	1798314597084	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"f2498652e0b0c9b321b8d691","arm":"control"},{"type":"TRIAL_CASE_ENDED","caseId":"f2498652e0b0c9b321b8d691","score":0.0,"broke":false}]
22	4	19	1798314597141	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"f8dddb050b84b9fcdc46f3ee","arm":"control"},{"type":"TRIAL_CASE_ENDED","caseId":"f8dddb050b84b9fcdc46f3ee","score":0.0,"broke":false}]
23	23	7	1798314597149	1	[{"type":"CASE_STARTED","caseId":"2f78731531d3bcb68563d2e3","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"control","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.956,"trust":0.855,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":1},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":1}},{"type":"CASE_COMPLETED","outcome":"success"}]
28	4	25	1798314597224	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"e78c4ed70a203bcdb87c561e","arm":"trial"},{"type":"TRIAL_CASE_ENDED","caseId":"e78c4ed70a203bcdb87c561e","score":1.0,"broke":false}]
32	4	30	1798314597275	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"613bd4076244ab01d99f6f35","arm":"trial"},{"type":"TRIAL_CASE_ENDED","caseId":"613bd4076244ab01d99f6f35","score":1.0,"broke":false},{"type":"TRIAL_CLOSED","verdict":"BETTER"}]
34	3	6	1798314597300	1	[{"type":"IMPROVEMENT_JUDGED","improvement":"imp-1","trial":{"improvement":"imp-1","share":0.5,"metric":".context.result == 2","alpha":0.05,"maxCases":500,"maxDuration":"36500d","resultWithin":"36500d","margin":0.05,"verdict":"BETTER","pairs":7,"trial":{"cases":7,"mean":1.0},"control":{"cases":7,"mean":0.0},"fallAtMost":-0.6051,"curve":[[1,1.0,0.0],[2,1.0,0.0],[3,1.0,0.0],[4,1.0,0.0],[5,1.0,0.0],[6,1.0,0.0],[7,1.0,0.0]]}},{"type":"IMPROVEMENT_KEPT","improvement":"imp-1","reason":"it is better: 1.00 against 0.00 over 7 pairs of cases","baseline":{"good":14,"bad":0}}]
36	3	10	1798314597350	1	[{"type":"IMPROVEMENT_PROPOSED","improvement":"imp-2","kind":"patch","category":null,"area":"execution","target":"agents/ada","by":"operator","concerns":[],"trial":{"share":null,"metric":".context.result == 3","alpha":null,"maxCases":null,"maxDuration":null,"resultWithin":null,"margin":null}},{"type":"IMPROVEMENT_DRAFTED","improvement":"imp-2","change":{"patch":{"do":[{"it":{"set":"${ 3 }"}}]},"edits":[{"path":["do"],"before":[{"it":{"set":"${ 2 }"}}],"after":[{"it":{"set":"${ 3 }"}}],"base":[{"it":{"set":"${ 1 }"}}],"anchored":true}],"changedPaths":[],"diff":null},"context":{}},{"type":"IMPROVEMENT_STARTED","improvement":"imp-2","change":{"patch":{"do":[{"it":{"set":"${ 3 }"}}]},"edits":[{"path":["do"],"before":[{"it":{"set":"${ 2 }"}}],"after":[{"it":{"set":"${ 3 }"}}],"base":[{"it":{"set":"${ 1 }"}}],"anchored":true}],"changedPaths":[],"diff":null},"trial":{"improvement":"imp-2","share":0.5,"metric":".context.result == 3","alpha":0.05,"maxCases":500,"maxDuration":"36500d","resultWithin":"36500d","margin":0.05}},{"type":"TICK_TRACED","tracedAt":"2026-12-26T19:49:57.350Z","breaker":"CLOSED","proposals":[{"improvement":"imp-2","category":null,"target":"agents/ada","gates":[{"gate":"conflict","decision":"PASS","reason":"it overlaps nothing that is running"}]}],"outcomes":[]}]
37	37	1	1798314597538	1	[{"type":"TRIAL_BEGAN","improvement":"imp-2","share":0.5,"metric":".context.result == 3","alpha":0.05,"maxCases":500,"maxDuration":"36500d","resultWithin":"36500d","margin":0.05}]
39	37	3	1798314597568	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"5298571394de0cbd3e10a252","arm":"control"},{"type":"TRIAL_CASE_ENDED","caseId":"5298571394de0cbd3e10a252","score":0.0,"broke":false}]
44	44	7	1798314597639	1	[{"type":"CASE_STARTED","caseId":"db13fe264a940f612f764a44","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-2","arm":"trial","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.556,"trust":0.667,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":3},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":3}},{"type":"CASE_COMPLETED","outcome":"success"}]
46	46	7	1798314597674	1	[{"type":"CASE_STARTED","caseId":"1c6ae1738d1c56b1979b5bd7","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-2","arm":"control","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.899,"trust":0.749,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":2},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":2}},{"type":"CASE_COMPLETED","outcome":"success"}]
50	2	9	1798314597736	1	[{"type":"TOPOLOGY_CHANGED","group":"crew","from":"swarm","to":"mesh"},{"type":"CHANNEL_OPENED","id":"crew:group","kind":"group","group":"crew","member":null,"last_members":null},{"type":"CHANNEL_OPENED","id":"crew:relay","kind":"relay","group":"crew","member":null,"last_members":null},{"type":"CHANNEL_OPENED","id":"federation","kind":"federation","group":null,"member":null,"last_members":null}]
52	3	11	1798314597772	1	[{"type":"CONCERN_RAISED","source":"operator","category":"timeout","target":"agents/ada","area":"execution","detail":"","raisedAt":"2026-12-26T19:49:57.772Z"}]
13	13	7	1798314597022	1	[{"type":"CASE_STARTED","caseId":"8ee3e174fa8980e45bdef93c","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"trial","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.881,"trust":0.749,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":2},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":2}},{"type":"CASE_COMPLETED","outcome":"success"}]
15	15	7	1798314597049	1	[{"type":"CASE_STARTED","caseId":"8c6e504e766d5ad646ae0c53","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"trial","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.624,"trust":0.798,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":2},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":2}},{"type":"CASE_COMPLETED","outcome":"success"}]
20	4	17	1798314597112	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"d9573f44cb9cc845b0b22ae4","arm":"control"},{"type":"TRIAL_CASE_ENDED","caseId":"d9573f44cb9cc845b0b22ae4","score":0.0,"broke":false}]
21	21	7	1798314597128	1	[{"type":"CASE_STARTED","caseId":"f8dddb050b84b9fcdc46f3ee","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"control","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.93,"trust":0.831,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":1},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":1}},{"type":"CASE_COMPLETED","outcome":"success"}]
24	4	21	1798314597157	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"2f78731531d3bcb68563d2e3","arm":"control"},{"type":"TRIAL_CASE_ENDED","caseId":"2f78731531d3bcb68563d2e3","score":0.0,"broke":false}]
25	25	7	1798314597175	1	[{"type":"CASE_STARTED","caseId":"93670e11e6147ec3978ccfc5","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"control","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.951,"trust":0.872,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":1},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":1}},{"type":"CASE_COMPLETED","outcome":"success"}]
29	29	7	1798314597241	1	[{"type":"CASE_STARTED","caseId":"dc776d82fe09151749a24110","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"trial","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.771,"trust":0.854,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":2},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":2}},{"type":"CASE_COMPLETED","outcome":"success"}]
31	31	7	1798314597267	1	[{"type":"CASE_STARTED","caseId":"613bd4076244ab01d99f6f35","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"trial","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.996,"trust":0.871,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":2},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":2}},{"type":"CASE_COMPLETED","outcome":"success"}]
41	37	5	1798314597595	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"f3db9bd0363dbaf297ac0834","arm":"control"},{"type":"TRIAL_CASE_ENDED","caseId":"f3db9bd0363dbaf297ac0834","score":0.0,"broke":false}]
47	37	11	1798314597682	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"1c6ae1738d1c56b1979b5bd7","arm":"control"},{"type":"TRIAL_CASE_ENDED","caseId":"1c6ae1738d1c56b1979b5bd7","score":0.0,"broke":false}]
48	48	7	1798314597697	1	[{"type":"CASE_STARTED","caseId":"ecf8731e704cdacea06d7d92","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-2","arm":"trial","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.714,"trust":0.749,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":3},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":3}},{"type":"CASE_COMPLETED","outcome":"success"}]
56	56	3	1798314597857	1	[{"type":"CASE_STARTED","caseId":"b4bda4a989543975ad024d59","definition":{"name":"child","namespace":"default","version":"1"},"revision":1,"context":{},"lineage":{"root":"16c97a3d1ced253d079b6d01","parent":"16c97a3d1ced253d079b6d01","part":{"binding":"child"},"ancestors":["open"],"awaited":true,"attached":true,"budget":null}},{"type":"BINDING_FIRED","binding":"ask","charge":1},{"type":"BUDGET_ASKED","tasks":1,"cost":0.0}]
17	17	7	1798314597075	1	[{"type":"CASE_STARTED","caseId":"f2498652e0b0c9b321b8d691","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"control","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.781,"trust":0.749,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":1},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":1}},{"type":"CASE_COMPLETED","outcome":"success"}]
19	19	7	1798314597101	1	[{"type":"CASE_STARTED","caseId":"d9573f44cb9cc845b0b22ae4","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"control","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.833,"trust":0.798,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":1},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":1}},{"type":"CASE_COMPLETED","outcome":"success"}]
26	4	23	1798314597186	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"93670e11e6147ec3978ccfc5","arm":"control"},{"type":"TRIAL_CASE_ENDED","caseId":"93670e11e6147ec3978ccfc5","score":0.0,"broke":false}]
27	27	7	1798314597207	1	[{"type":"CASE_STARTED","caseId":"e78c4ed70a203bcdb87c561e","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"trial","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.936,"trust":0.83,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":2},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":2}},{"type":"CASE_COMPLETED","outcome":"success"}]
30	4	27	1798314597250	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"dc776d82fe09151749a24110","arm":"trial"},{"type":"TRIAL_CASE_ENDED","caseId":"dc776d82fe09151749a24110","score":1.0,"broke":false}]
33	33	7	1798314597295	1	[{"type":"CASE_STARTED","caseId":"3ee48346454ab93a1da38fde","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-1","arm":"trial","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.999,"trust":0.885,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":2},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":2}},{"type":"CASE_COMPLETED","outcome":"success"}]
38	38	7	1798314597554	1	[{"type":"CASE_STARTED","caseId":"5298571394de0cbd3e10a252","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-2","arm":"control","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.956,"trust":0.5,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":2},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":2}},{"type":"CASE_COMPLETED","outcome":"success"}]
40	40	7	1798314597585	1	[{"type":"CASE_STARTED","caseId":"f3db9bd0363dbaf297ac0834","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-2","arm":"control","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.632,"trust":0.667,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":2},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":2}},{"type":"CASE_COMPLETED","outcome":"success"}]
42	42	7	1798314597608	1	[{"type":"CASE_STARTED","caseId":"2bf92ba41414c216c5cf3057","definition":{"name":"main","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"de902e68fd4f00483ebaf257","by":"operator"},{"type":"BINDING_FIRED","binding":"b","charge":1},{"type":"TRIAL_ENTERED","improvement":"imp-2","arm":"trial","binding":"b","withRetries":false},{"type":"TASK_DISPATCHED","binding":"b","capability":"work","agent":"ada","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"ada","health":"READY","score":0.444,"trust":0.5,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASK_COMPLETED","binding":"b","capability":"work","agent":"ada","attempt":1,"durationMs":0,"cost":0.0,"output":3},{"type":"BINDING_COMPLETED","binding":"b","wrote":{"result":3}},{"type":"CASE_COMPLETED","outcome":"success"}]
43	37	7	1798314597624	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"2bf92ba41414c216c5cf3057","arm":"trial"},{"type":"TRIAL_CASE_ENDED","caseId":"2bf92ba41414c216c5cf3057","score":1.0,"broke":false}]
45	37	9	1798314597651	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"db13fe264a940f612f764a44","arm":"trial"},{"type":"TRIAL_CASE_ENDED","caseId":"db13fe264a940f612f764a44","score":1.0,"broke":false}]
49	37	13	1798314597713	1	[{"type":"TRIAL_CASE_ENTERED","caseId":"ecf8731e704cdacea06d7d92","arm":"trial"},{"type":"TRIAL_CASE_ENDED","caseId":"ecf8731e704cdacea06d7d92","score":1.0,"broke":false}]
51	51	1	1798314597748	1	[{"type":"AGENT_PAUSED","agent":"paused"}]
53	53	1	1798314597795	1	[{"type":"HEALTH_MEASURED","score":0.957333,"resultScore":1.0,"areas":{"autonomy":0.6,"cognitive-reasoning":1.0,"execution":1.0,"integration":1.0,"performance":1.0,"safety":1.0,"stability":1.0}}]
54	3	12	1798314597808	1	[{"type":"TICK_TRACED","tracedAt":"2026-12-26T19:49:57.808Z","breaker":"CLOSED","proposals":[{"improvement":null,"category":"timeout","target":"agents/ada","gates":[{"gate":"consensus","decision":"WAIT","reason":"1 of 2 declared sources agree: [operator]"},{"gate":"level","decision":"WAIT","reason":"execution is at L1"},{"gate":"category","decision":"PASS","reason":"timeout is not paused"}]}],"outcomes":[{"improvement":"imp-1","status":"KEPT"}]}]
57	55	10	1798314597867	1	[{"type":"TASK_COMPLETED","binding":"vote","item":0,"capability":"vote","agent":"voter","attempt":1,"durationMs":41,"cost":0.0,"output":1}]
59	59	10	1798314597873	1	[{"type":"CASE_STARTED","caseId":"2f2b08e2d45f012c7b4773ce","definition":{"name":"open","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"216b517fcc6b2066feb8f76a","by":"operator"},{"type":"TIMER_SET","binding":"timer","due":"2026-12-26T19:50:02.873Z"},{"type":"BINDING_FIRED","binding":"fetch","plan":{"each":[1,2]},"charge":1},{"type":"BINDING_FIRED","binding":"vote","plan":{"council":{"group":"crew","topology":"mesh","selfDetermination":0.3,"members":["paused","voter"],"coordinator":null,"quorum":2}},"charge":0},{"type":"BINDING_FIRED","binding":"child","charge":1},{"type":"SUB_CASE_STARTED","binding":"child","child":"6222e61c917e26209cd64e32","awaited":true},{"type":"ROUND_BEGAN","binding":"vote","round":1,"asks":[{"role":"member","capability":"vote","agents":["voter"]},{"role":"member","capability":"vote","agents":["paused"]}],"charge":2},{"type":"TASK_DISPATCHED","binding":"vote","item":0,"capability":"vote","agent":"voter","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"voter","health":"READY","score":0.891,"trust":0.667,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASKS_QUEUED","queues":[["fetch",{"edition":129139358240751,"agents":["remote"],"available":false}],["vote",{"edition":129139358240751,"agents":["paused"],"available":false}]]},{"type":"TASK_COMPLETED","binding":"vote","item":0,"capability":"vote","agent":"voter","attempt":1,"durationMs":0,"cost":0.0,"output":1}]
62	62	10	1798314597897	1	[{"type":"CASE_STARTED","caseId":"bcd4b00714f74370a0fa5e2c","definition":{"name":"open","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"216b517fcc6b2066feb8f76a","by":"operator"},{"type":"TIMER_SET","binding":"timer","due":"2026-12-26T19:50:02.897Z"},{"type":"BINDING_FIRED","binding":"fetch","plan":{"each":[1,2]},"charge":1},{"type":"BINDING_FIRED","binding":"vote","plan":{"council":{"group":"crew","topology":"mesh","selfDetermination":0.3,"members":["paused","voter"],"coordinator":null,"quorum":2}},"charge":0},{"type":"BINDING_FIRED","binding":"child","charge":1},{"type":"SUB_CASE_STARTED","binding":"child","child":"d8c43d74c6685c68059226ce","awaited":true},{"type":"ROUND_BEGAN","binding":"vote","round":1,"asks":[{"role":"member","capability":"vote","agents":["voter"]},{"role":"member","capability":"vote","agents":["paused"]}],"charge":2},{"type":"TASK_DISPATCHED","binding":"vote","item":0,"capability":"vote","agent":"voter","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"voter","health":"READY","score":0.849,"trust":0.749,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASKS_QUEUED","queues":[["fetch",{"edition":129139358240751,"agents":["remote"],"available":false}],["vote",{"edition":129139358240751,"agents":["paused"],"available":false}]]},{"type":"TASK_COMPLETED","binding":"vote","item":0,"capability":"vote","agent":"voter","attempt":1,"durationMs":0,"cost":0.0,"output":1}]
70	62	13	1798314597925	1	[{"type":"TASK_DISPATCHED","binding":"fetch","item":0,"capability":"fetch","agent":"remote","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"remote","health":"READY","score":0.665,"trust":0.5,"violations":{"latency":0,"attestation-rate":0}}]},"node":1}]
71	65	5	1798314597926	1	[{"type":"BUDGET_GRANTED","tasks":1},{"type":"HUMAN_TASK_OPENED","binding":"ask","number":1,"title":"ask","input":{},"outcomes":["APPROVED"],"candidateGroups":[],"candidateUsers":[],"restricted":false,"openedAt":"2026-12-26T19:49:57.926Z","expiresAt":null,"scope":null,"priority":null,"resultSchema":null}]
55	55	9	1798314597826	1	[{"type":"CASE_STARTED","caseId":"16c97a3d1ced253d079b6d01","definition":{"name":"open","namespace":"default","version":"1"},"revision":1,"context":{},"fingerprint":"216b517fcc6b2066feb8f76a","by":"operator"},{"type":"TIMER_SET","binding":"timer","due":"2026-12-26T19:50:02.826Z"},{"type":"BINDING_FIRED","binding":"fetch","plan":{"each":[1,2]},"charge":1},{"type":"BINDING_FIRED","binding":"vote","plan":{"council":{"group":"crew","topology":"mesh","selfDetermination":0.3,"members":["paused","voter"],"coordinator":null,"quorum":2}},"charge":0},{"type":"BINDING_FIRED","binding":"child","charge":1},{"type":"SUB_CASE_STARTED","binding":"child","child":"b4bda4a989543975ad024d59","awaited":true},{"type":"ROUND_BEGAN","binding":"vote","round":1,"asks":[{"role":"member","capability":"vote","agents":["voter"]},{"role":"member","capability":"vote","agents":["paused"]}],"charge":2},{"type":"TASK_DISPATCHED","binding":"vote","item":0,"capability":"vote","agent":"voter","attempt":1,"routing":{"reason":"it is the only candidate","candidates":[{"agent":"voter","health":"READY","score":0.701,"trust":0.5,"violations":{"latency":0,"attestation-rate":0}}]},"node":1},{"type":"TASKS_QUEUED","queues":[["fetch",{"edition":129139358240751,"agents":["remote"],"available":false}],["vote",{"edition":129139358240751,"agents":["paused"],"available":false}]]}]
58	55	11	1798314597878	1	[{"type":"BUDGET_DRAWN","child":"b4bda4a989543975ad024d59","tasks":1,"cost":0.0}]
60	56	5	1798314597883	1	[{"type":"BUDGET_GRANTED","tasks":1},{"type":"HUMAN_TASK_OPENED","binding":"ask","number":1,"title":"ask","input":{},"outcomes":["APPROVED"],"candidateGroups":[],"candidateUsers":[],"restricted":false,"openedAt":"2026-12-26T19:49:57.883Z","expiresAt":null,"scope":null,"priority":null,"resultSchema":null}]
63	55	12	1798314597899	1	[{"type":"SUB_CASE_STATUS","binding":"child","running":false}]
64	59	11	1798314597901	1	[{"type":"BUDGET_DRAWN","child":"6222e61c917e26209cd64e32","tasks":1,"cost":0.0}]
65	65	3	1798314597913	1	[{"type":"CASE_STARTED","caseId":"d8c43d74c6685c68059226ce","definition":{"name":"child","namespace":"default","version":"1"},"revision":1,"context":{},"lineage":{"root":"bcd4b00714f74370a0fa5e2c","parent":"bcd4b00714f74370a0fa5e2c","part":{"binding":"child"},"ancestors":["open"],"awaited":true,"attached":true,"budget":null}},{"type":"BINDING_FIRED","binding":"ask","charge":1},{"type":"BUDGET_ASKED","tasks":1,"cost":0.0}]
68	59	13	1798314597919	1	[{"type":"SUB_CASE_STATUS","binding":"child","running":false},{"type":"TASKS_QUEUED","queues":[["fetch",{"edition":129139358240751,"agents":["remote"],"available":true}],["vote",{"edition":129139358240751,"agents":["paused"],"available":false}]]}]
69	55	13	1798314597922	1	[{"type":"TASKS_QUEUED","queues":[["fetch",{"edition":129139358240751,"agents":["remote"],"available":true}],["vote",{"edition":129139358240751,"agents":["paused"],"available":false}]]}]
72	62	14	1798314597934	1	[{"type":"SUB_CASE_STATUS","binding":"child","running":false}]
73	55	14	1798314597942	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000","by":"operator"}]
74	55	15	1798314597955	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"11111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111","by":"operator"}]
61	61	3	1798314597892	1	[{"type":"CASE_STARTED","caseId":"6222e61c917e26209cd64e32","definition":{"name":"child","namespace":"default","version":"1"},"revision":1,"context":{},"lineage":{"root":"2f2b08e2d45f012c7b4773ce","parent":"2f2b08e2d45f012c7b4773ce","part":{"binding":"child"},"ancestors":["open"],"awaited":true,"attached":true,"budget":null}},{"type":"BINDING_FIRED","binding":"ask","charge":1},{"type":"BUDGET_ASKED","tasks":1,"cost":0.0}]
66	61	5	1798314597914	1	[{"type":"BUDGET_GRANTED","tasks":1},{"type":"HUMAN_TASK_OPENED","binding":"ask","number":1,"title":"ask","input":{},"outcomes":["APPROVED"],"candidateGroups":[],"candidateUsers":[],"restricted":false,"openedAt":"2026-12-26T19:49:57.914Z","expiresAt":null,"scope":null,"priority":null,"resultSchema":null}]
67	62	12	1798314597918	1	[{"type":"BUDGET_DRAWN","child":"d8c43d74c6685c68059226ce","tasks":1,"cost":0.0},{"type":"TASKS_QUEUED","queues":[["fetch",{"edition":129139358240751,"agents":["remote"],"available":true}],["vote",{"edition":129139358240751,"agents":["paused"],"available":false}]]}]
91	55	32	1798314598251	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"1818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818181818","by":"operator"}]
75	55	16	1798314597978	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"22222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222222","by":"operator"}]
76	55	17	1798314597998	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"33333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333333","by":"operator"}]
77	55	18	1798314598016	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"44444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444444","by":"operator"}]
78	55	19	1798314598034	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"55555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555555","by":"operator"}]
79	55	20	1798314598047	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"66666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666666","by":"operator"}]
80	55	21	1798314598069	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"77777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777777","by":"operator"}]
81	55	22	1798314598083	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"88888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888888","by":"operator"}]
82	55	23	1798314598100	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"99999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999999","by":"operator"}]
83	55	24	1798314598119	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"1010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010","by":"operator"}]
84	55	25	1798314598135	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"1111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111111","by":"operator"}]
85	55	26	1798314598150	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"1212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212121212","by":"operator"}]
86	55	27	1798314598165	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"1313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313131313","by":"operator"}]
87	55	28	1798314598183	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"1414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414","by":"operator"}]
88	55	29	1798314598197	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"1515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515151515","by":"operator"}]
89	55	30	1798314598211	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"1616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616","by":"operator"}]
90	55	31	1798314598229	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"1717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717171717","by":"operator"}]
92	55	33	1798314598268	1	[{"type":"SIGNAL_RECEIVED","path":["padding"],"value":"1919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919191919","by":"operator"}]
93	93	1	1798314598285	1	[{"type":"TOKEN_CREATED","hash":"9e5b6d9d81b96eb0025b34576a640b41b8c8db1b279eb5da","token":{"id":"884d0d780121","name":"remote","tenant":"default","role":"agent","groups":[],"agent":"remote","createdAt":"2026-12-26T19:49:58.281Z"}}]
\.


--
-- Data for Name: format; Type: TABLE DATA; Schema: casehive; Owner: -
--

COPY casehive.format (version) FROM stdin;
1
\.


--
-- Data for Name: head; Type: TABLE DATA; Schema: casehive; Owner: -
--

COPY casehive.head ("position", node) FROM stdin;
93	1
\.


--
-- Data for Name: letters; Type: TABLE DATA; Schema: casehive; Owner: -
--

COPY casehive.letters (id, tenant, stream, body) FROM stdin;
\.


--
-- Data for Name: marks; Type: TABLE DATA; Schema: casehive; Owner: -
--

COPY casehive.marks (tenant, name, version, body) FROM stdin;
default	work\tada	1798314597674000	{"body":"7ad9a4ac0056","clock":20,"successes":2.956515686856532,"failures":0.0,"surprise":0.0,"failing":false,"turned_at":0,"streak":3,"observations":3,"latency":{"bits":0,"observations":0,"broken":false},"attestation":{"bits":0,"observations":3,"broken":false},"trial":{"last":20,"interval":20},"declines":{}}
default	recent	1798314597897000	[{"bad":0,"samples":21},{"bad":0,"samples":24}]
default	vote\tvoter	1798314597897000	{"body":"c4341ecd55f5","clock":3,"successes":2.96435742261984,"failures":0.0,"surprise":0.0,"failing":false,"turned_at":0,"streak":3,"observations":3,"latency":{"bits":0,"observations":0,"broken":false},"attestation":{"bits":0,"observations":3,"broken":false},"trial":{"last":3,"interval":20},"declines":{}}
default	work\tada imp-1	1798314597295000	{"body":"7ad9a4ac0056","clock":15,"successes":7.629284618419783,"failures":0.0,"surprise":0.0,"failing":false,"turned_at":0,"streak":8,"observations":8,"latency":{"bits":0,"observations":0,"broken":false},"attestation":{"bits":0,"observations":8,"broken":false},"trial":{"last":15,"interval":20},"declines":{}}
default	work\tada imp-2	1798314597697000	{"body":"02fa0317e6ac","clock":21,"successes":2.960432633871611,"failures":0.0,"surprise":0.0,"failing":false,"turned_at":0,"streak":3,"observations":3,"latency":{"bits":0,"observations":0,"broken":false},"attestation":{"bits":0,"observations":3,"broken":false},"trial":{"last":21,"interval":20},"declines":{}}
\.


--
-- Data for Name: nodes; Type: TABLE DATA; Schema: casehive; Owner: -
--

COPY casehive.nodes (id, expires_at, serving, offers) FROM stdin;
1	2026-12-26 19:50:05.918366+00	t	{4557c1f6367524791b5fe5ab}
\.


--
-- Data for Name: rows; Type: TABLE DATA; Schema: casehive; Owner: -
--

COPY casehive.rows (sid, hash, tenant, list, key, status, name, body) FROM stdin;
5	5623213121911623162	default	cases		COMPLETED	main	{"id":"a57c84f795ffccc04a98d36f","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:56.886Z","endedAt":"2026-12-26T19:49:56.886Z","parentId":null,"cost":0.0}
7	5623213121911623162	default	cases		COMPLETED	main	{"id":"2c4ba710851d21235f4ebad3","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:56.932Z","endedAt":"2026-12-26T19:49:56.932Z","parentId":null,"cost":0.0}
9	5623213121911623162	default	cases		COMPLETED	main	{"id":"1e0d1cabd21616b55c5b960b","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:56.958Z","endedAt":"2026-12-26T19:49:56.958Z","parentId":null,"cost":0.0}
11	5623213121911623162	default	cases		COMPLETED	main	{"id":"93c1fd65698db32c64da245a","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:56.985Z","endedAt":"2026-12-26T19:49:56.985Z","parentId":null,"cost":0.0}
13	5623213121911623162	default	cases		COMPLETED	main	{"id":"8ee3e174fa8980e45bdef93c","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.022Z","endedAt":"2026-12-26T19:49:57.022Z","parentId":null,"cost":0.0}
15	5623213121911623162	default	cases		COMPLETED	main	{"id":"8c6e504e766d5ad646ae0c53","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.049Z","endedAt":"2026-12-26T19:49:57.049Z","parentId":null,"cost":0.0}
17	5623213121911623162	default	cases		COMPLETED	main	{"id":"f2498652e0b0c9b321b8d691","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.075Z","endedAt":"2026-12-26T19:49:57.075Z","parentId":null,"cost":0.0}
19	5623213121911623162	default	cases		COMPLETED	main	{"id":"d9573f44cb9cc845b0b22ae4","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.101Z","endedAt":"2026-12-26T19:49:57.101Z","parentId":null,"cost":0.0}
21	5623213121911623162	default	cases		COMPLETED	main	{"id":"f8dddb050b84b9fcdc46f3ee","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.128Z","endedAt":"2026-12-26T19:49:57.128Z","parentId":null,"cost":0.0}
23	5623213121911623162	default	cases		COMPLETED	main	{"id":"2f78731531d3bcb68563d2e3","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.149Z","endedAt":"2026-12-26T19:49:57.149Z","parentId":null,"cost":0.0}
25	5623213121911623162	default	cases		COMPLETED	main	{"id":"93670e11e6147ec3978ccfc5","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.175Z","endedAt":"2026-12-26T19:49:57.175Z","parentId":null,"cost":0.0}
27	5623213121911623162	default	cases		COMPLETED	main	{"id":"e78c4ed70a203bcdb87c561e","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.207Z","endedAt":"2026-12-26T19:49:57.207Z","parentId":null,"cost":0.0}
29	5623213121911623162	default	cases		COMPLETED	main	{"id":"dc776d82fe09151749a24110","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.241Z","endedAt":"2026-12-26T19:49:57.241Z","parentId":null,"cost":0.0}
31	5623213121911623162	default	cases		COMPLETED	main	{"id":"613bd4076244ab01d99f6f35","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.267Z","endedAt":"2026-12-26T19:49:57.267Z","parentId":null,"cost":0.0}
33	5623213121911623162	default	cases		COMPLETED	main	{"id":"3ee48346454ab93a1da38fde","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.295Z","endedAt":"2026-12-26T19:49:57.295Z","parentId":null,"cost":0.0}
38	5623213121911623162	default	cases		COMPLETED	main	{"id":"5298571394de0cbd3e10a252","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.554Z","endedAt":"2026-12-26T19:49:57.554Z","parentId":null,"cost":0.0}
40	5623213121911623162	default	cases		COMPLETED	main	{"id":"f3db9bd0363dbaf297ac0834","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.585Z","endedAt":"2026-12-26T19:49:57.585Z","parentId":null,"cost":0.0}
42	5623213121911623162	default	cases		COMPLETED	main	{"id":"2bf92ba41414c216c5cf3057","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.608Z","endedAt":"2026-12-26T19:49:57.608Z","parentId":null,"cost":0.0}
44	5623213121911623162	default	cases		COMPLETED	main	{"id":"db13fe264a940f612f764a44","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.639Z","endedAt":"2026-12-26T19:49:57.639Z","parentId":null,"cost":0.0}
46	5623213121911623162	default	cases		COMPLETED	main	{"id":"1c6ae1738d1c56b1979b5bd7","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.674Z","endedAt":"2026-12-26T19:49:57.674Z","parentId":null,"cost":0.0}
48	5623213121911623162	default	cases		COMPLETED	main	{"id":"ecf8731e704cdacea06d7d92","name":"main","namespace":"default","version":"1","status":"COMPLETED","outcome":"success","reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.697Z","endedAt":"2026-12-26T19:49:57.697Z","parentId":null,"cost":0.0}
55	-8066623329814091159	default	queue	b4d63a8014b9bde043f9e364		{"edition":129139358240751,"agents":["paused"],"available":false}	
55	3319187321157157231	default	councils	1d5b0995b6e288e506df062d		crew	
59	-5542467458367862496	default	cases		RUNNING	open	{"id":"2f2b08e2d45f012c7b4773ce","name":"open","namespace":"default","version":"1","status":"RUNNING","outcome":null,"reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.873Z","endedAt":null,"parentId":null,"cost":0.0}
56	-8407527051176701149	default	cases		WAITING	child	{"id":"b4bda4a989543975ad024d59","name":"child","namespace":"default","version":"1","status":"WAITING","outcome":null,"reason":null,"waitingFor":[{"kind":"humanTask","detail":"a person to answer \\"ask\\"","binding":"ask","inboxId":"b4bda4a989543975ad024d59-1"}],"startedAt":"2026-12-26T19:49:57.857Z","endedAt":null,"parentId":"16c97a3d1ced253d079b6d01","cost":0.0}
61	-8407527051176701149	default	cases		WAITING	child	{"id":"6222e61c917e26209cd64e32","name":"child","namespace":"default","version":"1","status":"WAITING","outcome":null,"reason":null,"waitingFor":[{"kind":"humanTask","detail":"a person to answer \\"ask\\"","binding":"ask","inboxId":"6222e61c917e26209cd64e32-1"}],"startedAt":"2026-12-26T19:49:57.892Z","endedAt":null,"parentId":"2f2b08e2d45f012c7b4773ce","cost":0.0}
61	-6939563903564495251	default	inbox	2026-12-26T19:49:57.914Z000000016222e61c917e26209cd64e32-1			{"id":"6222e61c917e26209cd64e32-1","kind":"humanTask","caseId":"6222e61c917e26209cd64e32","binding":"ask","number":1,"title":"ask","input":{},"outcomes":["APPROVED"],"candidateGroups":[],"candidateUsers":[],"restricted":false,"openedAt":"2026-12-26T19:49:57.914Z","expiresAt":null,"scope":null,"priority":null,"resultSchema":null}
62	-1670655195724894593	default	queue	45134283b2d545369f6ec2e4		{"edition":129139358240751,"agents":["remote"],"available":true}	
59	-8066623329814091159	default	queue	b4d63a8014b9bde043f9e364		{"edition":129139358240751,"agents":["paused"],"available":false}	
59	3319187321157157231	default	councils	1d5b0995b6e288e506df062d		crew	
62	-5542467458367862496	default	cases		RUNNING	open	{"id":"bcd4b00714f74370a0fa5e2c","name":"open","namespace":"default","version":"1","status":"RUNNING","outcome":null,"reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.897Z","endedAt":null,"parentId":null,"cost":0.0}
62	-8066623329814091159	default	queue	b4d63a8014b9bde043f9e364		{"edition":129139358240751,"agents":["paused"],"available":false}	
62	3319187321157157231	default	councils	1d5b0995b6e288e506df062d		crew	
65	-6939563903564495251	default	inbox	2026-12-26T19:49:57.926Z00000001d8c43d74c6685c68059226ce-1			{"id":"d8c43d74c6685c68059226ce-1","kind":"humanTask","caseId":"d8c43d74c6685c68059226ce","binding":"ask","number":1,"title":"ask","input":{},"outcomes":["APPROVED"],"candidateGroups":[],"candidateUsers":[],"restricted":false,"openedAt":"2026-12-26T19:49:57.926Z","expiresAt":null,"scope":null,"priority":null,"resultSchema":null}
56	-6939563903564495251	default	inbox	2026-12-26T19:49:57.883Z00000001b4bda4a989543975ad024d59-1			{"id":"b4bda4a989543975ad024d59-1","kind":"humanTask","caseId":"b4bda4a989543975ad024d59","binding":"ask","number":1,"title":"ask","input":{},"outcomes":["APPROVED"],"candidateGroups":[],"candidateUsers":[],"restricted":false,"openedAt":"2026-12-26T19:49:57.883Z","expiresAt":null,"scope":null,"priority":null,"resultSchema":null}
59	-1670655195724894593	default	queue	45134283b2d545369f6ec2e4		{"edition":129139358240751,"agents":["remote"],"available":true}	
55	-5542467458367862496	default	cases		RUNNING	open	{"id":"16c97a3d1ced253d079b6d01","name":"open","namespace":"default","version":"1","status":"RUNNING","outcome":null,"reason":null,"waitingFor":[],"startedAt":"2026-12-26T19:49:57.826Z","endedAt":null,"parentId":null,"cost":0.0}
55	-1670655195724894593	default	queue	45134283b2d545369f6ec2e4		{"edition":129139358240751,"agents":["remote"],"available":true}	
65	-8407527051176701149	default	cases		WAITING	child	{"id":"d8c43d74c6685c68059226ce","name":"child","namespace":"default","version":"1","status":"WAITING","outcome":null,"reason":null,"waitingFor":[{"kind":"humanTask","detail":"a person to answer \\"ask\\"","binding":"ask","inboxId":"d8c43d74c6685c68059226ce-1"}],"startedAt":"2026-12-26T19:49:57.913Z","endedAt":null,"parentId":"bcd4b00714f74370a0fa5e2c","cost":0.0}
\.


--
-- Data for Name: snapshots; Type: TABLE DATA; Schema: casehive; Owner: -
--

COPY casehive.snapshots (sid, version, state) FROM stdin;
55	28	{"id":"16c97a3d1ced253d079b6d01","definition":{"name":"open","namespace":"default","version":"1"},"revision":1,"context":{"padding":"1414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414141414"},"cost_cap":null,"children":["b4bda4a989543975ad024d59"],"retried_as":null,"system":null,"retry_of":null,"fingerprint":"216b517fcc6b2066feb8f76a","lineage":null,"started_at":"2026-12-26T19:49:57.826Z","ended":null,"suspended":false,"changes":15,"writers":{"padding":null},"goals":[],"milestones":{},"bindings":{"child":{"fired":1,"seen":0,"timer":null,"events":[],"firing":{"serial":3,"context":{},"event":null,"plan":"one","asked":1,"open":{"0":{"Child":{"id":"b4bda4a989543975ad024d59","running":false}}},"results":{},"attempts":0,"history":[]},"last":null,"unfinished":null,"redo":false},"fetch":{"fired":1,"seen":0,"timer":null,"events":[],"firing":{"serial":1,"context":{},"event":null,"plan":{"each":[1,2]},"asked":2,"open":{"0":"New","1":"New"},"results":{},"attempts":0,"history":[]},"last":null,"unfinished":null,"redo":false},"timer":{"fired":0,"seen":0,"timer":"2026-12-26T19:50:02.826Z","events":[],"firing":null,"last":null,"unfinished":null,"redo":false},"vote":{"fired":1,"seen":0,"timer":null,"events":[],"firing":{"serial":2,"context":{},"event":null,"plan":{"council":{"group":"crew","topology":"mesh","selfDetermination":0.3,"members":["paused","voter"],"coordinator":null,"quorum":2,"seats":[{"round":1,"ask":{"role":"member","capability":"vote","agents":["voter"]},"agent":"voter","ended_at":"2026-12-26T19:49:57.867Z","error":null,"delegated":[]},{"round":1,"ask":{"role":"member","capability":"vote","agents":["paused"]},"agent":null,"ended_at":null,"error":null,"delegated":[]}]}},"asked":2,"open":{"1":"New"},"results":{"0":1},"attempts":1,"history":[]},"last":null,"unfinished":null,"redo":false}},"errors":{},"queues":[["fetch",{"edition":129139358240751,"agents":["remote"],"available":true}],["vote",{"edition":129139358240751,"agents":["paused"],"available":false}]],"events_seen":[],"agents":[{"name":"voter","completed":1,"failed":0,"declined":0,"expired":0,"cost":0.0}],"contributions":[{"binding":"vote","capability":"vote","agent":"voter","completed":1,"failed":0}],"culprit":null,"slowest":["voter",41],"messages":[],"signals":[],"recalling":"NotYet","trials":[],"scored":[],"worked":[334,"2026-12-26T19:49:58.183Z"],"ledger":{"tasks":5,"cost":0.0,"tasks_asked":0,"cost_told":0.0,"tasks_granted":0},"dispatches":1,"questions":0,"firings":3}
\.


--
-- Data for Name: streams; Type: TABLE DATA; Schema: casehive; Owner: -
--

COPY casehive.streams (sid, tenant, name, version, wake_at, workers) FROM stdin;
1	default	config/project	1	\N	{}
5	default	case/a57c84f795ffccc04a98d36f	7	\N	{}
7	default	case/2c4ba710851d21235f4ebad3	7	\N	{}
65	default	case/d8c43d74c6685c68059226ce	5	\N	{}
9	default	case/1e0d1cabd21616b55c5b960b	7	\N	{}
62	default	case/bcd4b00714f74370a0fa5e2c	14	0	{1}
11	default	case/93c1fd65698db32c64da245a	7	\N	{}
13	default	case/8ee3e174fa8980e45bdef93c	7	\N	{}
15	default	case/8c6e504e766d5ad646ae0c53	7	\N	{}
17	default	case/f2498652e0b0c9b321b8d691	7	\N	{}
19	default	case/d9573f44cb9cc845b0b22ae4	7	\N	{}
21	default	case/f8dddb050b84b9fcdc46f3ee	7	\N	{}
23	default	case/2f78731531d3bcb68563d2e3	7	\N	{}
25	default	case/93670e11e6147ec3978ccfc5	7	\N	{}
27	default	case/e78c4ed70a203bcdb87c561e	7	\N	{}
29	default	case/dc776d82fe09151749a24110	7	\N	{}
31	default	case/613bd4076244ab01d99f6f35	7	\N	{}
4	default	trial/imp-1	30	\N	{}
33	default	case/3ee48346454ab93a1da38fde	7	\N	{}
38	default	case/5298571394de0cbd3e10a252	7	\N	{}
40	default	case/f3db9bd0363dbaf297ac0834	7	\N	{}
42	default	case/2bf92ba41414c216c5cf3057	7	\N	{}
44	default	case/db13fe264a940f612f764a44	7	\N	{}
46	default	case/1c6ae1738d1c56b1979b5bd7	7	\N	{}
48	default	case/ecf8731e704cdacea06d7d92	7	\N	{}
37	default	trial/imp-2	13	4951914597538	{}
2	default	society/groups	9	\N	{}
51	default	pauses/agents	1	\N	{}
53	default	health/2026-12-26T19	1	\N	{}
3	default	evolution/improvements	12	\N	{}
56	default	case/b4bda4a989543975ad024d59	5	\N	{}
55	default	case/16c97a3d1ced253d079b6d01	33	1798314602826	{}
93	_system	access/tokens	1	\N	{}
61	default	case/6222e61c917e26209cd64e32	5	\N	{}
59	default	case/2f2b08e2d45f012c7b4773ce	13	1798314602873	{}
\.


--
-- Data for Name: tallies; Type: TABLE DATA; Schema: casehive; Owner: -
--

COPY casehive.tallies (tenant, span, start, name, amount) FROM stdin;
default	1000	1798314596000	area\tautonomy\t	1
default	1000	1798314596000	area\tintegration\tmain	4
default	1000	1798314596000	area\tperformance\tmain	4
default	1000	1798314596000	area\tsafety\tmain	4
default	1000	1798314596000	area\tstability\tmain	4
default	60000	1798314540000	area\tcognitive-reasoning\tmain	21
default	60000	1798314540000	area\texecution\tmain	21
default	60000	1798314540000	area\tintegration\tmain	21
default	60000	1798314540000	area\tperformance\tmain	21
default	60000	1798314540000	area\tsafety\tmain	21
default	60000	1798314540000	area\tstability\tmain	21
default	3600000	1798311600000	agent\tada\tcompleted	21
default	3600000	1798311600000	area\tcognitive-reasoning\tmain	21
default	3600000	1798311600000	area\texecution\tmain	21
default	3600000	1798311600000	area\tintegration\tmain	21
default	3600000	1798311600000	area\tperformance\tmain	21
default	60000	1798314540000	area\tautonomy\t	2
default	3600000	1798311600000	area\tautonomy\t	2
default	3600000	1798311600000	area\tsafety\tmain	21
default	3600000	1798311600000	area\tstability\tmain	21
default	1000	1798314597000	agent\tada\tcompleted	17
default	1000	1798314597000	area\tcognitive-reasoning\tmain	17
default	60000	1798314540000	agent\tada\tcompleted	21
default	1000	1798314597000	watch\timp-1\tcompleted	3
default	1000	1798314596000	agent\tada\tcompleted	4
default	1000	1798314596000	area\tcognitive-reasoning\tmain	4
default	1000	1798314596000	area\texecution\tmain	4
default	1000	1798314597000	area\tcognitive-reasoning\t	1
default	60000	1798314540000	area\tcognitive-reasoning\t	1
default	3600000	1798311600000	area\tcognitive-reasoning\t	1
default	1000	1798314597000	area\tautonomy\t	1
default	1000	1798314597000	area\tperception\topen	4
default	1000	1798314598000	area\tperception\topen	16
default	60000	1798314540000	area\tperception\topen	20
default	3600000	1798311600000	area\tperception\topen	20
default	1000	1798314597000	area\texecution\tmain	17
default	1000	1798314597000	area\tintegration\tmain	17
default	1000	1798314597000	area\tperformance\tmain	17
default	1000	1798314597000	area\tsafety\tmain	17
default	1000	1798314597000	area\tstability\tmain	17
default	1000	1798314597000	agent\tvoter\tcompleted	3
default	1000	1798314597000	area\texecution\topen	3
default	1000	1798314597000	area\tintegration\topen	3
default	60000	1798314540000	watch\timp-1\tcompleted	3
default	3600000	1798311600000	watch\timp-1\tcompleted	3
default	60000	1798314540000	agent\tvoter\tcompleted	3
default	1000	1798314597000	watch\timp-1\tpatched	3
default	60000	1798314540000	area\texecution\topen	3
default	60000	1798314540000	watch\timp-1\tpatched	3
default	60000	1798314540000	area\tintegration\topen	3
default	3600000	1798311600000	watch\timp-1\tpatched	3
default	3600000	1798311600000	agent\tvoter\tcompleted	3
default	1000	1798314597000	watch\timp-1\tstarted	12
default	1000	1798314597000	agent\tvoter\tmillis	41
default	60000	1798314540000	agent\tvoter\tmillis	41
default	60000	1798314540000	watch\timp-1\tstarted	12
default	3600000	1798311600000	watch\timp-1\tstarted	12
default	3600000	1798311600000	agent\tvoter\tmillis	41
default	3600000	1798311600000	area\texecution\topen	3
default	3600000	1798311600000	area\tintegration\topen	3
\.


--
-- Name: letters_id_seq; Type: SEQUENCE SET; Schema: casehive; Owner: -
--

SELECT pg_catalog.setval('casehive.letters_id_seq', 57, true);


--
-- Name: commits commits_pkey; Type: CONSTRAINT; Schema: casehive; Owner: -
--

ALTER TABLE ONLY casehive.commits
    ADD CONSTRAINT commits_pkey PRIMARY KEY ("position");


--
-- Name: commits commits_sid_version_key; Type: CONSTRAINT; Schema: casehive; Owner: -
--

ALTER TABLE ONLY casehive.commits
    ADD CONSTRAINT commits_sid_version_key UNIQUE (sid, version);


--
-- Name: letters letters_pkey; Type: CONSTRAINT; Schema: casehive; Owner: -
--

ALTER TABLE ONLY casehive.letters
    ADD CONSTRAINT letters_pkey PRIMARY KEY (id);


--
-- Name: marks marks_pkey; Type: CONSTRAINT; Schema: casehive; Owner: -
--

ALTER TABLE ONLY casehive.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (tenant, name);


--
-- Name: nodes nodes_pkey; Type: CONSTRAINT; Schema: casehive; Owner: -
--

ALTER TABLE ONLY casehive.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (id);


--
-- Name: rows rows_pkey; Type: CONSTRAINT; Schema: casehive; Owner: -
--

ALTER TABLE ONLY casehive.rows
    ADD CONSTRAINT rows_pkey PRIMARY KEY (tenant, list, sid, key);


--
-- Name: snapshots snapshots_pkey; Type: CONSTRAINT; Schema: casehive; Owner: -
--

ALTER TABLE ONLY casehive.snapshots
    ADD CONSTRAINT snapshots_pkey PRIMARY KEY (sid);


--
-- Name: streams streams_pkey; Type: CONSTRAINT; Schema: casehive; Owner: -
--

ALTER TABLE ONLY casehive.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (sid);


--
-- Name: streams streams_tenant_name_key; Type: CONSTRAINT; Schema: casehive; Owner: -
--

ALTER TABLE ONLY casehive.streams
    ADD CONSTRAINT streams_tenant_name_key UNIQUE (tenant, name);


--
-- Name: tallies tallies_pkey; Type: CONSTRAINT; Schema: casehive; Owner: -
--

ALTER TABLE ONLY casehive.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (tenant, span, start, name);


--
-- Name: letters_by_stream; Type: INDEX; Schema: casehive; Owner: -
--

CREATE INDEX letters_by_stream ON casehive.letters USING btree (tenant, stream, id);


--
-- Name: rows_by_both; Type: INDEX; Schema: casehive; Owner: -
--

CREATE INDEX rows_by_both ON casehive.rows USING btree (tenant, list, hash, status, sid, key);


--
-- Name: rows_by_name; Type: INDEX; Schema: casehive; Owner: -
--

CREATE INDEX rows_by_name ON casehive.rows USING btree (tenant, list, hash, sid, key);


--
-- Name: rows_by_status; Type: INDEX; Schema: casehive; Owner: -
--

CREATE INDEX rows_by_status ON casehive.rows USING btree (tenant, list, status, sid, key);


--
-- Name: streams_due; Type: INDEX; Schema: casehive; Owner: -
--

CREATE INDEX streams_due ON casehive.streams USING btree (wake_at, tenant, name) WHERE (wake_at IS NOT NULL);


--
-- PostgreSQL database dump complete
--


