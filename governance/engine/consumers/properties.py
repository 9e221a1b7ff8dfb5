"""What dbt queries because of its YAML files: tests, freshness checks, unit tests, snapshots and hooks."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from governance.engine.consumers.models import Models
from governance.engine.consumers.queries.contracts import Contracts
from governance.engine.consumers.queries.mentions import mentions
from governance.engine.consumers.queries.references import stars_of
from governance.engine.consumers.queries.uses import Use
from governance.engine.consumers.templates.project import Project, parsed_yaml
from governance.engine.consumers.templates.rendering import UNKNOWN_PREFIX
from governance.engine.files.text import read_text
from governance.engine.usage.evidence import Evidence
from governance.engine.usage.sql.findings import Ref
from governance.engine.usage.sql.sqltext import DOTTED_NAME, name_parts

_TESTS = ("tests", "data_tests")
_NOT_SQL = {"name", "description", "tags", "meta", "severity", "values", "test_name", "to", "field"}
_HOOK = re.compile(r"\+?(?:(?:pre|post)[-_]hook|on-run-(?:start|end)|sql_header)")
_RELATION = re.compile(r"\b(?:source|ref)\s*\([^()]*\)")
_TESTED = "A test or a freshness check names it."


class Properties:
    def __init__(self, source: str, project: Project, contracts: Contracts, models: Models) -> None:
        self._source, self._project, self._contracts, self._models = source, project, contracts, models
        self._root = parsed_yaml(source, yaml.compose)

    def uses(self, in_loose_text: Callable[[str, dict[int, str]], list[Use]]) -> Iterator[Use]:
        """`in_loose_text` takes code with Jinja, and the parts of the file in which to look for names."""
        for source in _items(self._root, "sources"):
            for table in _items(source, "tables"):
                yield from self._of_source(source, table)
        for key, value in _pairs_under(self._root):
            if key in _TESTS:
                for test in _listed(value):
                    yield from self._of_other_tables(test)
            elif _HOOK.fullmatch(key):
                for hook in _scalars(value):
                    yield from in_loose_text(hook.value, {hook.start_mark.index: self._written(hook)})
        for test in _items(self._root, "unit_tests"):
            for given in _items(test, "given"):
                yield from self._of_fixture(given)
        for snapshot in _items(self._root, "snapshots"):
            yield from self._of_snapshot(snapshot)

    def _of_source(self, source: Node, table: Node) -> Iterator[Use]:
        tables = self._tables(str(self._models.names.source(_text(source, "name"), _text(table, "name"))))
        if not tables:
            return
        queried: list[Node | None] = [each for key in _TESTS for each in _items(table, key)]
        for column in _items(table, "columns"):
            if tests := [each for key in _TESTS for each in _items(column, key)]:
                queried += [_value(column, "name"), *tests]
        levels = (_value(table, "config"), table, _value(source, "config"), source)
        for key in ("loaded_at_field", "loaded_at_query", "freshness"):
            setting = next(filter(None, (_value(level, key) for level in levels)), None)
            queried.append(_value(setting, "filter") if key == "freshness" else setting)
        for node in filter(None, queried):
            yield from self._mentions(_scalars(node, skipped=_NOT_SQL), tables, _TESTED)

    def _of_other_tables(self, test: Node) -> Iterator[Use]:
        """`relationships` names a table and its column. Any other test may read a table that it is given."""
        settings = dict(_pairs_under(test))
        if "to" in settings and "field" in settings:
            yield from self._mentions(_scalars(settings["field"]), self._relation(settings["to"]), _TESTED)
        arguments = list(_scalars(test, skipped=_NOT_SQL))
        tables = [Ref(ref.node, certain=False) for each in arguments for ref in self._relation(each)]
        yield from self._mentions(arguments, tables, _TESTED)

    def _of_fixture(self, given: Node) -> Iterator[Use]:
        """dbt refuses a column that the table lacks, and gives the model null for one that the rows lack."""
        tables, obstacle = self._relation(_value(given, "input")), "A unit test gives rows with it. Rename it there."
        names = [key for row in _items(given, "rows") if isinstance(row, MappingNode) for key, _ in row.value]
        if isinstance(rows := _value(given, "rows"), ScalarNode):
            names.append(rows)
        yield from self._mentions(names, tables, obstacle)
        if tables and (fixture := _value(given, "fixture")):
            for file in self._project.files("test", suffixes=(".csv", ".sql")):
                if file.stem == fixture.value:
                    for use in mentions(read_text(file), 0, tables, self._contracts.endings, obstacle):
                        use.offset = fixture.start_mark.index
                        yield use

    def _of_snapshot(self, snapshot: Node) -> Iterator[Use]:
        if relation := _value(snapshot, "relation"):
            for table, certain in self._relation(relation):
                evidence = Evidence.STAR if certain else Evidence.POSSIBLE
                for column in table.children:
                    yield Use(column, evidence, relation.start_mark.index, "The snapshot takes every column.")

    def _relation(self, node: Node | None) -> list[Ref]:
        """The contracted tables behind `source(...)` or `ref(...)`, or behind that model's `*`."""
        call = _RELATION.search(node.value) if isinstance(node, ScalarNode) else None
        name = call and re.fullmatch(rf"\s*({DOTTED_NAME})\s*", self._models.spelled_out(call[0]).split("\n")[0])
        return self._tables(name[1]) if name else []

    def _tables(self, name: str) -> list[Ref]:
        parts = name_parts(name)
        relation = self._models.lookup(parts)
        if relation is None and len(parts) > 1 and UNKNOWN_PREFIX in parts[-2]:
            relation = self._contracts.relation(parts[-1], certain=False)
        if relation is not None:  # What a model passes on by `*` is reported in that model.
            return [ref for ref in relation.rest if not stars_of(ref.node)]
        match = self._contracts.catalog.find(parts, self._contracts.place)
        return [Ref(table, match.certain) for table in match.tables]

    def _mentions(self, scalars: Iterator[Node] | list[Node], tables: list[Ref], obstacle: str) -> Iterator[Use]:
        for each in scalars:
            text = _RELATION.sub(lambda call: " " * len(call[0]), self._written(each))
            yield from mentions(text, each.start_mark.index, tables, self._contracts.endings, obstacle)

    def _written(self, node: Node) -> str:
        return self._source[node.start_mark.index : node.end_mark.index]


def _pairs(node: Node | None) -> Iterator[tuple[str, Node]]:
    """With those that `<<` merges in, which come first, so that the mapping's own have the last word."""
    waiting, seen, found = [node], set(), []
    while waiting:
        each = waiting.pop(0)
        if isinstance(each, MappingNode) and id(each) not in seen:
            seen.add(id(each))
            found.append([(str(key.value), value) for key, value in each.value if key.value != "<<"])
            waiting += [merged for key, value in each.value if key.value == "<<" for merged in _listed(value)]
    return (pair for pairs in reversed(found) for pair in pairs)


def _value(node: Node | None, key: str) -> Node | None:
    return dict(_pairs(node)).get(key)


def _text(node: Node, key: str) -> str:
    value = _value(node, key)
    return value.value if isinstance(value, ScalarNode) else ""


def _listed(node: Node | None) -> list[Node]:
    if isinstance(node, SequenceNode):
        return node.value
    return [node] if node else []


def _items(node: Node | None, key: str) -> list[Node]:
    return _listed(_value(node, key))


def _pairs_under(node: Node | None, skipped: set[str] | None = None) -> Iterator[tuple[str, Node]]:
    """At any depth. An item of a list has no key. A node that anchors repeat is entered once."""
    waiting, seen = [node], set()
    while waiting:
        each = waiting.pop()
        if id(each) not in seen:
            seen.add(id(each))
            pairs = [("", item) for item in each.value] if isinstance(each, SequenceNode) else _pairs(each)
            for key, value in pairs:
                if key not in (skipped or ()):
                    yield key, value
                    waiting.append(value)


def _scalars(node: Node, skipped: set[str] | None = None) -> list[Node]:
    return [each for _, each in (("", node), *_pairs_under(node, skipped)) if isinstance(each, ScalarNode)]
