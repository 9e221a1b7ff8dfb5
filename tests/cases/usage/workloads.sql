SELECT "sales"."orders"."order_id", "sales"."orders"."ShipRegion" FROM "sales"."orders" WHERE ("sales"."orders"."status" = 'x' AND NOT ("sales"."orders"."amount" IS NULL)) ORDER BY "sales"."orders"."created_at" DESC LIMIT 21
SELECT (1) AS "a" FROM "orders" WHERE "orders"."customer_id" IN (SELECT U0."customer_id" FROM "customers" U0 WHERE UPPER(U0."email"::text) LIKE UPPER('%a%')) LIMIT 1
SELECT COUNT(*) AS "__count" FROM "orders" INNER JOIN "customers" ON ("orders"."customer_id" = "customers"."customer_id") WHERE "customers"."country" = 'DE'
SELECT o1_0.order_id,o1_0.amount from sales.orders o1_0 where o1_0.status='a' offset 10 rows fetch first 5 rows only
SELECT "source"."c" AS "c", SUM("source"."amount") AS "sum" FROM (SELECT CAST("sales"."orders"."created_at" AS date) AS "c", "sales"."orders"."amount" AS "amount" FROM "sales"."orders") AS "source" GROUP BY "source"."c"
SELECT (TO_CHAR(DATE_TRUNC('month', orders.created_at AT TIME ZONE 'UTC'), 'YYYY-MM')) AS "orders.created_month", COALESCE(SUM(orders.amount), 0) AS "orders.total" FROM sales.orders AS orders GROUP BY 1 ORDER BY 1 DESC FETCH NEXT 500 ROWS ONLY
WITH source AS (SELECT * FROM sales.orders), renamed AS (SELECT order_id AS id, amount FROM source) SELECT * FROM renamed
SELECT coalesce(json_agg(t), '[]') FROM (SELECT order_id, status FROM orders) t
SELECT row_to_json(r) FROM (SELECT c.name, (SELECT json_agg(x) FROM (SELECT amount FROM orders o WHERE o.customer_id = c.customer_id) x) AS os FROM customers c) r
SELECT percentile_cont(ARRAY[0.5, 0.9]) WITHIN GROUP (ORDER BY amount::float8) FILTER (WHERE status <> 'x') FROM orders
SELECT mode() WITHIN GROUP (ORDER BY country) FROM customers
SELECT string_agg(DISTINCT status, ',' ORDER BY status), array_agg(order_id ORDER BY created_at DESC NULLS LAST) FROM orders
SELECT sum(amount) OVER w2 FROM orders WINDOW w1 AS (PARTITION BY status), w2 AS (w1 ORDER BY created_at RANGE BETWEEN INTERVAL '1 day' PRECEDING AND CURRENT ROW EXCLUDE TIES)
SELECT count(*) OVER (ORDER BY order_id GROUPS 2 PRECEDING EXCLUDE CURRENT ROW) FROM orders
SELECT status, grouping(status, discount_code) FROM orders GROUP BY GROUPING SETS ((status), ROLLUP (discount_code, legacy_status), ())
SELECT extract(epoch FROM now() - created_at), extract(isodow FROM created_at), date_part('year', created_at) FROM customers
SELECT d::date, count(o.order_id) FROM generate_series(now() - interval '7 days', now(), '1 day') d LEFT JOIN orders o ON o.created_at::date = d::date GROUP BY 1
SELECT t.tag, t.n FROM orders o CROSS JOIN LATERAL unnest(o.tags) WITH ORDINALITY AS t(tag, n)
SELECT key, value FROM orders, jsonb_each_text(meta)
SELECT x.status FROM orders, jsonb_to_record(meta) AS x(a int, status text)
SELECT amount FROM scratch.refunds, jsonb_to_recordset('[]') AS x(amount int) WHERE refund_id IN (SELECT order_id FROM orders)
SELECT jsonb_path_query(meta, '$.a[*] ? (@ > 1)') FROM orders WHERE meta @? '$.a' AND meta @@ '$.b == 1'
SELECT meta #- '{a}' || jsonb_build_object('status', amount) FROM orders WHERE meta ?| array['a', 'b'] AND meta ? 'legacy_status'
SELECT meta['a']['b'], tags[1:2], tags[:order_id] FROM orders
SELECT 1 FROM orders WHERE tags && '{a}' AND NOT tags <@ ARRAY[status] AND 'x' = ANY (tags) AND discount_code LIKE ANY (ARRAY['a%'])
SELECT ts_rank(to_tsvector('english', name), q) FROM products, to_tsquery('a & b') q WHERE to_tsvector(category) @@ q
SELECT 1 FROM customers WHERE email ^@ 'a' OR name !~* 'b' OR country ~~* 'c' OR status !~~ 'd'
SELECT 1 FROM orders WHERE tstzrange(created_at, NULL) @> now() AND numrange(amount, 5) -|- numrange(1, 2)
SELECT 1 FROM orders WHERE (created_at, interval '1 day') OVERLAPS (now(), now())
SELECT 1 FROM orders WHERE (status, amount) > ('a', 1) AND (order_id, customer_id) IN (SELECT order_id, product_id FROM order_items)
SELECT 1 FROM orders WHERE amount > ALL (SELECT unit_price FROM order_items) OR amount = SOME (VALUES (1), (customer_id))
SELECT 1 FROM orders WHERE status NOTNULL AND discount_code ISNULL AND (amount > 1) IS NOT UNKNOWN
SELECT order_id # 3, customer_id << 1, ~order_id, amount ^ 2, @ amount, |/ amount::float8, order_id % 2 FROM orders
SELECT position('a' IN email), substring(name SIMILAR '%#"a#"%' ESCAPE '#'), trim(LEADING FROM country) FROM customers
SELECT substring(name FOR 2), substring(email FROM '@(.*)$'), trim(status, 'x'), normalize(country, NFC) FROM customers
SELECT make_interval(days => quantity, hours := product_id::int) FROM order_items
SELECT amount::double precision, created_at::timestamp(3) without time zone, status::character varying(3)[] FROM orders
SELECT order_id::int::bit(8), amount::pg_catalog.numeric(10, 2), status::"char", discount_code::name FROM orders
SELECT timestamp with time zone '2020-01-01' < created_at, date '2020-01-01', interval '1' day, numeric '1' + amount FROM orders
SELECT interval '1 2:03' day to minute, created_at + interval '1' hour * amount FROM orders
SELECT int4 '1' + quantity, B'101', X'1F', N'a', U&'\0061' FROM order_items
SELECT U&"st\0061tus" FROM orders
SELECT E'a\'b' || status, $q$ ' legacy_status $q$, 'amount' FROM orders
SELECT pg_catalog.lower(name), pg_catalog.count(*) FROM customers GROUP BY 1
SELECT order_id amount, status legacy_status FROM orders
SELECT order_id AS order, status AS group, amount AS user, created_at AS when, tags AS case FROM orders
SELECT order_id value, status name, amount key, created_at time, tags comment FROM orders
SELECT order_id first, status last, amount rows, created_at range, tags index FROM orders
SELECT p.user, p."list price", current_user, session_user FROM products p
SELECT name FROM products ORDER BY "list price" USING >, category USING <
SELECT DISTINCT ON (customer_id, date_trunc('day', created_at)) order_id FROM orders ORDER BY customer_id, date_trunc('day', created_at), amount
SELECT order_id FROM orders ORDER BY amount FETCH FIRST 3 ROWS WITH TIES
SELECT order_id FROM orders LIMIT ALL OFFSET (SELECT max(quantity) FROM order_items)
SELECT order_id FROM orders o TABLESAMPLE BERNOULLI (10) REPEATABLE (1) WHERE amount > 1
SELECT order_id FROM orders o WHERE status = 'new' ORDER BY created_at FOR NO KEY UPDATE OF o SKIP LOCKED LIMIT 1
SELECT FROM orders WHERE amount > 1
SELECT 1 FROM customers c WHERE EXISTS (SELECT FROM orders o WHERE o.customer_id = c.customer_id)
SELECT ALL status FROM orders *
TABLE products
TABLE ONLY sales.order_items ORDER BY quantity LIMIT 1
WITH x AS (TABLE products) SELECT name FROM x
SELECT name FROM (TABLE products) p
SELECT * FROM order_items UNION ALL TABLE order_items
SELECT count(o.*) FROM orders o
SELECT count(1), count(*) FILTER (WHERE amount > 0) FROM orders
SELECT (o).amount, (o.*).status FROM orders o
SELECT amount(o) FROM orders o
SELECT md5(p::text) FROM products p
SELECT ARRAY(SELECT name FROM products ORDER BY category), (SELECT ARRAY[[quantity], [1]] FROM order_items LIMIT 1)
SELECT (ARRAY(SELECT email FROM customers))[1]
SELECT (string_to_array(email, '@'))[2], (regexp_match(name, 'a'))[1] FROM customers
SELECT (jsonb_each(meta)).*, (jsonb_populate_record(NULL::sales.products, meta)).name FROM orders
SELECT name FROM jsonb_populate_recordset(NULL::sales.products, '[]')
SELECT xmlelement(NAME amount, xmlattributes(status AS s), legacy_status), xmlforest(order_id, customer_id AS c) FROM orders
SELECT xmlagg(xmlelement(name a, email) ORDER BY country), xmlconcat(xmlcomment(max(status))) FROM customers
SELECT x.a FROM orders, XMLTABLE('/r' PASSING (status::xml) COLUMNS a text PATH 'a', n FOR ORDINALITY) x
SELECT v.status FROM (VALUES (1, 'a'), (2, 'b')) v(id, status) JOIN orders o ON o.order_id = v.id
SELECT 1 FROM orders o, LATERAL (VALUES ('a', o.amount), ('b', o.customer_id)) v(k, amount)
SELECT a, b FROM order_items i(a, b, c)
SELECT j.amount FROM (orders JOIN order_items USING (order_id)) j
SELECT 1 FROM orders o JOIN order_items i JOIN products p ON p.product_id = i.product_id ON i.order_id = o.order_id
SELECT 1 FROM orders o LEFT JOIN (order_items i CROSS JOIN products p) ON i.order_id = o.order_id AND category = 'a'
SELECT order_id FROM orders FULL OUTER JOIN archive.orders a USING (order_id, amount)
SELECT quantity FROM order_items NATURAL LEFT JOIN products
SELECT sales.orders.amount, archive.orders.archived_at FROM sales.orders, archive.orders
SELECT reason FROM scratch.refunds WHERE order_ref IN (SELECT order_id FROM orders WHERE refunded > amount)
SELECT flag FROM scratch.flags f JOIN orders o USING (order_id) WHERE f.legacy_status = 'x'
SELECT order_id FROM orders WHERE EXISTS (SELECT 1 FROM scratch.refunds WHERE order_ref = order_id)
WITH RECURSIVE t(n, id) AS (SELECT 1, order_id FROM orders UNION ALL SELECT n + 1, o.customer_id FROM t JOIN orders o ON o.order_id = t.id WHERE n < 5) SELECT * FROM t
WITH RECURSIVE t AS (SELECT order_id, amount FROM orders UNION SELECT i.order_id, amount FROM t, order_items i) SELECT amount FROM t
WITH orders AS NOT MATERIALIZED (SELECT amount AS status FROM orders), c AS MATERIALIZED (SELECT status FROM orders) SELECT status FROM c
WITH moved AS (DELETE FROM orders WHERE created_at < now() RETURNING order_id, amount) INSERT INTO archive.orders (order_id, amount) SELECT * FROM moved
WITH up AS (UPDATE customers SET status = 'x' WHERE email = 'a' RETURNING customer_id) SELECT count(*) FROM up
WITH i AS (INSERT INTO products (product_id, name) VALUES (1, 'a') RETURNING category) TABLE i
INSERT INTO customers AS c (customer_id, name) VALUES (1, 'a') ON CONFLICT (customer_id) DO UPDATE SET name = EXCLUDED.name || c.email WHERE c.status <> 'x'
INSERT INTO customers (customer_id, name) VALUES (1, 'a') ON CONFLICT DO NOTHING
INSERT INTO customers (customer_id, name) VALUES (1, DEFAULT) ON CONFLICT (customer_id) WHERE country = 'a' DO NOTHING RETURNING email
INSERT INTO customers (customer_id) VALUES (1) ON CONFLICT (customer_id) DO UPDATE SET (name, email) = (excluded.name, 'x')
INSERT INTO products DEFAULT VALUES RETURNING product_id
INSERT INTO orders (order_id, tags[1]) VALUES ((SELECT max(product_id) FROM products), 'a')
INSERT INTO order_items (SELECT order_id, customer_id FROM orders)
INSERT INTO order_items (order_id) (SELECT customer_id FROM customers) RETURNING quantity
INSERT INTO order_items TABLE order_items
INSERT INTO scratch.flags WITH x AS (SELECT order_id, status FROM orders) SELECT * FROM x
UPDATE orders SET (status, amount) = (SELECT name, "list price" FROM products WHERE product_id = order_id)
UPDATE orders SET (status, amount) = ROW(legacy_status, 1), discount_code = DEFAULT
UPDATE ONLY orders AS o SET tags[order_id] = status, meta['a'] = '1' WHERE o.customer_id = 1
UPDATE orders SET amount = v.amount FROM (VALUES (1, 2)) AS v(id, amount) WHERE order_id = v.id
UPDATE orders SET status = 'x' FROM customers c JOIN products p ON p.name = c.name, order_items i WHERE i.order_id = orders.order_id
UPDATE "orders" SET "ShipRegion" = CASE WHEN ("orders"."order_id" = 1) THEN 'a' ELSE NULL END::text WHERE "orders"."order_id" IN (1, 2)
UPDATE orders SET status = 'run' WHERE order_id = (SELECT order_id FROM orders ORDER BY created_at FOR UPDATE SKIP LOCKED LIMIT 1) RETURNING meta
DELETE FROM orders a USING orders b, customers c WHERE a.order_id < b.order_id AND a.status = b.status AND c.email IS NULL
DELETE FROM ONLY order_items RETURNING *
MERGE INTO orders o USING archive.orders a ON o.order_id = a.order_id WHEN MATCHED AND a.archived_at IS NULL THEN DELETE WHEN MATCHED THEN DO NOTHING WHEN NOT MATCHED THEN INSERT (order_id, amount) VALUES (a.order_id, amount)
MERGE INTO products p USING (VALUES (1, 'a')) v(id, name) ON product_id = id WHEN NOT MATCHED THEN INSERT DEFAULT VALUES
MERGE INTO products USING order_items i ON i.product_id = products.product_id WHEN NOT MATCHED THEN INSERT VALUES (i.product_id) WHEN MATCHED THEN UPDATE SET (name, category) = ('a', "user")
SELECT status, amount INTO TEMP TABLE kept FROM orders
CREATE TEMP TABLE kept (a, b) ON COMMIT DROP AS SELECT status, amount FROM orders
CREATE MATERIALIZED VIEW scratch.kept WITH (fillfactor = 70) AS (SELECT status FROM orders) WITH NO DATA
DECLARE "_django_curs_1" NO SCROLL CURSOR WITH HOLD FOR SELECT "orders"."amount" FROM "orders"
(SELECT status FROM orders ORDER BY amount LIMIT 1) UNION (SELECT name FROM products) ORDER BY status
((SELECT status FROM orders)) EXCEPT ALL SELECT status FROM customers INTERSECT DISTINCT SELECT category FROM products
VALUES ((SELECT max(amount) FROM orders)), (1) ORDER BY 1
SELECT amount AS status FROM orders GROUP BY status, amount
SELECT lower(status) AS legacy_status FROM orders ORDER BY legacy_status
SELECT lower(status) AS legacy_status FROM orders ORDER BY upper(legacy_status)
SELECT max(amount) AS amount FROM orders HAVING min(created_at) > now()
SELECT 1 FROM orders WHERE CASE status WHEN legacy_status THEN true END IS TRUE AND amount NOT BETWEEN SYMMETRIC 1 AND customer_id
SELECT 1 FROM customers WHERE name LIKE 'a\_' ESCAPE country AND email NOT SIMILAR TO 'b' AND status COLLATE "C" > 'a'
SELECT date_bin('5 min', created_at, '2020-01-01'), age(created_at), timezone(country, created_at), localtimestamp(0) FROM customers
SELECT left(name, 1), right(email, 2), format('%I', country), concat_ws(',', VARIADIC ARRAY[status]) FROM customers
SELECT lag(amount, 1, 0) OVER (ORDER BY order_id), nth_value(status, 2) OVER (), ntile(customer_id::int) OVER () FROM orders
SELECT rank(1) WITHIN GROUP (ORDER BY quantity), corr(unit_price, product_id), every(order_id > 1) FROM order_items
SELECT convert_to(name, 'UTF8'), decode(email, 'hex'), convert(country::bytea, 'UTF8', 'LATIN1'), chr(customer_id::int) FROM customers
SELECT json_object_agg(name, email), json_object(ARRAY[max(country), 'a']) FROM customers
SELECT 1 FROM orders WHERE status=(-1)::text OR amount>=-customer_id OR order_id<>+1 OR order_id!=2
SELECT ORDER_ID, Status FROM SALES.ORDERS O WHERE O.AMOUNT>1e3 AND O.CUSTOMER_ID<.5
SELECT sales . orders . amount FROM sales . orders
SELECT"amount"FROM"sales"."orders"WHERE(status)IN('a')
SELECT * FROM ROWS FROM (unnest((SELECT tags FROM orders LIMIT 1)), generate_series(1, 2)) AS t(a, b)
SELECT a FROM orders, unnest(tags, ARRAY[status]) AS u(a, b)
SELECT 1 FROM orders, coalesce(status, discount_code) c, CAST(amount AS int) a
SELECT attname FROM pg_attribute WHERE attrelid = 'sales.orders'::regclass
SELECT pg_total_relation_size('sales.orders'), count(*) AS orders FROM scratch.refunds
SELECT orders.reason FROM scratch.refunds orders
SELECT treat(amount AS numeric), pg_typeof(status), collation for (discount_code) FROM orders
SELECT amount::money::numeric, status::regclass::oid, discount_code::inet << '10/8', meta::json -> 0 ->> 'a' FROM orders
SELECT point(quantity, 1) <-> point '(0,0)', box(point(unit_price, 1)) ~= box '(1,1),(0,0)' FROM order_items
SELECT match.status, final.email FROM orders match, customers final
SELECT semi.status, sample.email, pivot.name FROM orders semi, customers sample, products pivot
SELECT top.status, qualify.email, asof.name FROM orders top, customers qualify, products asof
SELECT set.status, start.email, apply.name FROM orders AS set, customers start, products apply
SELECT o.status FROM orders o WHERE NOT o.amount IS NULL = (o.order_id IN (1)) IS NOT FALSE
SELECT created_at AT TIME ZONE 'UTC' AT TIME ZONE country, created_at::date - '1 day'::interval FROM customers
SELECT amount::int AS int, created_at::date date, status::text text FROM orders
SELECT created_at::time with time zone, amount::decimal(5), tags::text ARRAY, status::national character(2) FROM orders
