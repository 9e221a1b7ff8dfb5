"""The lineage in a dbt manifest, from its models' compiled SQL."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from governance.engine.errors import NOT_UNDERSTOOD, InputError, Problem, Severity
from governance.engine.usage.catalog import DIALECTS, Catalog, Location, Place
from governance.engine.usage.edges import Build, Edge, EdgeKind
from governance.engine.usage.lineage.files import Reading, read_steps, tables_reached
from governance.engine.usage.lineage.ordering import Located
from governance.engine.usage.lineage.steps import Act, Step
from governance.engine.usage.schema.entries import LONG_AGO
from governance.engine.usage.schema.objects import EVERY_COLUMN, location_of
from governance.engine.usage.sql.flows.tables import Columns
from governance.engine.usage.sql.sqltext import Sql, name_parts

Node = dict[str, Any]
_ADAPTERS = {"spark": "databricks", "mariadb": "mysql"}
_BUILT = ("model", "snapshot")
_NOT_COMPILED = "The manifest has no compiled SQL for this model. Run dbt compile, and give its manifest."
_IN_PYTHON = "This model is Python, so any column of its parents may feed any of its own."


def builds_in(
    manifest: Any, catalog: Catalog, *, at: datetime = LONG_AGO, dbt_catalog: Any = None, dialect: str = ""
) -> Reading:
    """One build for each model. Any column of a parent may feed one that has no compiled SQL."""
    try:
        project = _Project(manifest, dbt_catalog or {}, dialect, catalog.dialect)
        steps, guessed, columns = project.steps(), project.guessed(at), project.columns()
        missing, in_python = project.not_compiled(), project.in_python()
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError("This is not a dbt manifest. Make one with dbt compile.") from error
    reading = read_steps(steps, catalog, columns, at, beside=guessed)
    builds = [replace(build, replaces=True, job="") for build in (*reading.builds, *guessed) if build.edges]
    reached = tables_reached(builds, catalog) if in_python else set()
    warnings = [Problem("python-model", _IN_PYTHON, file=file) for table, file in in_python if table in reached]
    return Reading(builds, [*missing, *reading.unparsed], [*reading.warnings, *warnings])


class _Project:
    def __init__(self, manifest: Node, dbt_catalog: Node, dialect: str, contracts_dialect: str) -> None:
        self._nodes: dict[str, Node] = manifest["nodes"] | (manifest.get("sources") or {})
        self._catalogued: dict[str, Node] = (dbt_catalog.get("nodes") or {}) | (dbt_catalog.get("sources") or {})
        adapter = (manifest.get("metadata") or {}).get("adapter_type") or ""
        adapter = _ADAPTERS.get(adapter, adapter)
        self._place = Place(dialect or (adapter if adapter in DIALECTS else contracts_dialect) or "postgres")
        self._models = [
            node for node in self._nodes.values() if node.get("resource_type") in _BUILT and not _is_ephemeral(node)
        ]

    def steps(self) -> list[Located]:
        steps = []
        for model in self._models:
            if code := _compiled(model):
                sql = Sql.read(code, self._place.dialect)
                *_, query = list(sql.statements()) or [sql]
                is_view = "view" in _materialized(model)
                step = Step(Act.BUILD, query, self._place, _table(model), is_view=is_view)
                steps.append(Located(_file(model), None, step))
        return steps

    def guessed(self, at: datetime) -> list[Build]:
        builds = []
        for model in self._models:
            if not _compiled(model):
                edges = frozenset(Edge(table, EVERY_COLUMN, "", EdgeKind.POSSIBLE) for table in self._parents(model))
                builds.append(Build(table=_table(model), at=at, edges=edges, is_view="view" in _materialized(model)))
        return builds

    def _parents(self, model: Node) -> Iterator[Location]:
        waiting, met = [model], set[str]()
        while waiting:
            for key in (waiting.pop().get("depends_on") or {}).get("nodes") or ():
                parent = self._nodes.get(key)
                if parent and key not in met:
                    met.add(key)
                    if _is_ephemeral(parent):
                        waiting.append(parent)
                    else:
                        yield _table(parent)

    def not_compiled(self) -> Sequence[Problem]:
        models = (model for model in self._models if not _compiled(model) and not _is_python(model))
        return [Problem(NOT_UNDERSTOOD, _NOT_COMPILED, Severity.ERROR, _file(model)) for model in models]

    def in_python(self) -> list[tuple[Location, str]]:
        return [(_table(model), _file(model)) for model in self._models if _is_python(model)]

    def columns(self) -> dict[Location, Columns]:
        """Of the tables that no SQL here makes. BigQuery's catalog lists a struct's fields too, with dots."""
        found = {}
        for key, entry in self._catalogued.items():
            if (node := self._nodes.get(key)) and not _compiled(node):
                listed = sorted(entry["columns"].values(), key=lambda column: column.get("index") or 0)
                found[_table(node)] = tuple(each["name"].lower() for each in listed if "." not in each["name"])
        return found


def _materialized(node: Node) -> str:
    return str((node.get("config") or {}).get("materialized") or "")


def _is_ephemeral(node: Node) -> bool:
    return _materialized(node) == "ephemeral"


def _is_python(node: Node) -> bool:
    return node.get("language") == "python"


def _compiled(node: Node) -> str:
    """dbt has put the SQL of its ephemeral parents in it."""
    if _is_python(node):
        return ""
    return str(node.get("compiled_code") or node.get("compiled_sql") or "")


def _file(node: Node) -> str:
    return str(node.get("original_file_path") or node.get("unique_id") or node["name"])


def _table(node: Node) -> Location:
    if name := node.get("relation_name"):
        return location_of(name_parts(name))
    name = node.get("alias") or node.get("identifier") or node["name"]
    return location_of([node.get("database") or "", node.get("schema") or "", name])
