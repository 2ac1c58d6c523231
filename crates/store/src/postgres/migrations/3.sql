-- A case's state now has the paths of its default fields, which follow from its first event.
DELETE FROM snapshots p USING streams s WHERE s.sid = p.sid AND s.name LIKE 'case/%';
