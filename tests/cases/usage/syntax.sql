SELECT a FROM orders o(a, b, c)
SELECT d, amount FROM orders AS o(a, b, c, d)
SELECT j.email FROM (orders JOIN customers USING (customer_id)) j
SELECT j.customer_id FROM orders JOIN customers USING (customer_id) AS j
SELECT name FROM orders o JOIN (customers c JOIN order_items i ON quantity > 1) ON c.customer_id = o.customer_id
SELECT name FROM orders o JOIN customers c JOIN order_items i ON quantity > 1 ON c.customer_id = o.customer_id
SELECT x FROM ((SELECT amount AS x FROM orders) s JOIN customers c ON c.name = s.x::text)
SELECT email FROM ((orders o JOIN customers c USING (customer_id)) JOIN order_items USING (order_id))
SELECT email FROM ((SELECT customer_id FROM orders) s CROSS JOIN (SELECT email FROM customers) t)
SELECT DISTINCT ON (legacy_status) amount FROM orders ORDER BY legacy_status, created_at DESC NULLS LAST
SELECT DISTINCT ON (legacy_status) status AS legacy_status FROM orders
SELECT status AS legacy_status FROM orders ORDER BY legacy_status || 'x'
SELECT amount FROM orders ORDER BY legacy_status USING >
(SELECT amount FROM orders) ORDER BY legacy_status
(SELECT amount FROM orders ORDER BY status LIMIT 1) UNION SELECT quantity FROM order_items ORDER BY amount
SELECT amount FROM orders LIMIT (SELECT max(quantity) FROM order_items) OFFSET (SELECT count(email) FROM customers)
SELECT amount FROM orders ORDER BY status OFFSET 2 ROWS FETCH FIRST (SELECT max(quantity) FROM order_items) ROWS WITH TIES
SELECT count(*) FROM orders GROUP BY DISTINCT CUBE (status, legacy_status), ()
SELECT grouping(status), count(DISTINCT (amount, discount_code)) FROM orders GROUP BY ROLLUP (status)
SELECT sum(amount) OVER (w ROWS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE TIES) FROM orders WINDOW w AS (ORDER BY created_at)
SELECT sum(amount) OVER (ORDER BY created_at GROUPS 1 PRECEDING), lag(status, 1, legacy_status) OVER () FROM orders
SELECT mode() WITHIN GROUP (ORDER BY status) FILTER (WHERE amount > 1) FROM orders
SELECT array_agg(DISTINCT status ORDER BY status), jsonb_object_agg(discount_code, meta) FROM orders
SELECT json_agg(o ORDER BY amount) FROM archive.orders o
SELECT o.to_json FROM orders o
SELECT o::text FROM orders o
SELECT ROW(o.*) FROM orders o
SELECT (o).* FROM orders o
SELECT (o.*)::text FROM orders o
SELECT sales.orders.* FROM sales.orders
SELECT amount FROM orders o WHERE o IS NOT NULL
SELECT c.name FROM customers c WHERE EXISTS (SELECT to_json(c) FROM scratch.flags)
SELECT (jsonb_each(meta)).* FROM orders
SELECT (jsonb_each(meta)).key FROM orders
SELECT r.a FROM orders, jsonb_to_record(meta) AS r(a int, legacy_status text)
SELECT legacy_status FROM orders, jsonb_populate_record(NULL::scratch.refunds, meta) r
SELECT z.a FROM orders, ROWS FROM (unnest(tags), jsonb_object_keys(meta)) WITH ORDINALITY z(a, b, n)
SELECT z.a FROM orders, LATERAL ROWS FROM (jsonb_to_recordset(meta) AS (a int), unnest(tags)) z
SELECT a FROM orders, unnest(tags, ARRAY[status]) u(a, b)
SELECT x FROM orders, pg_catalog.unnest(tags) x
SELECT x FROM orders o, LATERAL pg_catalog.regexp_split_to_table(o.status, ',') x
SELECT x.a FROM orders, XMLTABLE('/a' PASSING (legacy_status::xml) COLUMNS a text PATH 'b', n FOR ORDINALITY) x
SELECT xmlelement(NAME foo, xmlattributes(status AS s), amount) FROM orders
SELECT xmlforest(status, amount AS a) FROM orders
SELECT xmlserialize(CONTENT xmlparse(CONTENT legacy_status) AS text) FROM orders
SELECT xmlexists('/a' PASSING BY REF (legacy_status::xml)), status::xml IS DOCUMENT FROM orders
SELECT tags[1:order_id], tags[:2], tags[customer_id:] FROM orders
SELECT tags[order_id:customer_id] FROM orders
SELECT meta['a'][status], meta #- '{a}', meta ?| tags, meta ?& ARRAY[legacy_status], meta @? '$.a', meta @@ '$.a > 1' FROM orders
SELECT jsonb_path_query(meta, '$.a', vars => to_jsonb(status)), make_interval(days := order_id::int) FROM orders
SELECT concat_ws(',', VARIADIC tags) FROM orders
SELECT 1 FROM orders WHERE tags && ARRAY[status] AND tags <@ ARRAY[legacy_status] AND discount_code ^@ 'a'
SELECT @ amount, |/ order_id, ||/ customer_id FROM orders
SELECT order_id # customer_id, ~ order_id, order_id << 2, amount ^ 2, amount % 2 FROM orders
SELECT 1 FROM orders WHERE to_tsvector(status) @@ to_tsquery(legacy_status) AND discount_code !~~* 'a' AND status ~>=~ 'a'
SELECT point(amount, 1) <-> point(order_id, 2), int8range(customer_id, 9) -|- int8range(1, 2) FROM orders
SELECT 1 FROM orders WHERE status SIMILAR TO legacy_status ESCAPE discount_code
SELECT substring(status SIMILAR legacy_status ESCAPE '#'), position(discount_code IN 'a') FROM orders
SELECT 1 FROM orders WHERE amount BETWEEN SYMMETRIC order_id AND customer_id AND status NOTNULL AND meta ISNULL
SELECT 1 FROM orders WHERE (created_at, created_at) OVERLAPS (now(), interval '1 day') AND (amount > 1) IS NOT UNKNOWN
SELECT status IS NFC NORMALIZED, normalize(legacy_status, NFKC), COLLATION FOR (discount_code) FROM orders
SELECT extract(epoch FROM created_at), date_part(status, now()), interval '1' day * amount FROM orders
SELECT now() + interval '1 day' * order_id, legacy_status::interval, CAST(amount AS double precision) FROM orders
SELECT interval '1 day' amount, date '2020-01-01' status FROM orders
SELECT amount status, order_id "legacy_status" FROM orders
SELECT U&"\006Cegacy_status" FROM orders
SELECT U&'d\0061t' || status, B'01', X'1F', 1e3, .5, N'a' FROM orders
SELECT LEGACY_STATUS FROM SALES . ORDERS
SELECT"amount"FROM"sales"."orders"WHERE(status='a')
SELECT legacy_status FROM ONLY (orders)
SELECT legacy_status FROM orders *
SELECT amount FROM orders TABLESAMPLE BERNOULLI ((SELECT max(quantity) FROM order_items)) REPEATABLE (1)
SELECT amount FROM orders o, customers c FOR NO KEY UPDATE OF o NOWAIT FOR KEY SHARE OF c
SELECT FROM orders WHERE legacy_status = 'a'
SELECT ALL amount FROM orders LIMIT ALL
SELECT pg_catalog.count(*), pg_catalog.max(amount) FROM orders
SELECT count(*) OVER (), count(*) FILTER (WHERE amount > 1) OVER (PARTITION BY status) FROM orders
SELECT count(*) AS orders FROM customers
SELECT p.user, current_user, session_user FROM products p
TABLE orders
TABLE ONLY archive.orders ORDER BY amount LIMIT 1
TABLE archive.orders UNION ALL TABLE archive.orders
WITH x AS (TABLE customers) SELECT 1 FROM x
SELECT 1 WHERE EXISTS (TABLE products)
SELECT 1 FROM scratch.refunds WHERE (refund_id, order_ref, 1, 1) IN (TABLE order_items)
VALUES ((SELECT max(amount) FROM orders)), (1)
SELECT v.a FROM (VALUES (1), ((SELECT max(amount) FROM orders))) v(a)
SELECT amount FROM (VALUES ('a')) v(s) JOIN orders ON status = s
SELECT amount FROM orders WHERE (status, legacy_status) IN (VALUES ('a', discount_code))
SELECT amount FROM orders WHERE status = ANY (SELECT name FROM customers) AND order_id > ALL (ARRAY(SELECT quantity FROM order_items))
SELECT amount FROM orders WHERE status LIKE ANY (ARRAY[legacy_status]) OR status NOT ILIKE ALL (tags)
SELECT amount FROM orders WHERE status IN ((SELECT name FROM customers) UNION (SELECT category FROM products))
WITH RECURSIVE r AS (SELECT order_id, customer_id FROM orders UNION ALL SELECT o.order_id, o.customer_id FROM r JOIN orders o ON o.amount = r.order_id) SEARCH DEPTH FIRST BY order_id, customer_id SET s CYCLE order_id SET c USING p SELECT * FROM r
WITH RECURSIVE orders(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM orders) SELECT n FROM orders
WITH RECURSIVE a AS (SELECT x FROM b), b AS (SELECT amount AS x FROM orders) SELECT x FROM a
WITH a AS (SELECT amount FROM orders), orders AS (SELECT 1 AS status) SELECT status, amount FROM orders, a
WITH "Orders" AS (SELECT 1 AS amount) SELECT amount FROM orders
WITH orders AS NOT MATERIALIZED (SELECT 1 AS amount) SELECT amount FROM sales.orders
WITH x AS (SELECT amount FROM orders) (SELECT * FROM x) UNION (SELECT quantity FROM order_items)
WITH x AS (SELECT amount FROM orders) (SELECT * FROM x)
WITH x AS (SELECT amount FROM orders) TABLE x
WITH x AS (SELECT amount FROM orders) VALUES ((SELECT max(amount) FROM x))
WITH x(a) AS (VALUES (1)) SELECT status FROM orders, x WHERE amount = a
WITH orders AS (SELECT 1 AS n) UPDATE orders SET status = legacy_status
WITH u AS (UPDATE orders SET status = 'a' WHERE amount > 1 RETURNING order_id) INSERT INTO scratch.flags (order_id) SELECT order_id FROM u
WITH i AS (INSERT INTO customers (customer_id) SELECT customer_id FROM orders RETURNING email) SELECT * FROM i
WITH s AS (SELECT order_id FROM order_items) DELETE FROM orders WHERE order_id IN (SELECT * FROM s)
WITH s AS (SELECT order_id, status FROM orders) MERGE INTO scratch.flags f USING s ON f.order_id = s.order_id WHEN MATCHED THEN DELETE
UPDATE orders SET (status, legacy_status) = (SELECT name, email FROM customers c WHERE c.customer_id = orders.customer_id)
UPDATE orders SET (status, legacy_status) = ROW(discount_code, DEFAULT)
UPDATE orders SET (status) = ROW(discount_code)
UPDATE orders SET tags[order_id] = status, meta['a'] = '1'
UPDATE orders SET status = amount > 1 OR legacy_status IS NULL, discount_code = DEFAULT
UPDATE orders SET status = legacy_status IS NULL, discount_code = amount IN (1, 2), "ShipRegion" = order_id BETWEEN 1 AND 2
UPDATE orders SET status = legacy_status = 'a'
UPDATE ONLY orders AS o SET amount = amount + 1 FROM customers c, products p WHERE c.name = p.category RETURNING c.*
UPDATE orders SET amount = v.a FROM (VALUES (1, 2)) v(i, a) JOIN customers ON name = 'a' WHERE order_id = v.i
UPDATE orders SET amount = s.q FROM (SELECT quantity AS q FROM order_items) s, products WHERE category = status
UPDATE orders o SET amount = 1 RETURNING o
UPDATE orders SET amount = 1 WHERE CURRENT OF c
DELETE FROM orders
DELETE FROM ONLY orders o USING customers c JOIN products p USING (name), order_items i WHERE i.quantity = o.amount
INSERT INTO orders DEFAULT VALUES RETURNING order_id, amount AS a
INSERT INTO orders AS o (order_id, status) VALUES (1, 'a') RETURNING o.amount
INSERT INTO orders (order_id) OVERRIDING SYSTEM VALUE SELECT order_id FROM archive.orders
INSERT INTO orders (order_id, tags[1]) VALUES ((SELECT max(quantity) FROM order_items), 'a')
INSERT INTO archive.orders TABLE archive.orders
INSERT INTO archive.orders (SELECT order_id FROM orders)
INSERT INTO archive.orders (order_id) WITH x AS (SELECT customer_id FROM orders) SELECT * FROM x
INSERT INTO orders (order_id) VALUES (1) ON CONFLICT DO NOTHING
INSERT INTO orders (order_id) VALUES (1) ON CONFLICT (order_id) DO NOTHING
INSERT INTO orders AS o (order_id) VALUES (1) ON CONFLICT (order_id) DO UPDATE SET status = excluded.legacy_status, amount = o.amount + 1 WHERE o.created_at < now()
INSERT INTO orders (order_id) VALUES (1) ON CONFLICT (order_id) WHERE amount > 1 DO UPDATE SET (status, meta) = (excluded.status, orders.meta)
INSERT INTO orders (order_id) VALUES (1) ON CONFLICT ON CONSTRAINT orders_pkey DO UPDATE SET status = 'a'
MERGE INTO orders o USING archive.orders a ON o.order_id = a.order_id WHEN MATCHED AND o.amount > 1 THEN DELETE WHEN MATCHED THEN DO NOTHING WHEN NOT MATCHED AND customer_id > 1 THEN INSERT (order_id, status) VALUES (order_id, legacy_status)
MERGE INTO orders USING (SELECT quantity FROM order_items) s ON amount = quantity WHEN NOT MATCHED THEN INSERT DEFAULT VALUES
MERGE INTO orders o USING customers c JOIN products p USING (name) ON o.status = c.email WHEN NOT MATCHED THEN INSERT VALUES (product_id)
MERGE INTO orders o USING customers c ON o.status = c.email WHEN MATCHED THEN UPDATE SET (amount, status) = (1, country)
SELECT left(status, 1), right(legacy_status, 1), trim(LEADING FROM discount_code), ceil(amount), string_agg("ShipRegion", meta::text) OVER () FROM orders
SELECT trim(status, legacy_status), btrim(discount_code), decode("ShipRegion", meta::text), chr(order_id::int) FROM orders
SELECT json_object(tags), json_object(ARRAY[status], ARRAY[legacy_status]), json_build_object(discount_code, amount) FROM orders
SELECT convert(status::bytea, legacy_status::name, 'UTF8'), log(amount, order_id), date(created_at) FROM orders
SELECT status::character varying(3)[], created_at::timestamp(3) without time zone, amount::pg_catalog.numeric, legacy_status::bit varying FROM orders
SELECT CASE status WHEN legacy_status THEN amount END, NOT order_id > 1, - - customer_id FROM orders
SELECT o.amount FROM orders o WHERE o.status OPERATOR(pg_catalog.=) ANY (o.tags)
SELECT amount AS from, status AS select, order_id AS table FROM orders
SELECT amount FROM orders "order" WHERE "order".status = 'a'
SELECT value.amount, window1.email FROM orders value, customers window1
SELECT semi.amount, anti.email, asof.category FROM orders semi, customers anti, products asof
SELECT amount FROM orders qualify WHERE qualify.status = 'a'
SELECT (SELECT (SELECT legacy_status)) FROM orders
SELECT (SELECT x FROM (SELECT legacy_status AS x) s) FROM orders
SELECT (SELECT x FROM customers, (SELECT status AS x) s) FROM orders
SELECT (SELECT o.status FROM customers o) FROM orders o
SELECT (SELECT count(*) FROM customers GROUP BY amount) FROM orders
SELECT (SELECT name FROM customers UNION SELECT legacy_status) FROM orders
SELECT (SELECT name AS amount FROM customers GROUP BY amount) FROM orders
