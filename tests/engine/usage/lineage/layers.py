"""Seeded views in layers. Every column is an integer, and names repeat from table to table, so that scopes matter."""

import random

NAMES = ["id", "user_id", "amount", "day", "kind", "total", "score", "n", "x", "y"]


class Layers:
    def __init__(self, seed, bases=4):
        self.random, self._aliases = random.Random(seed), 0
        self.tables = {f"base.t{number}": self._names(6) for number in range(bases)}

    def schema(self):
        return "".join(
            f"CREATE TABLE {name} ({' int, '.join(columns)} int);\n" for name, columns in self.tables.items()
        )

    def views(self, count):
        """Each reads some of the twenty tables before it."""
        for number in range(count):
            sql, columns = self._query(2, list(self.tables.items())[-20:], [])
            listed = ""
            if self.random.random() < 0.1:
                columns = self._names(len(columns))
                listed = f" ({', '.join(columns)})"
            self.tables[f"marts.v{number}"] = columns
            yield f"v{number}", f"CREATE VIEW marts.v{number}{listed} AS {sql};\n"

    def _names(self, count):
        return self.random.sample(NAMES, count)

    def _alias(self):
        self._aliases += 1
        return f"a{self._aliases}"

    def _query(self, depth, tables, outer, width=0):
        choice = self.random.random() if depth else 1
        if choice < 0.2:
            name, (inner, columns) = self._alias(), self._query(depth - 1, tables, outer)
            sql, names = self._select(depth - 1, [*self.random.sample(tables, 1), (name, columns)], outer, width)
            return f"WITH {name} AS ({inner}) {sql}", names
        if choice < 0.32:
            first, names = self._query(depth - 1, tables, outer, width)
            operation = self.random.choice(["UNION ALL", "UNION", "INTERSECT", "EXCEPT"])
            return f"({first}) {operation} ({self._query(depth - 1, tables, outer, len(names))[0]})", names
        if choice < 0.37:
            name, (start, columns) = self._alias(), self._select(0, tables, outer, 3)
            step = f"SELECT {', '.join(self.random.sample(columns, 3))} FROM {name} WHERE {columns[0]} < 0"
            sql, names = self._select(0, [(name, columns)], outer, width)
            return f"WITH RECURSIVE {name} AS (({start}) UNION {step}) {sql}", names
        return self._select(depth, tables, outer, width)

    def _source(self, depth, tables, visible):
        alias, choice = self._alias(), self.random.random()
        if depth and choice < 0.25:
            sql, columns = self._query(depth - 1, tables, visible)
            return f"{'LATERAL ' * bool(visible)}({sql}) {alias}", alias, columns
        if visible and choice < 0.32:
            return f"unnest(ARRAY[{self._name(visible)}]) {alias}(item)", alias, ["item"]
        if visible and choice < 0.36:
            rows = ", ".join(f"({self._name(visible)}, {self._name(visible)})" for _ in range(2))
            return f"LATERAL (VALUES {rows}) {alias}(x, y)", alias, ["x", "y"]
        name, columns = self.random.choice(tables)
        return f"{name} {alias}", alias, columns

    def _from(self, depth, tables, outer):
        """The clause, each name that may be written in its query, and the columns of `*`."""
        text, alias, columns = self._source(depth, tables, outer)
        qualified, star = [f"{alias}.{name}" for name in columns], list(columns)
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            source, alias, columns = self._source(depth, tables, [*outer, *qualified])
            own = [f"{alias}.{name}" for name in columns]
            sides = ["", "LEFT"] if "LATERAL" in source or "unnest" in source else ["", "LEFT", "RIGHT", "FULL"]
            text += f" {self.random.choice(sides)} JOIN {source}"
            shared = [name for name in columns if star.count(name) == 1][:1]
            if shared and self.random.random() < 0.4:
                text += f" USING ({shared[0]})"
                star = [*shared, *(name for name in (*star, *columns) if name not in shared)]
            else:
                text += f" ON {self._name(qualified)} = {self._name(own)}"
                star += columns
            qualified += own
        return text, qualified + [name for name in star if star.count(name) == 1] * 2, star

    def _select(self, depth, tables, outer, width=0):
        text, names, star = self._from(depth, tables, outer)
        where = f" WHERE {self._name([*names, *outer])} > 0" * (self.random.random() < 0.4)
        if len(set(star)) == len(star) <= len(NAMES) and width in (0, len(star)) and self.random.random() < 0.3:
            return f"SELECT * FROM {text}{where}", star
        columns = self._names(width or self.random.randint(2, 6))
        if self.random.random() < 0.15:
            totals = [f"max({self._name(names)}) FILTER (WHERE {self._name(names)} > 0)" for _ in columns[1:]]
            values, where = [self._name(names), *totals], f"{where} GROUP BY 1"
        else:
            values = [self._value(depth, tables, names, outer) for _ in columns]
        return f"SELECT {', '.join(map(' AS '.join, zip(values, columns, strict=True)))} FROM {text}{where}", columns

    def _name(self, names):
        return self.random.choice(names)

    def _value(self, depth, tables, names, outer):
        a, b, c = (self._name([*names, *outer]) for _ in range(3))
        if depth and self.random.random() < 0.12:
            inner, _ = self._query(0, tables, [*outer, *(name for name in names if "." in name)], 1)
            return self.random.choice([f"({inner} LIMIT 1)", f"({a} IN ({inner}))::int", f"EXISTS ({inner})::int"])
        window = f"lag({a}) OVER (PARTITION BY {b} ORDER BY {c})"
        return self.random.choice(
            [a, a, a, f"{a} + {b}", f"coalesce({a}, {b})", f"CASE WHEN {a} > 0 THEN {b} END", window, "1"]
        )
