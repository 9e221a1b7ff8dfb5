"""Seeded scripts of the kind that analysts write, on tables whose neighbours share the old and the new name."""

import random

SCHEMA = """
CREATE SCHEMA sales; CREATE SCHEMA crm;
CREATE TABLE sales.orders AS SELECT n AS id, nullif(n * 7 % 5, 4) AS user_id, n * 13 % 40 AS total, 'n' || n % 3 AS note
    FROM generate_series(1, 24) n;
CREATE TABLE crm.people AS SELECT n AS user_id, 9 - n AS account_id, 'p' || n AS name FROM generate_series(0, 5) n;
CREATE TABLE crm.refunds AS SELECT n * 2 AS order_ref, n % 4 AS account_id, n AS refunded FROM generate_series(1, 9) n;
CREATE TABLE crm.visits AS SELECT n % 6 AS user_id, n AS seconds FROM generate_series(1, 12) n;
"""


class Scripts:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def pick(self, *choices):
        return self.random.choice(choices)

    def sometimes(self, text, chance=0.3):
        return text if self.random.random() < chance else ""

    def script(self):
        """It ends with a statement that gives rows. The view `v` is left for the caller to read."""
        query = self.query()
        script = self.pick(
            *[query] * 6,
            f"create view v as {query}; select * from v",
            f"create view v as {self.staging()}; select * from v",
            f"create temp table t as {query}; select * from t",
            f"insert into crm.visits (user_id, seconds) select {self.field()}, total from sales.orders o returning *",
            f"update crm.visits v set seconds = 0 from sales.orders o where v.user_id = o.{self.field()} returning v.*",
            f"delete from sales.orders o where {self.condition('')} returning id, {self.field()}",
        )
        script = script.replace(" from ", self.pick(" from ", "\nfrom ", " -- by user_id\n  from "))
        return script.upper().replace('"USER_ID"', '"user_id"') if self.sometimes("upper", 0.15) else script

    def field(self):
        return self.pick(*["user_id"] * 8, '"user_id"', "User_Id")

    def query(self):
        kinds = [self.plain, self.plain, self.grouped, self.using, self.layered, self.staging, self.union]
        return self.pick(*kinds)()

    def tables(self):
        """A FROM clause, and what must stand before a column of orders."""
        table = self.pick(*["sales.orders o"] * 3, "sales.orders as o", "orders o", "(select * from sales.orders) o")
        join = self.pick("join", "left join", "right join", "full join")
        return self.pick(
            (table, self.pick("", "o.")),
            (self.pick("sales.orders", "orders"), self.pick("", "orders.")),
            (f"{table} {join} crm.people p on p.user_id = o.{self.field()}", "o."),
            (f"{table} {join} crm.refunds r on order_ref = id", self.pick("", "o.")),
            (f"crm.refunds r, {table}", self.pick("", "o.")),
            (f"{table} cross join lateral (select o.{self.field()} * 2 as account_id) twice", self.pick("", "o.")),
        )

    def value(self, owner):
        field = owner + self.field()
        return self.pick(
            f"{field} as buyer",
            f"{field} + total as mixed",
            f"coalesce({field}, -1)",
            f"case when {field} > 2 then 'high' else note end as band",
            f"rank() over (partition by {field} order by id) as place",
            f"(select max(v.seconds) from crm.visits v where v.user_id = {owner or 'id + 0 * '}user_id) as longest",
            "total as account_id",
            "'user_id' as label",
        )

    def itself(self, owner):
        field = owner + self.field()
        wrapped = (
            f"{field}::text",
            f"({field})",
            f"cast({field} as bigint)",
            f"case when id = 1 then 0 else {field} end",
        )
        return self.pick(*[field] * 6, *wrapped, f"{field} as user_id", "total as user_id")

    def condition(self, owner):
        field = owner + self.field()
        return self.pick(
            f"{field} is not null",
            f"{field} between 1 and 3 or total > 30",
            f"{field} in (select p.user_id from crm.people p where p.account_id > 6)",
            f"{field} in (select user_id from crm.visits where seconds > 9)",
            f"id in (select max(id) from sales.orders group by {self.field()})",
            f"exists (select * from sales.orders x where x.{self.field()} = 2 and x.total > {owner}total)",
            f"not exists (select 1 from crm.refunds z where z.account_id = {field} and refunded > 7)"
            if owner
            else "true",
        )

    def plain(self):
        tables, owner = self.tables()
        items = ["id", self.value(owner), self.sometimes(self.itself(owner), 0.8)]
        self.random.shuffle(items)
        where = self.sometimes(f" where {self.condition(owner)}", 0.5)
        order = self.sometimes(f" order by {owner}{self.field()} desc, id, 1, 2 limit 7", 0.4)
        return f"select {self.sometimes('distinct ', 0.1)}{', '.join(filter(None, items))} from {tables}{where}{order}"

    def grouped(self):
        tables, owner = self.tables()
        field = owner + self.field()
        key = self.pick(field, field, "1", f"rollup ({field})")
        rest = self.sometimes(f" having min({field}) < 3") + self.sometimes(" order by user_id, 2 limit 3", 0.5)
        return f"select {field}, sum(total) as {self.pick('spent', 'account_id')} from {tables} group by {key}{rest}"

    def using(self):
        sides = ["sales.orders o", self.pick("crm.people p", "crm.visits p", "(select user_id from sales.orders) p")]
        self.random.shuffle(sides)
        join = self.pick(*["join"] * 5, *["left join"] * 4, "right join", "full join")
        third = self.sometimes(" join crm.visits w using (user_id)", 0.15)
        key = self.pick("user_id", "user_id", "o.user_id", "p.user_id")
        return f"select {key}, count(*) from {sides[0]} {join} {sides[1]} using (user_id){third} group by {key}"

    def layered(self):
        inner = self.pick(self.plain, self.grouped)()
        outer = f"select user_id, count(*) from {{}} {self.sometimes('where user_id is not null')} group by user_id"
        return self.pick(f"with a as ({inner}) {outer.format('a')}", outer.format(f"({inner}) a"))

    def staging(self):
        source = f"select * from sales.orders o{self.sometimes(' where ' + self.condition('o.'))}"
        kept = self.pick("select * from source", "select s.* from source s where total > 3", "select * from source")
        renamed = f"select id as order_id, {self.itself('')}, {self.value('kept.')} from kept"
        return f"with source as ({source}), kept as ({kept}), renamed as ({renamed}) select * from renamed"

    def union(self):
        sides = [
            f"select {self.field()} from sales.orders where {self.condition('')}",
            "select user_id from crm.visits",
        ]
        self.random.shuffle(sides)
        operator = self.pick("union", "union all", "except", "intersect")
        return f"{sides[0]} {operator} {sides[1]}{self.sometimes(' order by user_id limit 4')}"
