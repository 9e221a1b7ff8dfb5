"""CREATE, ALTER and DROP, as changes to a source's catalog."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

from governance.engine.usage.catalog import Location, Place
from governance.engine.usage.schema.objects import (
    EVERY,
    EVERY_COLUMN,
    NOWHERE,
    TEMPORARY,
    Action,
    Change,
    Definition,
    Key,
    Kind,
    Need,
    Use,
    location_of,
)
from governance.engine.usage.sql.ddl.columns import listed_columns
from governance.engine.usage.sql.ddl.definitions import Definer
from governance.engine.usage.sql.ddl.signatures import argument_types, split_list
from governance.engine.usage.sql.search_paths import widest
from governance.engine.usage.sql.sqltext import DOTTED_NAME, NAME, QUERY_START, Sql, name_parts

_FLAGS = re.IGNORECASE | re.DOTALL
_BODY = rf"\bAS\b(?={QUERY_START})"
_OBJECT = rf"(?:[\w]+-[\w-]+\.)?{DOTTED_NAME}"  # a BigQuery project may have dashes
_KINDS = {
    "table": Kind.TABLE,
    "view": Kind.VIEW,
    "stream": Kind.VIEW,
    "function": Kind.FUNCTION,
    "procedure": Kind.FUNCTION,
    "routine": Kind.FUNCTION,
    "aggregate": Kind.FUNCTION,
    "task": Kind.FUNCTION,
    "trigger": Kind.TRIGGER,
    "policy": Kind.POLICY,
    "rule": Kind.RULE,
    "publication": Kind.PUBLICATION,
}
_OTHER_KINDS = (
    r"index|schema|sequence|role|user|group|statistics|type|domain|extension|database|warehouse|session|system"
    r"|default\s+privileges|tablespace|collation|server|event\s+trigger|stage|file\s+format|subscription|operator|cast"
)
_MODIFIERS = r"(?:(?!\b(?:ADD|ON|FOR|AS|SET|REMOVE)\b)[^(]){1,300}?"  # such as OR REPLACE, or MySQL's DEFINER
_HEAD = re.compile(
    rf"(?:CREATE|ALTER|DROP)\b(?P<before>{_MODIFIERS})\b(?P<kind>{'|'.join(_KINDS)}|{_OTHER_KINDS})\b(?!\s+FUNCTION\b)"
    rf"\s*(?P<condition>IF\s+(?:NOT\s+)?EXISTS\s+)?(?:ONLY\s+)?(?P<name>{_OBJECT})?",
    _FLAGS,
)
_ON = re.compile(rf"\bON\s+(?:(?:SELECT|INSERT|UPDATE|DELETE)\s+TO\s+|TABLE\s+|VIEW\s+)?({_OBJECT})", _FLAGS)
_PARENTS = re.compile(rf"\bPARTITION\s+OF\s+({DOTTED_NAME})|\bINHERITS\s*\(([^()]*)\)", _FLAGS)
_GENERATED = re.compile(rf"(?:ADD\s+(?:COLUMN\s+)?(?:IF\s+NOT\s+EXISTS\s+)?)?({NAME})\s.*?\bALWAYS\s+AS\s*\(", _FLAGS)
_TAKES_ROWS = r"\b(?:APPEND\s+FROM|SWAP\s+WITH|EXCHANGE\s+PARTITION|CLONE)\b"
_SELECT_INTO = rf"(?<!INSERT\s)(?<!MERGE\s)\bINTO\s+(TEMP\w*\s+)?(?:UNLOGGED\s+)?(?:TABLE\s+)?({DOTTED_NAME})"
_RENAME = rf"\bRENAME\s+TO\s+({_OBJECT})\s*$"
_SET_SCHEMA = rf"\bSET\s+SCHEMA\s+({DOTTED_NAME})\s*$"
_VIEW_OPTIONS = r"\bWITH\s+(?:(?:NO\s+)?DATA|NO\s+SCHEMA\s+BINDING|(?:\w+\s+)?CHECK\s+OPTION)\s*$"


def _without_options(query: Sql) -> Sql:
    found = re.search(_VIEW_OPTIONS, query.mask, _FLAGS)
    return query[: found.start()] if found else query


def selected_into(sql: Sql, dialect: str) -> list[Change]:
    """The table that a `SELECT ... INTO` makes."""
    into = sql.outside_brackets(_SELECT_INTO)
    if not into or dialect not in ("postgres", "redshift"):
        return []
    location = location_of(name_parts(sql.code[slice(*into.span(2))]))
    key = Key(Kind.TABLE, location._replace(schema=TEMPORARY) if into[1] else location)
    return [Change(Action.EXTEND, key, Definition(kind=Kind.TABLE))]


def _no_definer() -> Definer:
    raise TypeError("This statement was read without a definer.")


class Ddl:
    """One statement. `word` is the kind of object as written, or empty if it is of no kind that is listed here."""

    def __init__(self, sql: Sql, place: Place, new_definer: Callable[[], Definer] = _no_definer) -> None:
        """Without `new_definer`, it can tell everything but what a definition depends on."""
        self._sql, self._place, self._new_definer = sql, place, new_definer
        head = _HEAD.match(sql.mask)
        self.word = head["kind"].lower() if head else ""
        self.kind = _KINDS.get(self.word)
        self._before = head["before"].lower().split() if head else []
        self.is_conditional = bool(head and head["condition"])
        self._name = sql.code[slice(*head.span("name"))] if head and head["name"] else ""
        self.rest = sql[head.end() if head else 0 :]
        if self.kind and not self.kind.is_attached and {"materialized", "dynamic"} & set(self._before):
            self.kind = Kind.MATERIALIZED_VIEW

    @property
    def location(self) -> Location:
        return self._own_location(self._name)

    @property
    def new_location(self) -> Location:
        return self._own_location(self._name, is_new=True)

    @property
    def columns(self) -> tuple[str, ...]:
        return listed_columns(self.rest)

    @property
    def replaces(self) -> bool:
        return bool({"replace", "alter"} & set(self._before))

    def moved_to(self) -> Location | None:
        """For an ALTER that gives a table a new name or schema. What it keeps is left empty."""
        if rename := re.search(_RENAME, self.rest.code, _FLAGS):
            return self._location(rename[1])
        schema = re.search(_SET_SCHEMA, self.rest.code, _FLAGS)
        return _schema(schema[1]).location if schema else None

    def query(self) -> Sql | None:
        """The query that it runs, as `CREATE TABLE ... AS` does."""
        sql = self._sql
        if body := sql.outside_brackets(_BODY):
            return _without_options(sql[body.end() :])
        if self.kind is not Kind.TABLE:
            return None
        if copied := sql.outside_brackets(rf"(?<!COLUMN\s)\b(?:CLONE|COPY)\s+(?!GRANTS\b)({_OBJECT})"):
            return self._read(f"SELECT * FROM {sql.code[slice(*copied.span(1))]}")
        select = sql.outside_brackets(r"\bSELECT\b")
        return sql[select.start() :] if select else None

    @property
    def is_harmless(self) -> bool:
        """For one that runs no query: it is for a kind of object that is listed, and takes no table's rows."""
        return bool(self.word) and self.kind is not Kind.POLICY and not self._sql.outside_brackets(_TAKES_ROWS)

    def _location(self, name: str) -> Location:
        if dashed := re.match(r"(\w+-[\w-]+)\.", name):
            return location_of((dashed[1], *name_parts(name[dashed.end() :])))
        return location_of(name_parts(name))

    def _own_location(self, name: str, *, is_new: bool = False) -> Location:
        """A new object is in the first schema on the path. An old one may be in any of them."""
        location, path = self._location(name), widest(self._place).search_path
        if {"temp", "temporary", "volatile"} & set(self._before):
            return location._replace(schema=TEMPORARY)
        if not location.schema and path and (is_new or len(path) == 1):
            return location._replace(schema=path[0])
        return location

    def _key(self, kind: Kind, name: str, rest: Sql, *, is_new: bool = False) -> Key:
        if kind is Kind.PUBLICATION:
            return Key(kind, NOWHERE, self._location(name).name)
        if kind.is_attached:
            table = _ON.search(rest.code)
            return Key(kind, self._location(table[1]) if table else NOWHERE, self._location(name).name)
        part = argument_types(rest) if kind is Kind.FUNCTION else ""
        return Key(kind.namespace, self._own_location(name, is_new=is_new), part=part)

    def created(self) -> list[Change]:
        if self.word == "schema" and self._name:
            return list(self._created_in_schema())
        if not self.kind or not self._name:
            return []
        key = self._key(self.kind, self._name, self.rest, is_new=True)
        # One that did not replace anything, and whose schema is not known, may have a namesake.
        adds = self.is_conditional or (not key.location.schema and not self.replaces)
        action = Action.EXTEND if adds else Action.CREATE
        return [Change(action, *each) for each in self._definitions(self.kind, key)]

    def _created_in_schema(self) -> Iterator[Change]:
        """`CREATE SCHEMA s CREATE VIEW ...` makes objects with no semicolon between them."""
        starts = [found.start() for found in re.finditer(r"\b(?:CREATE|GRANT)\b", self.rest.mask, _FLAGS)]
        owner = re.match(rf"\s*({NAME})", self.rest.code) if self._name.lower() == "authorization" else None
        place = self._place._replace(search_path=name_parts(owner[1] if owner else self._name)[-1:])
        for start, end in pairwise([*starts, None]):
            if (part := self.rest[start:end].strip()).mask.lower().startswith("create"):
                yield from Ddl(part, place, self._new_definer).created()

    def _definitions(self, kind: Kind, key: Key) -> Iterator[tuple[Key, Definition]]:
        match kind:
            case Kind.TABLE:
                yield key, Definition(kind=kind, parents=self._parents(), columns=self.columns)
                if "always" in self.rest.mask.lower() and (start := self.rest.mask.find("(")) >= 0:
                    yield from self._generated(key.location, self.rest[start + 1 : self.rest.closing(start)])
            case Kind.VIEW | Kind.MATERIALIZED_VIEW:
                yield key, self._view(kind)
            case Kind.FUNCTION:
                yield key, self._new_definer().routine(self.rest)
            case Kind.TRIGGER if key.location != NOWHERE:
                yield key, self._trigger(key.location)
            case Kind.RULE if key.location != NOWHERE:
                yield key, self._rule(key.location)
            case Kind.POLICY if key.location != NOWHERE:
                yield from self._policy(key)
            case Kind.PUBLICATION:
                yield from self._published(key, self.rest)

    def _parents(self) -> frozenset[Location]:
        parents = _PARENTS.search(self.rest.code)
        return frozenset(map(self._location, (parents[1] or parents[2]).split(","))) if parents else frozenset()

    def _generated(self, table: Location, columns: Sql) -> Iterator[tuple[Key, Definition]]:
        for column in split_list(columns):
            if found := _GENERATED.match(column.code):
                expression = column.text[found.end() - 1 : column.closing(found.end() - 1) + 1]
                definition = self._new_definer().condition(Kind.GENERATED_COLUMN, self._name, expression)
                yield Key(Kind.GENERATED_COLUMN, table, name_parts(found[1])[-1]), definition

    def _view(self, kind: Kind) -> Definition:
        is_late_bound = self.word == "stream" or bool(re.search(r"(?i)\bNO\s+SCHEMA\s+BINDING\b", self.rest.mask))
        definer, query = self._new_definer(), self.view_query()
        view = definer.view(kind, query, self.columns, is_late_bound=is_late_bound)
        return definer.with_lineage(view, self.with_itself(query), self.columns)

    def view_query(self) -> Sql:
        if self.word == "stream" and (table := _ON.search(self.rest.code)):
            return self._read(f"SELECT * FROM {table[1]}")
        body = self.rest.outside_brackets(_BODY)
        return _without_options(self.rest[body.end() if body else 0 :])

    def with_itself(self, query: Sql) -> Sql:
        """A recursive view's query reads the view."""
        if "recursive" not in self._before:
            return query
        name, columns = re.findall(NAME, self._name)[-1], self.rest.text[: self.rest.closing(0) + 1]
        return self._read(f"WITH RECURSIVE {name} {columns} AS ({query.text}) SELECT * FROM {name}")

    def _trigger(self, table: Location) -> Definition:
        call = re.search(rf"\bEXECUTE\s+(?:FUNCTION|PROCEDURE)\s+({DOTTED_NAME})", self.rest.code, _FLAGS)
        each_row = re.search(r"\bFOR\s+EACH\s+ROW\b(?:\s+(?:FOLLOWS|PRECEDES)\s+\S+)?", self.rest.mask, _FLAGS)
        body = self.rest[each_row.end() :] if each_row and not call else None
        when = self.rest.outside_brackets(r"\bWHEN\b") if call else None
        rows = body or (self.rest[when.end() : call.start()] if when and call else self.rest[:0])
        definition = self._new_definer().action(Kind.TRIGGER, table, rows, body)
        names: list[str] = []
        if watched := re.search(rf"\bUPDATE\s+OF\s+({NAME}(?:\s*,\s*{NAME})*)", self.rest.code, _FLAGS):
            names += re.findall(NAME, watched[1])
        if call:  # Functions such as tsvector_update_trigger are given columns by name.
            names += re.findall(r"[(,]\s*'?([a-zA-Z_]\w{0,62})'?(?=\s*[,)])", self.rest.text[call.end() :])
        return replace(
            definition,
            uses=definition.uses | {Use(table, name_parts(name), None, Need.NAMED) for name in names},
            calls=frozenset([self._location(call[1])]) if call else definition.calls,
            row_names=frozenset(re.findall(r"\b(?:new|old)\s+table\s+(?:as\s+)?(\w+)", self.rest.code.lower())),
        )

    def _rule(self, table: Location) -> Definition:
        start = self.rest.outside_brackets(r"\bDO\b(?:\s+(?:ALSO|INSTEAD)\b)?")
        body = self.rest[start.end() :].strip() if start else self.rest
        if body.mask.startswith("(") and body.closing(0) == len(body.mask) - 1:
            body = body[1:-1]
        return self._new_definer().action(Kind.RULE, table, self.rest, body)

    def _policy(self, key: Key) -> Iterator[tuple[Key, Definition]]:
        table = _ON.search(self.rest.code)
        for clause in ("using", "check"):
            if table and (start := self.rest.outside_brackets(rf"\b{clause}\s*(?=\()")):
                condition = self.rest.text[start.end() : self.rest.closing(start.end()) + 1]
                yield key._replace(part=clause), self._new_definer().condition(Kind.POLICY, table[1], condition)

    def _published(self, key: Key, sql: Sql) -> Iterator[tuple[Key, Definition]]:
        """One for each table. With no list of columns, it sends them all to subscribers that may need them."""
        options = sql.outside_brackets(r"\bWITH\b")
        sql, is_schema = sql[: options.start()] if options else sql, False
        for item in split_list(sql):
            kind = re.match(r"(?:FOR\s+)?(?:(ALL\s+TABLES)\b|(TABLES\s+IN\s+SCHEMA)\s+|(TABLE)\s+)?", item.mask, _FLAGS)
            assert kind
            is_schema = bool(kind[2]) or (is_schema and not kind[3])
            name = re.match(rf"(?:ONLY\s+)?({DOTTED_NAME})\s*\*?\s*(\([^()]*\))?", item.code[kind.end() :], _FLAGS)
            if kind[1] or (name and is_schema):
                table = Location("", name_parts(name[1])[-1] if name and is_schema else "", EVERY)
                uses = {Use(table, EVERY_COLUMN, None, Need.MAYBE)}
            elif name:
                table = self._location(name[1])
                uses = {Use(table, name_parts(each), None, Need.NAMED) for each in re.findall(NAME, name[2] or "")}
                uses = uses or {Use(table, EVERY_COLUMN, None, Need.MAYBE)}
                if where := item.outside_brackets(r"\bWHERE\b"):
                    uses |= self._new_definer().condition(key.namespace, name[1], item.text[where.end() :]).uses
            else:
                continue
            yield key._replace(location=table), Definition(kind=key.namespace, uses=frozenset(uses), is_bound=True)

    def dropped(self) -> list[Change]:
        names = self._sql[len(self._sql.mask) - len(self.rest.mask) - len(self._name) :]
        cascade = bool(re.search(r"(?i)\bCASCADE\s*$", names.mask))
        changes = []
        for item in split_list(names) if self._name else ():
            name = re.match(_OBJECT, item.code)
            if name and self.kind:
                key = self._key(self.kind, name[0], item[name.end() :])
                changes.append(Change(Action.DROP, key, cascade=cascade, if_exists=self.is_conditional))
            elif name and self.word == "schema":
                changes.append(Change(Action.DROP_SCHEMA, _schema(name[0]), cascade=cascade))
        return changes

    def altered(self) -> list[Change]:
        rename = re.search(_RENAME, self.rest.code, _FLAGS)
        if self.word == "schema" and self._name and rename:
            return [Change(Action.MOVE_SCHEMA, _schema(self._name), to=_schema(rename[1]))]
        if not self.kind or not self._name:
            return []
        key = self._key(self.kind, self._name, self.rest)
        if rename and self.kind.is_attached:
            return [self._move(key, Key(key.namespace, NOWHERE, self._location(rename[1]).name))]
        if to := self.moved_to():
            return [self._move(key, Key(key.namespace if rename else Kind.TABLE, to))]
        if self.kind is Kind.PUBLICATION:
            return list(self._altered_publication(key))
        if self.kind is Kind.POLICY or (self.kind is Kind.VIEW and self.rest.outside_brackets(_BODY)):
            return [Change(Action.CREATE, *each) for each in self._definitions(self.kind, key)]
        if self.kind.namespace is Kind.TABLE:
            return [change for step in split_list(self.rest) for change in self._altered_table(key, step)]
        return []

    def _move(self, key: Key, to: Key) -> Change:
        return Change(Action.MOVE, key, to=to, if_exists=self.is_conditional)

    def _altered_publication(self, key: Key) -> Iterator[Change]:
        if not (verb := re.match(r"\s*(ADD|SET|DROP)\s+(?=TABLE)", self.rest.mask, _FLAGS)):
            return
        if verb[1].lower() == "set":
            yield Change(Action.DROP, key)
        for table, definition in self._published(key, self.rest[verb.end() :]):
            yield Change(Action.DROP, table) if verb[1].lower() == "drop" else Change(Action.CREATE, table, definition)

    def _altered_table(self, key: Key, step: Sql) -> Iterator[Change]:
        code = step.code
        if child := re.match(rf"ATTACH\s+PARTITION\s+({DOTTED_NAME})", code, _FLAGS):
            definition = Definition(kind=Kind.TABLE, parents=frozenset([key.location]))
            yield Change(Action.EXTEND, Key(Kind.TABLE, self._own_location(child[1])), definition)
        elif parent := re.match(rf"INHERIT\s+({DOTTED_NAME})", code, _FLAGS):
            yield Change(
                Action.EXTEND, key, Definition(kind=Kind.TABLE, parents=frozenset([self._location(parent[1])]))
            )
        elif child := re.match(rf"DETACH\s+PARTITION\s+({DOTTED_NAME})", code, _FLAGS):
            yield Change(Action.CREATE, Key(Kind.TABLE, self._own_location(child[1])), Definition(kind=Kind.TABLE))
        elif names := re.fullmatch(rf"RENAME\s+(?:COLUMN\s+)?({NAME})\s+TO\s+({NAME})", code, _FLAGS):
            to = Key(Kind.TABLE, NOWHERE, name_parts(names[2])[-1])
            yield Change(Action.RENAME_COLUMN, key._replace(name=name_parts(names[1])[-1]), to=to)
        elif column := re.fullmatch(rf"DROP\s+(?:COLUMN\s+)?(?:IF\s+EXISTS\s+)?({NAME})(\s+CASCADE)?", code, _FLAGS):
            yield Change(Action.DROP_COLUMN, key._replace(name=name_parts(column[1])[-1]), cascade=bool(column[2]))
        elif code[:3].lower() == "add":
            yield from (Change(Action.CREATE, *each) for each in self._generated(key.location, step))

    def _read(self, text: str) -> Sql:
        return Sql.read(text, self._place.dialect)


def _schema(name: str) -> Key:
    database, schema = ("", *name_parts(name))[-2:]
    return Key(Kind.TABLE, Location(database, schema, ""))
