-- A case's state now has the paths of its default fields, which follow from its first event.
DELETE FROM snapshots WHERE sid IN (SELECT sid FROM streams WHERE name GLOB 'case/*');

-- Each case gets the row that it is searched by, with its start, its revision and its id.
INSERT INTO rows
SELECT r.tenant, 'search', r.sid, substr(r.body, instr(r.body, '"startedAt":"') + 13, 24),
       (SELECT CAST(substr(events, instr(events, '},"revision":') + 13, 20) AS INTEGER) || ''
        FROM commits WHERE sid = r.sid ORDER BY version LIMIT 1),
       '', substr(s.name, 6)
FROM rows r JOIN streams s USING (sid) WHERE r.list = 'cases';
