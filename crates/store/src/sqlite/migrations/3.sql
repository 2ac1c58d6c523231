-- A case's state now has the paths of its default fields, which follow from its first event.
DELETE FROM snapshots WHERE sid IN (SELECT sid FROM streams WHERE name GLOB 'case/*');
