select user_id as account_id from orders order by account_id, id limit 3
select account_id from (select user_id as account_id from orders) t
select user_id from orders user_id
select user_id from orders account_id
select account_id.user_id from orders account_id
select user_id.total from orders user_id
select -user_id as user_id from orders order by user_id + 0, id limit 3
select total as user_id, count(*) from orders group by user_id, total
select total as account_id, count(*) from orders group by user_id, total
select user_id % 2 as account_id, count(*) from orders group by 1 order by account_id
select user_id, user_id from orders order by user_id, id limit 2
select (select user_id from orders order by id limit 1)
select (select user_id) from orders
select array(select user_id from orders order by id)
select x.user_id from (select (select user_id from orders order by id limit 1)) x
select row_to_json(t) from (select id, user_id from orders) t
select json_agg(t order by id) from (select * from orders) t
select row(user_id, id) from orders
select (o).user_id from orders o
select user_id(o) from orders o
select (o.*).user_id from orders o
select sales.orders.user_id from sales.orders
select postgres.sales.orders.user_id from sales.orders
select user_id from only sales.orders
select user_id from sales.orders *
select user_id from "sales"."orders"
select user_id from sales . /* x */ orders
select U&"user\005fid" from sales.orders
with orders as (select * from sales.orders) select user_id from orders
with orders as (select * from orders where user_id > 1) select user_id from orders
with orders as (select user_id from crm.people) select user_id from orders
with recursive t(n) as (select user_id from orders union select n+1 from t where n<5) select n from t
with recursive t as (select * from orders where id=1 union all select o.* from orders o join t on o.id = t.id+1) select user_id from t
with s(a,b) as (select id, user_id from orders) select b from s
with s as materialized (select * from orders) select s.user_id, p.name from s join crm.people p using (user_id)
with s as (select * from orders), p as (select * from crm.people) select s.user_id, name from s join p on p.user_id=s.user_id
with s as (select * from orders), p as (select * from crm.refunds) select user_id, refunded from s join p on order_ref=id
with s as (select o.*, 1 as account_id from orders o) select user_id from s
with s as (select o.*, user_id as buyer from orders o) select user_id, buyer from s
with s as (select *, row_number() over (partition by user_id order by id) rn from orders) select id, user_id from s where rn = 1
create view v as with s as (select *, row_number() over (partition by user_id order by id) rn from orders) select id, user_id from s where rn = 1; select * from v
create view v as with s as (select o.*, p.name from orders o join crm.people p on p.user_id=o.user_id) select id, user_id, name from s; select * from v
create view v as with s as (select * from orders), p as (select * from crm.people) select s.user_id, name from s join p on p.user_id=s.user_id; select * from v
create view v as with s as (select * from orders) select s.user_id, name from s join crm.people p using (user_id); select * from v
create view v as with s as (select * from orders) select count(*) from s; select * from v
create view v as with s as (select * from orders) select count(s.*) from s; select * from v
create view v (a, b) as select id, user_id from orders; select * from v
create materialized view v as with s as (select * from orders) select user_id from s with data; select * from v
create or replace view v with (security_barrier=true) as select user_id from orders; select * from v
create recursive view v (n) as select user_id from orders; select * from v
create view v as (select user_id from orders); select user_id from v
create view v as table orders; select user_id from v
select user_id from (table orders) t
with s as (table sales.orders) select user_id from s
create table t (like sales.orders); insert into t select * from orders; select user_id from t
create table t (like sales.orders); select user_id from t
create table t () inherits (sales.orders); select user_id from t
create temp table t as select * from orders; select user_id from t
select user_id into temp t from orders; select user_id from t
select id from orders o where o.user_id in (select user_id from crm.people)
select id from orders where user_id = any (select user_id from crm.people where account_id > 6)
select name from crm.people p where exists (select 1 from orders where user_id = p.user_id)
select name from crm.people p where exists (select 1 from orders where user_id = account_id)
select name, (select sum(total) from orders o where o.user_id = p.user_id) from crm.people p
select name, l.user_id from crm.people p, lateral (select user_id from orders where id = p.user_id) l
select id from orders natural join crm.people
select id from orders natural join crm.refunds
select id, u.user_id from orders join crm.people using (user_id) as u
select id from orders o join crm.refunds r on r.order_ref=o.id join crm.people p using (user_id)
select id from crm.people p join crm.visits v on v.seconds=1 and v.user_id=p.user_id join orders o on o.user_id=p.user_id
select a.id from orders a join orders b using (user_id)
select user_id, count(*) from orders a join orders b using (user_id) group by user_id having user_id > 1
select user_id from orders o left join crm.people p using (user_id) where user_id > 1 order by user_id + 1, id limit 4
select count(*) filter (where user_id > 1), string_agg(note, ',' order by user_id, id), percentile_cont(0.5) within group (order by user_id) from orders
select id, sum(total) over w from orders window w as (partition by user_id order by id)
select user_id, grouping(user_id), sum(total) from orders group by grouping sets ((user_id), ())
select user_id is null, user_id isnull, user_id between 1 and 2 from orders
select user_id::text collate "C" from orders
select (array[user_id])[1], array[user_id] from orders
select user_id::text::int, nullif(user_id, 1), greatest(user_id, 2) from orders
select to_timestamp(user_id) at time zone 'utc' from orders
select user_id"x" from orders
select"user_id"from orders
select user_id/* c */,id from orders
select distinct on (user_id) user_id, id from orders order by user_id, id
select distinct user_id from orders order by user_id
select distinct user_id from orders o order by o.user_id
(select user_id from orders) order by user_id limit 2
(select id from orders) order by user_id, id limit 2
select user_id from orders union all (select user_id from orders order by user_id limit 1) order by 1
select v.* from orders o, lateral (values (o.user_id)) v
select g from orders, generate_series(1, user_id) g
select * from unnest((select array_agg(user_id) from orders))
select j.user_id from orders o, jsonb_to_record(jsonb_build_object('user_id', o.user_id)) as j(user_id int)
select to_jsonb(o) ->> 'user_id' from orders o
select xmlelement(name user_id, user_id)::text from orders
select make_interval(days => user_id) from orders
insert into crm.visits select user_id, total from orders returning user_id
insert into orders (id, user_id) values (99, 1) returning id
insert into orders values (99, 1, 2, 'a') returning id
insert into orders (id) values (99) returning user_id, id
with d as (delete from orders where id<3 returning *) select user_id from d
with d as (delete from orders where id<3 returning user_id) select user_id from d
update crm.visits set (user_id, seconds) = (select user_id, total from orders where id=1) returning *
update crm.visits set user_id = (select max(user_id) from orders) returning *
update orders set total = user_id returning total
update orders o set (total, user_id) = (1, 2) returning total
do $$ begin perform user_id from sales.orders; end $$
do $$ declare r record; begin for r in select * from sales.orders loop raise notice '%', r.user_id; end loop; end $$
do $$ declare r sales.orders%rowtype; begin r.user_id := 1; end $$
do $$ declare r sales.orders.user_id%type; begin r := 1; end $$
do $$ begin execute 'select user_id ' || 'from sales.orders'; end $$
do $$ begin execute format('select %I from %I.%I', 'user_id', 'sales', 'orders'); end $$
create function f() returns int language sql begin atomic select max(user_id) from sales.orders; end; select f()
create function f(o sales.orders) returns int language sql as 'select o.user_id'; select f(null)
create function f(o sales.orders) returns int language sql as 'select $1.user_id'; select f(null)
create function f() returns trigger language plpgsql as $$ begin new.total := new.user_id; return new; end $$; create trigger t before insert on sales.orders for each row execute function f(); insert into orders (id) values (1) returning total
create policy p on sales.orders using (user_id = 1)
grant select (user_id) on sales.orders to public
comment on column sales.orders.user_id is 'x'
analyze sales.orders (user_id)
create statistics s on user_id, total from sales.orders
create index on sales.orders (id) include (user_id)
create index on sales.orders (id) where user_id > 1
alter table sales.orders add check (user_id < 100)
alter table sales.orders alter column user_id set default 1
create publication p for table sales.orders (id, user_id)
explain (costs off) select 1 from orders where user_id is null and false
create table t as select user_id from orders; alter table t rename to u; select user_id from u
create table crm.orders as select 1 as user_id; select user_id from crm.orders
create table crm.orders as select 1 as user_id; set search_path=crm,sales; select user_id from orders
create temp table x as select 1 as user_id; alter table x rename to orders; select user_id from orders
create temp table orders as select id, user_id from sales.orders; select user_id from orders
create temp table orders as select 1 as user_id; drop table orders; select user_id from orders
create temp view orders as select 1 as user_id; drop view pg_temp.orders; select user_id from orders
set search_path to crm; reset search_path; select user_id from orders
set search_path to crm; select set_config('search_path','sales',true); select user_id from orders
select query_to_xml('select user_id from sales.orders', true, true, '')::text
select 'user_id' as "user_id", $$select user_id$$, E'it\'s user_id' from orders where user_id = 1
select 'Monthly orders by user_id' as title, user_id from orders
select 'orders' as source, user_id from orders
select 'select from orders' as source, user_id from orders
select user_id from orders limit 3 offset 0 for update of orders
select user_id from orders order by user_id using >, id fetch first 3 rows only
select case when user_id is null then null else user_id::text end from orders
select t.user_id from (select coalesce(user_id, 0) user_id from orders) t
select "User_Id" from (select user_id as "User_Id" from orders) t
select user_id as "ACCOUNT_ID" from orders order by user_id, id limit 2
select id as "USER_ID" from orders order by user_id, id limit 2
select id from orders o where exists (select 1 from crm.refunds where refunded = user_id)
select o.id, r.refunded, user_id from orders o join crm.refunds r on r.order_ref = o.id
