select * from order_items a left join (select *, coalesce(product_id, 1) as x from products) b on a.quantity = b.x order by 1,2
select count(*) from orders a where order_id in (select order_id from order_items b join products c using (product_id) where b.quantity = 42)
select a.amount, b.name from orders a full join customers b on a.customer_id = b.customer_id and false where b.email is null order by 1 using >
select x.quantity from order_items x, lateral (select unit_price from order_items y where x.order_id = y.order_id offset 0) ss(f)
select v.* from (order_items x left join (select product_id, coalesce(name, 'a') n from products) y on x.product_id = y.product_id) left join customers z on z.name = y.n, lateral (select x.quantity, y.n union all select x.order_id, z.email) v(vx,vy)
select * from (select 1 as x) ss1 left join (select 2 as y) ss2 on (true), lateral (select ss2.y as z from products limit 1) ss3
select ss2.* from orders i41 left join order_items i8 join (select i42.name as c1, i43.email as c2, 42 as c3 from products i42, customers i43) ss1 on i8.quantity = ss1.c3 on i41.status = ss1.c1, lateral (select i41.amount, i8.*, ss1.* from scratch.refunds limit 1) ss2
select amount from orders where exists (select 1 from order_items where exists (select 1 from products where name = status and unit_price = amount))
select amount from orders o where not exists (select * from scratch.flags f where f.order_id = o.order_id)
select distinct on (status) status, amount from orders order by status using <, amount using >
select sum(amount) filter (where exists (select 1 from products p where p.name = status)) from orders
select status, count(*) from orders group by 1 having count(distinct amount) > 1 order by count(*), max(created_at)
select (select max(amount) from products) from orders
select max(amount) from orders order by max(amount)+1
select array(select sum(x+quantity) s from generate_series(1,3) x group by x order by s) from order_items
select first_value(amount) over (partition by status order by order_id rows between current row and unbounded following) from orders
select count(*) over (partition by status), status from (select * from orders where false) s
select ntile(3) over (order by amount), lead(amount * 2, 1, -1) over w from orders window w as (partition by status order by 1)
select sum(amount) over (order by amount range between 1.1::float8::numeric preceding and 'inf' following) from orders
select sum(amount) over (order by order_id groups between 0 preceding and 0 following exclude ties) from orders
select sum(amount) over (rows between unbounded preceding and unbounded following exclude current row), sum(amount) over (range unbounded preceding) from orders
select a, b, grouping(a, b), sum(c) from (select status, legacy_status, amount from orders) s(a, b, c) group by rollup (a, b) order by a, b nulls first
select status as a, count(*) from orders group by grouping sets ((a), ()), cube ((amount, order_id))
select status from orders group by grouping sets (status, status || legacy_status, (amount + 1))
select (select grouping(status) from products) from orders group by status
select to_char(amount, 'FM9999 "text" 9'), to_char(created_at, E'"\\"x\\""') from orders
select amount from orders where status ~ '^a' and legacy_status !~* 'b' and discount_code ~<=~ 'c' and not (tags @> '{a}')
select amount::int::text::varchar(3), cast(cast(order_id as float) as decimal(10,2)), order_id::double precision from orders
select o.amount >> 1, 1 from (select amount::int from orders) o
select order_id & 1 as "and", order_id | 1 as "or", order_id # 1 as xor, ~order_id as "not" from orders
select created_at - timestamp without time zone '1997-01-02' as diff, date_trunc('week', created_at) at time zone 'a' from orders
select created_at as timestamp, status as text, amount as numeric, order_id as int, tags as array, meta as json from orders order by text, numeric
select status::text from orders order by status
select case when amount > 1 then status end from orders order by "case"
select amount from orders where (status, legacy_status) > (select name, email from customers limit 1)
select row(o.amount, o.*) = row(o.amount, o.*) from archive.orders o
select q from (select max(amount) from orders group by status) q
select r.* from (select row(amount, status) from orders) r
select (r).f1 from (select row(amount, status) as r from orders) s
select array_agg(p) from products p
select p *= p, p::products from products p
select row_to_json(q) from (select name as a, array[row(c.email, 1)] as z from customers c) q
select jsonb_agg(q order by x, y) from (select amount x, status y from orders) q
select meta #> array['a', status], meta #>> '{a,0}', (meta -> 'a') is null, meta -> 'a' ?| array['a'], meta ->> 2 from orders
select count(*) from orders where meta @> '{"a":1}' or meta ? 'a' or meta @@ '$.a == 1' or meta @? '$.b'
select key, count(*) from (select (jsonb_each(meta)).key from orders) as wow group by key order by count desc, key
select ts_rank(to_tsvector(status), q), ts_headline(legacy_status, q) from orders, to_tsquery('a') q where to_tsvector(discount_code) @@ q
select tags[1:1][1:2], array_dims(tags), tags[array_upper(tags, 1)] from orders where 'a' = any (tags) and tags <@ '{a}'
select unnest(tags) from orders union all select name from products order by 1
select * from unnest(array(select name from products)) with ordinality as z(a, ord)
select u from orders, unnest(tags) u where u = status
select * from generate_series(1, (select max(quantity) from order_items)) a, generate_series(1, a) b
select * from rows from (generate_series(1, (select max(quantity) from order_items)), unnest(array[1])) with ordinality as z(a, b, ord)
select name from products p where product_id = any (values (1), (2)) and category not in (values ('a'))
select name from products where product_id in (select 1 union select 2 order by 1) order by (select category)
select name from products intersect (((select email from customers union all select country from customers)))
(select name from products limit 1) union all (select email from customers order by country limit 1) order by name
select name from products except all select distinct email from customers for read only
((select name from products order by category) limit 1)
(select name from products order by 1) limit (select count(email) from customers)
(with x as (select 1) select name from products) order by category
((select name from products)) order by category offset 1
with q1(x,y) as (select name, category from products) select * from q1, q1 as q2
with recursive t(n) as (select max(quantity) from order_items union all select n+1 from t where n < 100) select sum(n) from t
with recursive s as (select * from products where name = 'A' union all select d.* from products as d, s as sd where d.category = sd.name) select name from s
with outermost(x) as (select 1 union (with innermost as (select quantity from order_items) select * from innermost union select 3)) select * from outermost
with t as (select name from products) select (select t.name from customers) from t
with w as (select name from products) select * from (with w as (select email from customers, w) select * from w) s
select name from only products p where p.tableoid = 'products'::regclass
select c.relname, p.name from products p, pg_class c where p.tableoid = c.oid and relkind = 'r'
select name from products where exists (select 1 from pg_class where relname = category)
select products.name, customers.name from products, customers
select t1.a, t2.e from order_items t1 (a, b, c), products as t2 (d, e) where t1.a = t2.d
select * from order_items t1 (a, b) cross join products t2 (a)
select ii, tt from (order_items cross join products) as tx (ii, jj, tt)
select tx.kk from (order_items t1 (a, b, c) cross join products t2 (d, e)) as tx (ii, jj, tt, ii2, ii3, kk)
select name from (select * from products) s1 full join (select * from customers) s2 using (name)
select name, n from (select name, 1 as n from products) as s1 natural inner join (select name, email from customers) s2
select 1 from orders natural join archive.orders a
select x.name from (products join customers using (name)) as x where x.email = 'a'
select 1 from products p join (customers c join orders o using (customer_id)) j(a, b) on b = p.name
select amount from orders order by random() limit 1 for update of orders
select 1 as one, amount two, status "three" from orders o where o.amount between -1 and +1 order by two
select nullif(amount, 1) is null, coalesce(status, legacy_status) collate "C", greatest(order_id, 1)::text from orders
select width_bucket(amount, array[1, 2]), round(amount, -1), trunc(order_id), amount % 2, factorial(customer_id) from orders
select status || 'a' like legacy_status || '%', status is not null and true, status is distinct from null from orders
select bool 't' and amount > 1, not bool 'f', text 'a' || status, name 'b', char 'c', int8 '1' from orders
select name 'a' = email from customers
select cast(name as name), email::name from customers
select email from customers where country = name 'a' and point '(1,1)' <@ box '(0,0,2,2)'
select lower(int8range(order_id, customer_id, '[]')), int8range(order_id, 9) * int8range(1, 2), int8range(1, 2) &> int8range(amount::int, 3) from orders
select status::inet >> '1.1.1.1', ~ legacy_status::inet, discount_code::inet && inet '1.1.1.1', amount::money / 2::money from orders
select substring(status from 1), substring(legacy_status, 1, 2), "substring"(discount_code, 1), position(b'1' in order_id::bit(4)) from orders
select corr(amount, order_id), percentile_cont(0.5) within group (order by customer_id desc nulls last) from orders
select pg_typeof(amount), pg_collation_for(status), num_nulls(variadic tags) from orders
select amount from orders tablesample system (50) repeatable (0) where status > 'a'
select pct, count(amount) from (values (0), (100)) v(pct), lateral (select amount from orders tablesample bernoulli (pct)) ss group by pct
select (select (a.*)::text) from products a
select (select a) from products a
select (select sq1) as qq1 from (select exists(select 1 from products where name = status) as sq1, 42 as dummy from orders) sq0
select 1 from orders where (case when amount in (select quantity from order_items) then status else null end) in (select name from products)
select 1 from orders where 1 in (select 1 from (values (amount)) v) is not true
select xmlagg(xmlelement(name n, xmlattributes(email as name))) from customers
select xpath('/a', status::xml), xmlcomment(legacy_status), xmlserialize(document discount_code::xml as char(10)) from orders
select t.* from customers, xmltable('/r' passing cast(email as xml) columns name text path 'n', country text default 'a', status int) t
select * from (table products) p, (values (1)) v
select name from products where category is not null is not false order by category isnull
select name from products order by category collate "C" desc, 1 fetch first 1 rows only
select count(*) from (select distinct * from order_items) s
select amount from orders where order_id = (((1))) and ((status)) = ((select 'a')) and (((amount) + 1) * 2) > 0
select - amount as "-", @ amount as abs, amount ^ 2 square, |/ amount as root, order_id << 1 >> 1 from orders
select i.quantity, i.quantity * int2 '2' as x from order_items i where (i.order_id % int4 '2') = int2 '1'
select status from orders where created_at between date '2020-01-01' and timestamptz 'now' - interval '1' day
select (created_at, interval '1 day') overlaps (now(), now()) as "True", row(now(), now()) overlaps row(status::timestamptz, now()) from orders
