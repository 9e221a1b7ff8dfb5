-- The fields and the reads of the made-up company. `scale.fields` names a contract's fields.
SET LOCAL work_mem = '256MB';
SET LOCAL maintenance_work_mem = '512MB';
ANALYZE;

UPDATE governance_track t SET head_id = v.id FROM governance_version v WHERE v.track_id = t.id;
UPDATE governance_contract c SET latest_id = v.id FROM governance_version v WHERE v.contract_id = c.id;

INSERT INTO governance_fieldentry (track_id, path, name, type, meaning, folded, removed)
SELECT t.id, c.slug || '.' || f, f, 'string', 'The ' || f || '.', c.slug || '.' || f || ' the ' || f || '.', false
FROM governance_track t JOIN governance_contract c ON c.id = t.contract_id,
  unnest(current_setting('scale.fields')::text[]) f;

-- A subscriber reads five fields, and a login that belongs to nobody reads five of one contract in seven.
-- Each read them on 50 days running: until yesterday or, for one in three, until 11 days ago.
WITH strangers AS (SELECT array_agg(id) AS ids FROM governance_reader WHERE login LIKE 'adhoc%'),
reading AS (
  SELECT s.track_id, l.reader_id, s.fields, CASE WHEN s.id % 3 = 0 THEN 11 ELSE 1 END AS back
  FROM governance_subscription s JOIN governance_reader_consumers l USING (consumer_id)
  UNION ALL
  SELECT t.id, ids[1 + t.id / 7 % cardinality(ids)], '[]', 1 FROM governance_track t, strangers WHERE t.id % 7 = 0
)
INSERT INTO governance_fielduse
  (track_id, field, "column", reader_id, last_read_at, last_named_at, last_evidence, first_day, days)
SELECT track_id, path, path, reader_id, at, at, 'named', current_date - back - 49, '\xffffffffffff03'
FROM reading JOIN governance_track t ON t.id = track_id JOIN governance_contract c ON c.id = t.contract_id,
  generate_series(0, 4) n,
  coalesce(fields ->> n, c.slug || '.' || (current_setting('scale.fields')::text[])[n + 1]) path,
  LATERAL (SELECT current_date - back + time '09:00' AS at) latest;

-- Building the indexes afterwards is several times as fast. Rows lie in the order of their days, as uploads leave them.
ANALYZE governance_fielduse;
DO $$
DECLARE
  rebuild text[] := '{}';
  item record;
  statement text;
BEGIN
  FOR item IN SELECT conname, pg_get_constraintdef(oid) AS def FROM pg_constraint
    WHERE conrelid = 'governance_dailyread'::regclass AND contype IN ('p', 'u') LOOP
    rebuild := rebuild || format('ALTER TABLE governance_dailyread ADD CONSTRAINT %I %s', item.conname, item.def);
    EXECUTE format('ALTER TABLE governance_dailyread DROP CONSTRAINT %I', item.conname);
  END LOOP;
  FOR item IN SELECT indexname, indexdef FROM pg_indexes WHERE tablename = 'governance_dailyread' LOOP
    rebuild := rebuild || item.indexdef;
    EXECUTE format('DROP INDEX %I', item.indexname);
  END LOOP;

  CREATE TEMPORARY TABLE sourced ON COMMIT DROP AS
  SELECT u.id, u.first_day, b.source_id FROM governance_fielduse u
    JOIN governance_track t ON t.id = u.track_id JOIN governance_binding b USING (contract_id);
  CREATE INDEX ON sourced (source_id);
  ANALYZE sourced;
  FOR item IN SELECT id, source_id, covers_from::date AS day, covers_from + '9 hours' AS at
    FROM governance_batch ORDER BY covers_from, id LOOP
    WITH written AS (
      INSERT INTO governance_dailyread (use_id, batch_id, day, evidence, count, first_at, last_at)
      SELECT id, item.id, item.day, 'named', 1 + (id + item.id) % 40, item.at - interval '1 hour', item.at
      FROM sourced WHERE source_id = item.source_id AND item.day BETWEEN first_day AND first_day + 49 RETURNING 1
    )
    UPDATE governance_batch SET rows = (SELECT count(*) FROM written) WHERE id = item.id;
  END LOOP;

  FOREACH statement IN ARRAY rebuild LOOP
    EXECUTE statement;
  END LOOP;
END $$;
