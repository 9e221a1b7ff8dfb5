"""Queries that are turned into SQL once. Django takes longer to build a small query than the database to answer it."""

from collections.abc import Callable, Collection
from copy import copy
from datetime import date, datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, Func, IntegerField, QuerySet

Given = ParamSpec("Given")
Row = TypeVar("Row")


def compiled(build: Callable[Given, "QuerySet[Any, Row]"]) -> Callable[Given, list[Row]]:
    """Gives `list(build(*values))`, and calls `build` only once. Nothing is cached but the SQL.

    So `build` must depend on its arguments alone, and may use each only as the right side of a plain comparison or of
    `__in`. The exceptions are None, booleans and empty collections, which reach it as they are and get their own SQL.
    """
    plans: dict[tuple[Any, ...], Plan] = {}

    @wraps(build)
    def rows(*values: Any) -> list[Row]:
        database, shapes = connections[DEFAULT_DB_ALIAS], tuple(map(_shape, values))
        if (key := (database.vendor, shapes)) not in plans:
            plans[key] = Plan(build, shapes)
        return plans[key].rows(database, values)

    return rows  # type: ignore[return-value]


def counting(found: QuerySet[Any]) -> "QuerySet[Any, int]":
    """`count()` as a query that can be compiled. It has one row, or none where nothing could match."""
    return found.order_by().values_list(Func("pk", function="COUNT", output_field=IntegerField()), flat=True)


def _shape(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    return () if _is_many(value) and not value else ...


def _is_many(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)


class _Blank(Expression):
    def __init__(self, place: int) -> None:
        super().__init__(Field())
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)

    def __str__(self) -> str:
        raise TypeError("A compiled query cannot match its argument as a pattern.")


class Plan:
    """The SQL of one query, with a blank for each value whose shape is `...`."""

    def __init__(self, build: Callable[..., QuerySet[Any, Any]], shapes: tuple[Any, ...]) -> None:
        self.build = build
        self.queryset = build(*(_Blank(place) if shape is ... else shape for place, shape in enumerate(shapes))).all()
        self.compiler = self.queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        try:
            sql, self.params = self.compiler.as_sql()
        except EmptyResultSet:
            sql, self.params = "", ()
        self.sql = sql.replace("%%", "%%%%")  # it is formatted twice

    def statement(self, database: Any, values: tuple[Any, ...]) -> tuple[str, list[Any]]:
        filled = [
            _filled(values[each.place], database) if isinstance(each, _Blank) else ("%s", [each])
            for each in self.params
        ]
        return self.sql % tuple(sql for sql, _ in filled), [each for _, params in filled for each in params]

    def rows(self, database: Any, values: tuple[Any, ...]) -> list[Any]:
        """Django still runs the statement and makes the rows, from copies that no other thread has."""
        sql, params = self.statement(database, values)
        if not sql:
            return []
        compiler: Any = copy(self.compiler)
        compiler.connection, compiler.as_sql = database, lambda: (sql, params)
        found: Any = self.queryset.all()
        found.query.get_compiler = lambda *_, **__: compiler
        return list(found)


def _filled(value: Any, database: Any) -> tuple[str, list[Any]]:
    if isinstance(value, datetime):
        return "%s", [database.ops.adapt_datetimefield_value(value)]
    if isinstance(value, date):
        return "%s", [database.ops.adapt_datefield_value(value)]
    values = list(dict.fromkeys(value)) if _is_many(value) else [value]
    if all(type(each) is int for each in values):
        return ", ".join(map(str, values)), []
    if all(isinstance(each, str) for each in values):
        return ", ".join(["%s"] * len(values)), values
    raise TypeError(f"A compiled query takes ids, text, dates and moments, not {value!r}.")
