-- What the company's rows would have left behind: deliveries, inbox items, runs and the audit trail.
INSERT INTO governance_addressee (notice_id, address)
SELECT n.id, c.contact FROM governance_notice n JOIN governance_consumer c ON c.id = n.consumer_id;

INSERT INTO governance_inboxitem (notice_id, user_id, read_at)
SELECT n.id, user_id, CASE WHEN n.id % 2 = 0 THEN n.sent_at END
FROM governance_notice n JOIN governance_membership USING (team_id);

INSERT INTO governance_delivery
  (id, uid, team_id, channel_id, kind, address, destination, state, attempts, failures, due_at, error, created_at, finished_at)
SELECT n.id, gen_random_uuid(), team_id, c.id, 'email', '', 'email:' || c.target, 'sent', 1, 0, sent_at, '', sent_at, sent_at
FROM governance_notice n JOIN governance_channel c USING (team_id);
SELECT setval(pg_get_serial_sequence('governance_delivery', 'id'), max(id)) FROM governance_delivery;
INSERT INTO governance_delivery_notices (delivery_id, notice_id) SELECT id, id FROM governance_delivery;

INSERT INTO governance_run (track_id, "table", key, run_id, at, data_time, backfill, judged, passed, rows, valid,
  violations, measurements, latency, drift, reported_by_id)
SELECT t.id, c.slug, back, '', current_date - back, current_date - back, false, true, true, 1000, 1000,
  '[]', '{}', '{}', '[]', c.owner_id
FROM generate_series(29, 0, -1) back, governance_track t JOIN governance_contract c ON c.id = t.contract_id
ORDER BY back DESC;

INSERT INTO governance_event
  (action, summary, reason, actor_id, actor_name, as_admin, team_id, contract_id, consumer_id, deprecation_id, data, at)
SELECT action, summary, '', u.id, u.email, false, c.team_id, c.id, consumer_id, deprecation_id, '{}', at
FROM (
  SELECT 'version.published', 'published ' || slug || ' 1.0.0', id, NULL::bigint, NULL::bigint, now() - interval '100 days'
  FROM governance_contract
  UNION ALL
  SELECT 'contract.registered', 'registered ' || slug, id, NULL, NULL, now() - interval '100 days' FROM governance_contract
  UNION ALL
  SELECT 'subscription.saved', 'subscribed a consumer', contract_id, consumer_id, NULL, now() - interval '90 days'
  FROM governance_subscription s JOIN governance_track t ON t.id = s.track_id
  UNION ALL
  SELECT 'deprecation.announced', 'deprecated ' || field, contract_id, NULL, id, announced_at FROM governance_deprecation
) AS happened (action, summary, contract_id, consumer_id, deprecation_id, at)
JOIN governance_contract c ON c.id = contract_id JOIN governance_user u ON u.id = c.owner_id
ORDER BY at;
