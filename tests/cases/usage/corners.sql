SELECT amount::int::bit(4), order_id::bit(8) # B'1010'::bit(8), status::"char", legacy_status::name FROM orders
SELECT float8 '1.5' * amount, int2 '2' + order_id, double precision '1' FROM orders
SELECT timestamp with time zone '2020-01-01' - created_at, time(2) with time zone '04:00', timestamp(2) '2020-01-01' FROM orders
SELECT status::interval day to minute, CAST(legacy_status AS interval second(3)) FROM orders
SELECT status FROM orders WHERE amount > numeric(5,2) '1' AND status = varchar(3) 'a' AND status <> character varying 'b' AND status <> char 'c'
SELECT status FROM orders WHERE inet '10.0.0.1' <<= status::inet AND pg_lsn '0/1' < legacy_status::pg_lsn AND tid '(0,1)' = ctid
SELECT int4range '[1,2)' @> order_id::int, nummultirange(numrange(amount, 2)) &< numrange(1, 2) FROM orders
SELECT pg_catalog.int4 '1' + order_id, "int8" '2', bit '1', bit varying '1', bytea 'a', money '1', oid '1' FROM orders
SELECT ?- lseg(point(amount, 1), point(1, 2)), ?| lseg(point(order_id, 1), point(1, 2)), # path '((0,0),(1,1))' FROM orders
SELECT @@ box(point(amount, 1), point(1, 2)), @-@ lseg(point(order_id, 1), point(1, 2)) FROM orders
SELECT point(amount, 1) ## box '(0,0,1,1)', point(order_id, 1) ~= point '(1,1)', point(customer_id, 1) |>> point '(0,0)' FROM orders
SELECT status FROM orders WHERE point(amount, 1) <@ circle '<(0,0),1>' ORDER BY point(order_id, 1) <-> point '0,1'
SELECT (point(amount, 1))[0], (tags)[1], (ARRAY[[order_id, 1], [2, 3]])[1:2][1], ('{1}'::int[])[customer_id] FROM orders
SELECT tags[:], tags[1:][:2], (tags || status)[2] FROM orders
SELECT ARRAY[]::text[] || status, ARRAY[ARRAY[amount]]::numeric[][], '{}'::int ARRAY[3], CAST(tags AS text ARRAY) FROM orders
SELECT +amount, -order_id::int2, + - + customer_id, 2 ^ - amount, amount*-1, amount<-1 FROM orders
SELECT amount IS NULL IS NULL, amount > 1 IS TRUE, NOT NOT status IS DISTINCT FROM 'a', (order_id = 1) = (customer_id = 2) FROM orders
SELECT amount NOT BETWEEN SYMMETRIC 1 AND 2, order_id BETWEEN ASYMMETRIC 1 AND 2, status NOT SIMILAR TO 'a' FROM orders
SELECT status LIKE 'a' ESCAPE '', legacy_status NOT ILIKE 'a' ESCAPE discount_code FROM orders
SELECT status ~~ ANY (tags), legacy_status !~ ALL (tags), amount <> SOME (ARRAY[1]) FROM orders
SELECT ROW(amount, status) < ROW(1, 'a'), ROW() IS NULL, (order_id, customer_id) IS NOT DISTINCT FROM (1, 2) FROM orders
SELECT ROW(status, legacy_status) ~<~ ROW('a', 'b'), (ROW(amount, 1)).f1 FROM orders
SELECT 1 FROM orders WHERE ROW(order_id, amount) = (SELECT product_id, unit_price FROM order_items)
SELECT 1 FROM orders WHERE (order_id, amount) <> ALL (SELECT product_id, unit_price FROM order_items)
SELECT amount FROM orders ORDER BY status USING OPERATOR(pg_catalog.<), order_id USING <
SELECT array_agg(amount ORDER BY status USING ~>~ NULLS LAST, order_id DESC) FROM orders
SELECT string_agg(DISTINCT status, ',' ORDER BY status), count(ALL amount), sum(ALL order_id) FROM orders
SELECT rank(3, 'a') WITHIN GROUP (ORDER BY amount, status), percentile_disc(ARRAY[0.1, 0.5]) WITHIN GROUP (ORDER BY order_id) FROM orders
SELECT sum(amount) OVER (ORDER BY order_id RANGE BETWEEN 1::int8 PRECEDING AND 2::int2 FOLLOWING EXCLUDE NO OTHERS) FROM orders
SELECT sum(amount) OVER (ORDER BY created_at RANGE BETWEEN '1 day'::interval PRECEDING AND interval '1 day' FOLLOWING EXCLUDE GROUP) FROM orders
SELECT sum(amount) OVER (ROWS (SELECT min(quantity) FROM order_items) + 1 PRECEDING EXCLUDE CURRENT ROW) FROM orders
SELECT sum(amount) OVER w2, nth_value(status, 2) OVER (w1) FROM orders WINDOW w1 AS (PARTITION BY order_id), w2 AS (w1 ORDER BY created_at), w3 AS ()
SELECT sum(sum(amount)) OVER (ORDER BY grouping(status, order_id)) FROM orders GROUP BY GROUPING SETS ((status), ROLLUP (order_id, (status, customer_id)), GROUPING SETS (()), CUBE (legacy_status))
SELECT status FROM orders GROUP BY (), status, ROLLUP (amount), order_id HAVING grouping(amount) = 0
SELECT count(*) FROM orders GROUP BY ALL status, amount
SELECT 1 FROM orders HAVING min(amount) < max(order_id)
SELECT DISTINCT ON (1, amount % 2) status, order_id FROM orders ORDER BY 1
SELECT amount FROM orders OFFSET 1 LIMIT 2
SELECT amount FROM orders ORDER BY 1 FETCH NEXT ROW ONLY OFFSET 1 ROW
SELECT amount FROM orders ORDER BY 1 FETCH FIRST (1 + 1) ROW WITH TIES
SELECT amount FROM orders LIMIT NULL OFFSET 1 + 1
SELECT amount FROM orders FOR UPDATE LIMIT 1
SELECT amount FROM (SELECT amount FROM orders FOR SHARE SKIP LOCKED) s FOR READ ONLY
(((SELECT amount FROM orders))) UNION (((SELECT quantity FROM order_items) INTERSECT ALL SELECT product_id FROM products)) ORDER BY 1
SELECT amount FROM orders EXCEPT DISTINCT (SELECT quantity FROM order_items ORDER BY unit_price LIMIT 1)
SELECT FROM orders UNION SELECT FROM customers WHERE name = 'a'
SELECT UNION SELECT FROM customers WHERE name = 'a'
SELECT WHERE EXISTS (SELECT FROM customers WHERE name = 'a')
SELECT amount FROM orders WHERE EXISTS (SELECT)
SELECT ((SELECT amount FROM orders) UNION SELECT 2), (((SELECT name FROM customers)))::text
SELECT (SELECT tags FROM orders)[1], ((SELECT ARRAY[quantity] FROM order_items))[1]
SELECT amount FROM orders WHERE order_id = ANY ((SELECT array_agg(quantity) FROM order_items)::int[])
SELECT ARRAY(VALUES (amount), (2)), ARRAY(WITH x AS (SELECT status) SELECT * FROM x), ARRAY((SELECT order_id) UNION SELECT 1) FROM orders
VALUES (1, 2) UNION ALL SELECT amount, order_id FROM orders UNION ALL VALUES (3, 4) ORDER BY 1 LIMIT 2
SELECT (VALUES (amount)), EXISTS (VALUES (status)) FROM orders
SELECT column1 FROM orders, LATERAL (VALUES (amount), (order_id)) v
SELECT x FROM orders o, LATERAL (VALUES (o.amount) UNION SELECT o.order_id) v(x)
SELECT amount FROM (VALUES (1) ORDER BY 1 LIMIT 1) v, orders
SELECT v.amount FROM orders o LEFT JOIN LATERAL (VALUES (o.order_id)) v(amount) ON true
SELECT j.a, j.email FROM (customers CROSS JOIN order_items) AS j(a, b)
SELECT j.a FROM (orders JOIN customers USING (customer_id)) AS j(a)
SELECT j.c, j.d FROM (order_items JOIN products USING (product_id)) AS j(a, b, c, d)
SELECT j.e FROM (order_items NATURAL JOIN products) AS j(a, b, c, d, e)
SELECT b, f FROM order_items t1(a, b, c) NATURAL JOIN products t2(a, f)
SELECT k FROM order_items t1(a, b) JOIN products t2(b, k) USING (b)
SELECT quantity FROM order_items NATURAL FULL OUTER JOIN (SELECT product_id, name FROM products) p
SELECT email FROM orders o CROSS JOIN customers c INNER JOIN products p ON p.name = c.name RIGHT OUTER JOIN order_items i USING (product_id)
SELECT email FROM orders o LEFT JOIN customers c LEFT JOIN products p LEFT JOIN order_items i USING (product_id) USING (name) USING (customer_id)
SELECT email FROM orders o JOIN customers c NATURAL JOIN products p ON o.amount > 1
SELECT email FROM orders o JOIN customers c CROSS JOIN products p ON o.amount > p.product_id
SELECT email FROM (((orders o JOIN customers c ON true))), ((SELECT category FROM products)) p
SELECT x FROM (orders o CROSS JOIN LATERAL (SELECT o.amount AS x) l) j
SELECT x FROM customers c, (orders o JOIN LATERAL (SELECT c.email AS x) l ON true)
SELECT x FROM customers c LEFT JOIN (orders o CROSS JOIN generate_series(1, c.customer_id) x) ON true
SELECT x FROM customers c LEFT JOIN (generate_series(1, c.customer_id) x JOIN orders o ON x = amount) ON true
SELECT x FROM customers c, (LATERAL (SELECT c.email AS x) l JOIN orders o ON x = status)
SELECT u.* FROM orders JOIN customers USING (customer_id) AS u
SELECT row_to_json(u) FROM orders JOIN customers USING (customer_id) AS u
SELECT amount FROM orders, CAST(order_id AS int) c, COALESCE(status, 'a') d, current_date e
SELECT amount FROM orders, generate_series(1, order_id) WITH ORDINALITY
SELECT status FROM orders o, generate_series(1, o.order_id) AS amount WHERE EXISTS (SELECT 1 FROM generate_series(1, 2) legacy_status WHERE legacy_status = 1)
SELECT a FROM orders, ROWS FROM (generate_series(1, order_id), jsonb_to_record(meta) AS (a int, b text), unnest(tags)) WITH ORDINALITY
SELECT a FROM orders, jsonb_to_record(meta) AS (a int, b text[] COLLATE "C")
SELECT key FROM orders, jsonb_each(meta) e, LATERAL jsonb_each_text(e.value) WITH ORDINALITY AS f(k, v)
SELECT amount FROM orders o TABLESAMPLE SYSTEM (100.0 / 11) REPEATABLE (0.4), customers AS c(a) TABLESAMPLE pg_catalog.bernoulli (5)
SELECT o.amount FROM orders* o, ONLY customers c
SELECT tableoid::regclass, ctid, xmin, o.cmax, amount FROM orders o
SELECT amount(o), status(o.*) FROM orders o
SELECT (o).amount, (o.*).status FROM orders o
SELECT (c).email FROM (SELECT c FROM customers c) s
SELECT count(o.*), count(c) FROM orders o, customers c
SELECT o.count FROM products o
SELECT o.pg_typeof, o.concat FROM products o
SELECT o.pg_column_size FROM products o
SELECT s FROM (SELECT amount, status FROM orders) s
SELECT (s).amount FROM (SELECT amount, status FROM orders) s
SELECT status.* FROM customers status
SELECT o.* AS x FROM products o
SELECT (NULL::sales.orders).amount, email FROM customers
SELECT ROW(1, 2, 3, 4)::order_items, email FROM customers
SELECT CAST(NULL AS products), email FROM customers
SELECT 'orders'::regclass, email FROM customers
SELECT substring(status FOR 2), substring(legacy_status FROM 'a' FOR '#'), substring(discount_code FOR 1 FROM order_id::int) FROM orders
SELECT trim(TRAILING status), trim(BOTH FROM legacy_status, 'a'), trim(FROM discount_code) FROM orders
SELECT overlay(status PLACING 'a' FROM 1 FOR order_id::int), overlay(legacy_status, 'a', 1), position('a' || discount_code IN 'b') FROM orders
SELECT extract('year' FROM created_at), extract(timezone_hour FROM now()), extract(isodow FROM status::date) FROM orders
SELECT created_at AT TIME ZONE 'UTC' AT TIME ZONE status, now() AT TIME ZONE interval '1' hour FROM orders
SELECT current_time(2), localtimestamp(1), current_role, current_catalog, current_schema, current_schema(), user, amount FROM orders
SELECT treat(amount AS numeric), nullif(status, 'a'), least(order_id) FROM orders
SELECT xmlpi(NAME php, status), xmlroot(legacy_status::xml, VERSION NO VALUE, STANDALONE YES), xmlconcat(discount_code::xml) FROM orders
SELECT xmlroot(legacy_status::xml, VERSION status), xmlparse(DOCUMENT discount_code PRESERVE WHITESPACE) FROM orders
SELECT xmlelement(NAME "a b", xmlagg(xmlelement(NAME email, name) ORDER BY country)) FROM customers
SELECT xmlexists(status PASSING CAST(legacy_status AS xml) BY VALUE), discount_code::xml IS NOT DOCUMENT FROM orders
SELECT x.* FROM orders, LATERAL XMLTABLE(XMLNAMESPACES('u' AS n), '/a' PASSING BY REF CAST(status AS xml) COLUMNS id int PATH '@id' NOT NULL DEFAULT order_id::int, t text PATH legacy_status) x
SELECT meta -> 'a' -> 0 ->> status, meta #>> tags, meta - 'a' || '{}', meta ? legacy_status, meta -> -1 FROM orders
SELECT meta -> order_id::int, meta @> '{}' = true, '1'::jsonb <@ meta, jsonb '{}' -> status, json '[]' ->> 1 FROM orders
SELECT jsonb_path_exists(meta, 'strict $.a', silent => true), jsonb_set(create_if_missing := false, jsonb_in := meta, path := tags, replacement := '1') FROM orders
SELECT make_date(year => order_id::int, month => 1, day => 1), format('%s', VARIADIC ARRAY[status]) FROM orders
SELECT !! to_tsquery(status), to_tsquery(legacy_status) <-> 'a', 'a'::tsvector @@@ to_tsquery(discount_code) FROM orders
SELECT amount AS "a""b", status "select", order_id AS 名前, customer_id AS a$b FROM orders
SELECT amount all, status and, order_id analyse, customer_id is, meta not, tags desc FROM orders
SELECT amount case, status end, order_id null, customer_id true, meta in, tags like FROM orders
SELECT amount AS case, status AS where, order_id AS union, customer_id AS join, meta AS with FROM orders
SELECT s.from, s.select FROM (SELECT amount AS from, status AS select FROM orders) s
SELECT amount FROM orders WHERE status = U&'d!0061t' UESCAPE '!'
SELECT U&"st!0061tus" UESCAPE '!' FROM orders
SELECT amount FROM U&"\006Frders"
SELECT $a$ ' $a$ || status, $$"$$, E'\\' || legacy_status, e'\'' /* /* ' */ " */ FROM orders
SELECT 1., 1.e2, 1.5E-3 * amount, 00012, 99999999999999999999999 FROM orders
SELECT amount FROM orders WHERE status::bpchar(2) = 'a'::nchar varying(2) AND amount::dec(3) = 1::float(2) AND order_id::numeric(3, -1) = 1
SELECT status::time(2) with time zone, legacy_status::national character varying(2), discount_code::bit varying(3)[] FROM orders
SELECT status::regproc, legacy_status::int2vector, discount_code::pg_catalog."char"[], meta::text::xid8, tags::_text FROM orders
SELECT "numeric"(order_id), int4(amount), text(status), float8(customer_id), "timestamp"(created_at), bool(1), name(legacy_status) FROM orders
SELECT left(status, -1), "right"(legacy_status, 1), mod(order_id, 2), div(amount, 1), isfinite(created_at), "like"(discount_code, 'a') FROM orders
SELECT like(status, 'a'), overlaps(created_at, created_at, now(), now()) FROM orders
SELECT bool_and(amount > 1), every(status = 'a'), bit_xor(order_id), range_agg(int8range(customer_id, 9)), regr_r2(1, 2) FROM orders
SELECT ceil(amount), floor(order_id), json_object_agg(status, 1), array_to_string(tags, ','), to_number(legacy_status, '9') FROM orders GROUP BY 1, 2, 4, 5
SELECT CASE WHEN amount > 1 THEN ARRAY[status] END::text, (CASE order_id WHEN 1 THEN tags END)[1] FROM orders
SELECT amount IN (1) IN (true), order_id NOT IN ((1), (SELECT 2)), status IN (SELECT 'a') IS FALSE FROM orders
WITH RECURSIVE t(n) AS (VALUES (1::numeric) UNION ALL SELECT n + amount FROM t, orders) CYCLE n SET c TO 'Y' DEFAULT 'N' USING p SELECT n, c, p FROM t
WITH RECURSIVE t AS (SELECT order_id FROM orders UNION SELECT order_id FROM t) SEARCH BREADTH FIRST BY order_id SET s CYCLE order_id SET c USING p SELECT * FROM t ORDER BY s
WITH RECURSIVE t(n) AS ((WITH u AS (SELECT amount FROM orders) SELECT * FROM u) UNION ALL (WITH v AS (TABLE t) SELECT n FROM v)) TABLE t
WITH RECURSIVE t AS (SELECT 1 AS status UNION ALL SELECT (SELECT 1 FROM orders o WHERE EXISTS (SELECT amount)) FROM t) SELECT status FROM t
WITH a AS MATERIALIZED (SELECT amount FROM orders) SELECT (WITH a AS (SELECT amount + quantity AS q FROM a, order_items) SELECT q FROM a)
WITH ordinality AS (SELECT amount FROM orders), time AS (SELECT 1) SELECT * FROM ordinality, time
WITH x AS (SELECT amount FROM orders) SELECT 1 UNION (WITH orders AS (SELECT 1 AS status) SELECT status FROM orders) UNION SELECT order_id FROM orders
(WITH orders AS (SELECT 1 AS amount) SELECT amount FROM orders) UNION SELECT amount FROM orders
WITH orders AS (SELECT 1 AS amount) SELECT amount FROM orders UNION SELECT amount FROM orders UNION SELECT amount FROM orders
SELECT (SELECT max((SELECT i.quantity FROM order_items i WHERE i.order_id = o.order_id))) FROM orders o
SELECT (SELECT count(*) FILTER (WHERE amount > 1) FROM scratch.refunds) FROM orders
SELECT status FROM orders o WHERE EXISTS (SELECT 1 FROM (VALUES (1)) v WHERE column1 = amount)
SELECT 1 FROM orders WHERE EXISTS (SELECT 1 FROM (SELECT 1 AS amount UNION SELECT 2) s WHERE amount = 1)
SELECT 1 FROM orders WHERE EXISTS (SELECT 1 FROM customers c(amount) WHERE amount = customer_id)
SELECT 1 FROM orders WHERE EXISTS (SELECT 1 FROM (customers c JOIN products orders ON true) j WHERE orders.amount = 1)
SELECT (SELECT status FROM (SELECT name AS x FROM customers) s ORDER BY amount LIMIT 1) FROM orders
SELECT (SELECT 1 FROM products LIMIT amount OFFSET o.order_id) FROM orders o
SELECT amount AS status FROM orders GROUP BY status, amount
SELECT amount + 1 AS x FROM orders GROUP BY x ORDER BY x
SELECT (SELECT 1 AS amount FROM products GROUP BY amount + 1) FROM orders
SELECT (SELECT 1 AS amount FROM products HAVING amount > 1) FROM orders
SELECT amount AS status, rank() OVER (ORDER BY status) FROM orders
SELECT amount AS status FROM orders ORDER BY status COLLATE "C"
SELECT status::name FROM customers ORDER BY name
SELECT 'a'::name FROM customers ORDER BY name
SELECT amount INTO TEMP TABLE t1 FROM orders
SELECT amount INTO UNLOGGED scratch.t2 FROM orders WHERE status = 'a'
INSERT INTO orders (order_id, tags[1:2], meta['a']) SELECT product_id, ARRAY[name], '1' FROM products
INSERT INTO orders VALUES (DEFAULT, 1), ((SELECT max(quantity) FROM order_items), DEFAULT) RETURNING tableoid::regclass, *
INSERT INTO orders (order_id) VALUES (1) ON CONFLICT (order_id int8_ops) DO UPDATE SET tags[1] = excluded.status
INSERT INTO orders AS o (order_id) VALUES (1) ON CONFLICT (order_id) DO UPDATE SET (status, amount) = (SELECT name, excluded.amount FROM products) WHERE o.* IS DISTINCT FROM excluded.*
INSERT INTO scratch.flags (order_id) (SELECT order_id FROM orders) UNION SELECT quantity FROM order_items RETURNING (SELECT max(email) FROM customers)
UPDATE orders SET tags[1:2] = ARRAY[status], amount = @ order_id RETURNING customer_id x
UPDATE order_items i SET (quantity, unit_price) = ROW(v.*) FROM (VALUES (1, 2)) v(a, b) WHERE i.order_id = v.a
UPDATE orders SET status = NOT amount > 1, legacy_status = discount_code LIKE 'a' ESCAPE '#'
DELETE FROM orders AS o USING LATERAL (SELECT name FROM products) p, unnest(ARRAY[1]) n WHERE p.name = o.status RETURNING p.*, amount
MERGE INTO ONLY orders o USING (VALUES (1, 'a')) v(i, s) ON order_id = i WHEN NOT MATCHED THEN INSERT (order_id) OVERRIDING USER VALUE VALUES (i) WHEN MATCHED AND status <> s THEN UPDATE SET tags[1] = legacy_status
MERGE INTO orders USING generate_series(1, 2) g ON order_id = g WHEN NOT MATCHED THEN DO NOTHING
SELECT amount FROM orders WHERE status IS NOT NFKD NORMALIZED AND normalize(legacy_status) = 'a' AND (amount > 1) IS UNKNOWN
SELECT OPERATOR(pg_catalog.-) amount, order_id OPERATOR(+) 1 FROM orders
SELECT amount FROM orders WHERE NOT EXISTS ((SELECT name FROM products) EXCEPT (SELECT status)) AND true
SELECT generate_series(1, order_id) g, unnest(tags) FROM orders ORDER BY generate_series(1, customer_id), unnest
SELECT (information_schema._pg_expandarray(tags)).n, (pg_catalog.jsonb_each(meta)).* FROM orders
SELECT amount FROM orders set, customers values, products filter
SELECT amount FROM orders WHERE created_at > 'now' AND created_at - 'epoch' > '1 day' AND date 'today' + time '1:00' > created_at
SELECT interval '1' * amount, interval '1 day' / order_id, - interval '1 day' + created_at, interval '1' "x", customer_id * interval '1 s' hi FROM orders
SELECT created_at + interval '1 day' - status::interval, interval '1 day' < legacy_status::interval, interval '1' + '2' FROM orders
SELECT '' AS five, o.amount, count(*) "Count" FROM orders o WHERE o.amount <> float8 '0' GROUP BY 2
