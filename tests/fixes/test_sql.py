"""What a fix writes into plain SQL, and what it leaves alone."""

import re

import pytest

from tests.fixes.conftest import CONTRACT

# In each, [old|new] is what the fix changes.
FIXED = [
    "select [user_id|account_id as user_id] from SHOP.sales.orders",
    "select [user_id|account_id as user_id] from ${database}.sales.orders",
    "select [user_id|account_id as user_id], total from sales.orders",
    "SELECT [USER_ID|ACCOUNT_ID AS USER_ID] FROM ORDERS",
    'SELECT o.["user_id"|"account_id" AS "user_id"] FROM sales.orders o',
    "select [user_id|account_id] buyer, 'user_id' /* user_id */ from orders -- user_id\nwhere [user_id|account_id] > 1",
    "select [user_id::text|account_id::text as user_id], 1 from orders",
    "select [cast(user_id as numeric(9, 1))|cast(account_id as numeric(9, 1)) as user_id] -- why\nfrom orders",
    "select [case when true then 0 else user_id end|case when true then 0 else account_id end as user_id] from orders",
    "select max([user_id|account_id]), count(distinct [user_id|account_id]) from orders",
    "select [user_id|account_id as user_id] from orders group by [user_id|account_id] order by user_id",
    "select total as user_id from orders where [user_id|account_id] = 1 order by user_id",
    "select total as account_id from orders order by [user_id|orders.account_id]",
    "select distinct on ([user_id|account_id]) id from orders order by [user_id|account_id], id",
    "select [user_id|o.account_id as user_id] from orders o join crm.people p on p.id = o.id",
    "select p.user_id from orders o join crm.people p on p.user_id = o.[user_id|account_id]",
    "select id from orders o where exists (select 1 from (select 1 as account_id) p where [user_id|o.account_id] = 1)",
    "select 1 from crm.people where user_id in (select [user_id|account_id] from orders)",
    "select [user_id|account_id as user_id] from orders union select user_id from crm.people order by user_id",
    "with o as (select [user_id|account_id as user_id] from orders) select user_id from o",
    "with o as (select * from orders) select [user_id|account_id as user_id] from o",
    "with orders as (select 1 as user_id) "
    "select user_id, (select max([user_id|account_id]) from sales.orders) from orders",
    "select total from orders o join crm.people p [using (user_id)|on o.account_id = p.user_id]",
    "SELECT [user_id|p.user_id] FROM people p LEFT JOIN orders [USING (user_id)|ON p.user_id = orders.account_id]",
    "select [id|o.id], [user_id|o.account_id as user_id] from orders o join people p "
    "[using (id, user_id)|on o.id = p.id and o.account_id = p.user_id] order by user_id",
    "select [user_id|o.account_id as user_id] from people right join orders o "
    "[using (user_id)|on people.user_id = o.account_id]",
    "update orders set total = 0 where [user_id|account_id] = 1 returning [user_id|account_id as user_id]",
    "update people set user_id = o.[user_id|account_id] from orders o where o.id = people.id",
    "delete from people p using orders o where p.user_id = o.[user_id|account_id]",
    "insert into people (user_id) select [user_id|account_id as user_id] from orders on conflict (user_id) do nothing",
    "merge into people p using orders o on p.id = o.id when matched then update set user_id = o.[user_id|account_id]",
    "create table t as select [user_id|account_id as user_id] from orders with no data",
    "copy (select [user_id|account_id as user_id] from orders) to stdout",
    "\\set day 1\nselect list, [user_id|o.account_id as user_id] from orders o, t where note = :'day' \\gset",
    "select [user_id|account_id as user_id] from orders where note similar to 'a' for key share",
    "create view v as with s as (select [*|id, account_id] from orders) "
    "select id, [user_id|account_id as user_id] from s",
    "create view v as select total from (select [o.*|o.total] from orders o) s",
    "create view v as select 1 as one from people where exists (select [*|1] from orders)",
    "select [user_id|account_id as user_id] from orders where note = '{{ ds }}' and total > {{ params.least }}",
    "\\copy (select [user_id|account_id as user_id] from orders) to 'a' -- why\n"
    "select max([user_id|account_id]) from orders",
    "\\echo it's\nselect max([user_id|account_id]) from orders \\watch 5\n\\echo that's all",
    "copy people from stdin;\nit's\n\\.\nselect max([user_id|account_id]) from orders",
    "\\set user_id 5\nselect id from orders where [user_id|account_id] = :user_id",
    "select id from orders where [user_id|account_id] in (@user_id, ${user_id}, {user_id}, #{user_id}, %(user_id)s)",
    "create temp view orders as select 1; drop view pg_temp.orders; select max([user_id|account_id]) from orders",
    "create table p (user_id int); select 1 from orders where [user_id|account_id] in (select user_id from p)",
]

LEFT = {
    "select user_id from archive.sales.orders": "the database archive",
    "select * from orders": "List the columns",
    "select to_json(o) from orders o": "whole row",
    "select total from orders natural join (select 1 as user_id) p": "NATURAL",
    "select id from orders where exists (select 1 from people where user_id = 1)": "another table",
    "select user_id from (select * from orders union all select * from archive.orders) t": "UNION",
    "select user_id from (select * from orders o join people p on p.id = o.total) t": "exactly one account_id",
    'select user_id from shop."{{ schema }}".orders': "schema",
    "select (null::sales.orders).user_id": "not a plain query",
    "create index on orders (user_id)": "index",
    "create table t (buyer int references sales.orders (user_id))": "key",
    "select b from orders o (a, b)": "by position",
    "select id from (select * from orders order by 3 limit 1) t": "List the columns",
    "select user_id from orders full join people using (user_id)": "outer join",
    "select * from orders join people using (user_id)": "twice",
    "select id from orders where user_id <> account_id": "compares",
    "select xmlforest(user_id) from orders": "part of the result",
    "update orders set user_id = 1": "writes",
    "update orders set account_id = user_id": "writes",
    "insert into orders (id) values (1) on conflict (user_id) do nothing": "ON CONFLICT",
    "create function f() returns int language sql as $$ select user_id from sales.orders $$": "function",
    "select * from dblink('shop', 'select user_id from sales.orders') t (a int)": "not a plain query",
    "create view v as select * from orders; select user_id from v": "`*` in v",
    "create view v as select size from (select * from orders) o, people": "may give size",
    "create index on orders (id) where user_id > 1": "index",
    "create policy p on orders using (user_id = 1)": "policy",
    "create policy p on people using (id in (select user_id from orders))": "policy",
    "grant select (user_id) on sales.orders to bi": "definition",
    "comment on column sales.orders.user_id is 'x'": "definition",
    "alter table only orders add check (user_id > 0)": "definition",
    "create publication p for table orders (id, user_id)": "definition",
    "copy orders (id, user_id) from '/a.csv'": "definition",
    "create table t (like sales.orders)": "every column",
    "create function f(o sales.orders) returns int language sql as 'select o.user_id'": "definition",
    "create function f() returns trigger as $$ begin perform new.user_id; end $$;"
    "create trigger t after insert on orders for each row execute function f()": "definition",
    "\\set query 'select user_id from sales.orders'\n:query;": "psql",
    "select 'select user_id from sales.orders' \\gexec": "psql",
}

UNTOUCHED = [
    "create temp table t as select 1 as user_id; alter table t rename to orders; select user_id from orders",
    "alter table orders add account_id int, drop column user_id; comment on table orders is 'user_id'",
    "alter table people add foreign key (user_id) references orders (id); grant select on orders to bi",
    "create function f(orders int, user_id int) returns int language sql as 'select user_id'",
    r"select note from orders where note like '%\_%' or note = '{user_id}'",
    "select user_id from crm.people",
    "select user_id from archive.orders",
    "select count(*), max(account_id) from orders where note = 'user_id' -- user_id",
    "select id from (select * from orders) o where exists (select * from orders)",
    "create temp table orders as select 1 as user_id; select user_id from orders",
    "set search_path to crm; select user_id from orders",
    "select o.ctid, current_schema, size from orders o, people",
    "create table t (user_id int references sales.orders (id))",
    "selct nothing that parses ((",
    "select '{{1,2},{3,4}}'::int[] from orders",
]


def sides(example):
    return [re.sub(r"\[([^\[\]|]*)\|([^\[\]]*)\]", side, example) for side in (r"\1", r"\2")]


@pytest.mark.parametrize("example", FIXED)
def test_a_fix_changes_only_the_references(code, example):
    before, after = sides(example)
    assert code.fix(before) == after
    assert (code.exit_code, code.answer["findings"]) == (0, [])


@pytest.mark.parametrize(("sql", "reason"), LEFT.items())
def test_a_use_that_is_not_certain_is_left_with_the_reason(code, sql, reason):
    assert code.fix(sql) == sql
    assert code.exit_code == 1
    assert reason in code.reasons


@pytest.mark.parametrize("sql", UNTOUCHED)
def test_a_query_that_does_not_use_the_field_passes(code, sql):
    assert code.fix(sql) == sql
    assert (code.exit_code, code.answer["findings"]) == (0, [])


def test_a_statement_is_fixed_wholly_or_not_at_all(code):
    doubtful = "select user_id from orders where exists (select 1 from people where user_id = 1);\n"
    assert code.fix(f"{doubtful}select max(user_id) from orders") == f"{doubtful}select max(account_id) from orders"


def test_a_named_use_is_fixed_beside_a_star_that_stays(code):
    assert code.fix("select * from orders order by user_id") == "select * from orders order by account_id"
    assert [each["evidence"] for each in code.answer["findings"]] == ["star"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (("account_id, logicalType: integer", "account_id, logicalType: string"), "another type"),
        (("account_id, logicalType: integer", "other_id, logicalType: integer"), "not published"),
        (("value: account_id", "value: [account_id, total]"), "several replacements"),
        ((", {property: replacedBy, value: account_id}", ""), "no replacement"),
        (("{name: account_id,", "{name: account_id, deprecated: true,"), "deprecated too"),
    ],
)
def test_only_one_published_field_of_the_same_type_replaces_another(code, change, reason):
    code.contract.write_text(CONTRACT.replace(*change))
    assert code.fix("select user_id from orders") == "select user_id from orders"
    assert reason in code.reasons


@pytest.mark.parametrize(
    ("stored", "written"), [("AccountId", '"AccountId"'), ("order", '"order"'), ("buyer", "buyer")]
)
def test_the_replacement_is_written_as_the_database_stores_it(code, stored, written):
    code.contract.write_text(CONTRACT.replace("{name: account_id,", f"{{name: account_id, physicalName: {stored},"))
    assert code.fix("select max(user_id) from orders") == f"select max({written}) from orders"


@pytest.mark.parametrize(
    ("dialect", "example"),
    [
        ("snowflake", 'select ["USER_ID"|"ACCOUNT_ID" as "USER_ID"] from sales.orders'),
        ("snowflake", "select sum(user_id) from sales.orders"),
        ("bigquery", "select [`user_id`|`account_id` as `user_id`] from `shop.sales.orders`"),
        ("bigquery", "select user_id + 1 as user_id from sales.orders group by user_id"),
        ("bigquery", "select [user_id|account_id] + 1 as user_id from sales.orders where [user_id|account_id] > 1"),
        ("bigquery", "select * except (user_id) from sales.orders"),
        ("databricks", "select 1 as account_id, [user_id|orders.account_id] + 1 as next from sales.orders"),
        ("databricks", "select struct(id, user_id) as buyer from sales.orders"),
        ("databricks", "select named_struct('buyer', [user_id|account_id]) as buyer from sales.orders"),
        ("mysql", "delimiter $$\nselect [user_id|account_id] as buyer from sales.orders$$\ndelimiter ;\nselect 1"),
        ("mysql", "select [`user_id`|`account_id` as `user_id`] from sales.orders # user_id"),
    ],
)
def test_each_dialect_has_its_own_rules_for_names(code, dialect, example):
    before, after = sides(example)
    assert code.fix(before, "--dialect", dialect) == after
    assert code.exit_code == (1 if before == after else 0)


@pytest.mark.parametrize("schema", [":schema", ':"schema"', "${SCHEMA}", "$SCHEMA", "{schema}", "&schema."])
def test_a_schema_that_a_tool_fills_in_is_no_pass(code, schema):
    sql = f"select user_id from {schema}.orders"
    assert code.fix(sql) == sql
    assert code.exit_code != 0


def test_a_subquery_that_most_likely_selects_its_own_column_does_not_hold_up_the_rest(code):
    before, after = sides("select id from orders where [user_id|account_id] in (select user_id from people)")
    assert code.fix(before) == after
    assert [each["evidence"] for each in code.answer["findings"]] == ["possible"]


def test_a_long_list_of_columns_gets_a_line_for_each(code):
    names = [f"a_column_with_a_long_name_{number}" for number in range(4)]
    fixed = code.fix(f"create view v as with s as (\r\n  select * from orders\r\n) select {', '.join(names)} from s")
    assert "\r\n  select " + ",\r\n      ".join(names) + "\r\n  from orders\r\n" in fixed


@pytest.mark.parametrize(
    "sql", ["select user_id from ${table}", "select user_id from sales.{table}", "select {columns} from orders"]
)
def test_a_table_or_a_column_that_a_tool_fills_in_is_undecided(code, sql):
    assert (code.fix(sql), code.exit_code) == (sql, 2)


def test_a_bare_name_that_another_file_gives_to_its_own_table_is_not_certain(code):
    code.write({"a.sql": "create table bi.orders as select 1 as user_id", "b.sql": "select user_id from orders"})
    assert code.check(".", "--fix") == [("b.sql", 1, "possible")]
    assert code.check(".", "--search-path", "sales") == [("b.sql", 1, "named")]
    assert code.check(".", "--search-path", "bi,sales") == []


@pytest.mark.parametrize(
    "sql",
    [
        "create function f() returns int language sql as $$ select remark from sales.orders $$",
        "create index on orders (remark)",
        "\\set column remark\nselect :column from orders",
    ],
)
def test_a_column_that_is_gone_is_found_outside_plain_queries_too(code, sql):
    renamed = "{name: note, customProperties: [{property: renamedFrom, value: remark}],"
    code.contract.write_text(CONTRACT.replace("{name: note,", renamed))
    code.fix(sql)
    assert (code.exit_code, code.answer["findings"][0]["field"]) == (1, "orders.remark")
