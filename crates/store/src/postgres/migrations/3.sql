-- A case's state now has the paths of its default fields, which follow from its first event.
DELETE FROM snapshots p USING streams s WHERE s.sid = p.sid AND s.name LIKE 'case/%';

-- Each case gets the row that it is searched by, with its start, its revision and its id.
INSERT INTO rows
SELECT r.sid, hashtextextended('', 0), r.tenant, 'search', substring(r.body FROM '"startedAt":"([^"]*)"'),
       (SELECT substring(events FROM '\},"revision":(\d+)') FROM commits WHERE sid = r.sid ORDER BY version LIMIT 1),
       '', (SELECT substr(name, 6) FROM streams WHERE sid = r.sid)
FROM rows r WHERE r.list = 'cases';

-- A search reads this alone, and not the table, in which those rows lie among all the others.
CREATE INDEX rows_by_text ON rows (tenant, sid) INCLUDE (key, body) WHERE list = 'search';

CREATE FUNCTION prune_listed(of_tenant text, of_list text, until text, names text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM head FOR UPDATE;
    PERFORM prune_streams(of_tenant, ARRAY(
        SELECT name FROM streams s WHERE tenant = of_tenant AND name = ANY (names)
        AND (SELECT true FROM rows WHERE tenant = of_tenant AND list = of_list AND sid = s.sid AND key <= until LIMIT 1)
        AND (SELECT true FROM letters WHERE tenant = of_tenant AND stream = s.name LIMIT 1) IS NULL));
END $$;
