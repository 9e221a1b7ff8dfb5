"""Weighs a changeset's preconditions against the tables as they stand. None means that only the database can tell."""

from collections.abc import Callable
from dataclasses import dataclass, field

from governance.engine.formats.migrations.liquibase.elements import Element
from governance.engine.formats.migrations.liquibase.filters import Run, listed
from governance.engine.formats.sql import constraints
from governance.engine.formats.sql.catalog import Catalog, Relation, Rule


@dataclass
class Preconditions:
    catalog: Catalog
    run: Run
    properties: dict[str, str]
    executed: set[str] = field(default_factory=set)  # each changeset so far, as author:id

    def hold(self, element: Element) -> bool | None:
        if element.name in ("preConditions", "and", "or", "not"):
            return _combined(element.name, [self.hold(child) for child in element.children])
        checks: dict[str, Callable[[Element], bool | None]] = {
            "dbms": lambda it: self.run.takes_database(it.get("type")),
            "changeSetExecuted": lambda it: f"{it.get('author')}:{it.get('id')}" in self.executed or None,
            "changeLogPropertyDefined": self._has_property,
            "tableExists": lambda it: self._table(it) is not None,
            "viewExists": self._has_view,
            "columnExists": self._has_column,
            "primaryKeyExists": lambda it: self._has_constraint(it, it.get("primaryKeyName"), Rule.PRIMARY),
            "foreignKeyConstraintExists": lambda it: self._has_constraint(it, it.get("foreignKeyName"), Rule.FOREIGN),
            "uniqueConstraintExists": lambda it: self._has_constraint(it, it.get("constraintName"), Rule.UNIQUE),
            "indexExists": lambda it: self._has_constraint(it, it.get("indexName"), Rule.INDEX),
        }
        if element.name not in checks or any("${" in value for value in element.attributes.values()):
            return None
        return checks[element.name](element)

    def _has_property(self, element: Element) -> bool | None:
        """One that the changelog lacks may still be given on the command line."""
        if element.get("property") not in self.properties:
            return None
        return element.get("value") in ("", self.properties[element.get("property")])

    def _table(self, element: Element) -> Relation | None:
        spellings = _spellings(element, element.get("tableName", "foreignKeyTableName"))
        return next(filter(None, map(self.catalog.find, spellings)), None)

    def _has_view(self, element: Element) -> bool:
        return any(map(self.catalog.find_view, _spellings(element, element.get("viewName"))))

    def _has_column(self, element: Element) -> bool:
        table = self._table(element)
        return bool(table and any(each.name.lower() == element.get("columnName").lower() for each in table.node.fields))

    def _has_constraint(self, element: Element, name: str, rule: Rule) -> bool | None:
        table = self._table(element)
        if name:
            tables = [table] if table else self.catalog.relations()
            return any(constraints.find(each, name) for each in tables)
        if not table or rule is Rule.INDEX:
            return None
        wanted = listed(element.get("columnNames"))
        keys = [{column.name.lower() for column in each.columns} for each in table.constraints if each.rule is rule]
        return wanted in keys if wanted else bool(keys)


def _spellings(element: Element, name: str) -> list[list[str]]:
    schema = element.get("schemaName")
    return [[*filter(None, [schema]), name], [*filter(None, [schema.lower()]), name.lower()]]


def _combined(operator: str, results: list[bool | None]) -> bool | None:
    """Liquibase's `not` holds when none of its members does."""
    decisive = operator in ("or", "not")
    if decisive in results:
        return operator == "or"
    return None if None in results else operator != "or"
