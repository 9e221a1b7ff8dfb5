"""The reads and the lineage in one OpenLineage event. It can show that a field is used, but never that it is unused."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from governance.engine.errors import InputError
from governance.engine.files.moments import TimestampParser
from governance.engine.usage.catalog import DIALECTS, Catalog, Place
from governance.engine.usage.edges import Edge, EdgeKind, Lineage, read_lineage, write_lineage
from governance.engine.usage.lineage import events
from governance.engine.usage.names import Names
from governance.engine.usage.results import FieldRead
from governance.engine.usage.schema.objects import location_of
from governance.engine.usage.sql.findings import Findings, only_possible
from governance.engine.usage.sql.objects import Accessed, findings_of
from governance.engine.usage.sql.shortcuts.trees import Trees
from governance.engine.usage.sql.sqltext import name_parts
from governance.engine.usage.sql.statements import RecordAnalysis
from governance.engine.usage.sql.views import Views

_REBUILDS = ("CREATE", "OVERWRITE")


@dataclass(frozen=True, slots=True)
class LineageRun:
    """One run sends several events. Count each of its reads once for the run id."""

    run_id: str  # empty for a job or dataset event, which describes no run and so has no reads
    namespace: str
    job: str
    event_type: str
    at: datetime
    reads: tuple[FieldRead, ...]
    reader: Names
    lineage: Lineage


def read_event(event: Any, catalog: Catalog) -> LineageRun:
    if not isinstance(event, dict):
        raise InputError("An OpenLineage event must be a JSON object.")
    at = _time(_at(event, str, "eventTime"))
    run_id, job = _at(event, str, "run", "runId"), _at(event, str, "job", "name")
    if ("run" in event and not run_id) or not (job or "dataset" in event):
        raise InputError("An OpenLineage run event needs run.runId and job.name.")
    event_type = _at(event, str, "eventType").upper()
    reads = _findings(event, catalog).reads() if run_id else frozenset()
    reads = only_possible(reads) if event_type in ("FAIL", "ABORT") else reads
    namespace = _at(event, str, "job", "namespace")
    reader = Names(job, tags=(f"openlineage:{namespace}/{job}",)).clipped()
    lineage = _lineage(event, reader, at, catalog) if run_id else Lineage()
    return LineageRun(run_id, namespace, job, event_type, at, tuple(sorted(reads)), reader, lineage)


def _lineage(event: dict[str, Any], reader: Names, at: datetime, catalog: Catalog) -> Lineage:
    tables = {_identity(each): _tables(each) for each in _at(event, list, "inputs")}
    outputs = []
    for dataset in _at(event, list, "outputs"):
        change = _at(dataset, str, "facets", "lifecycleStateChange", "lifecycleStateChange").upper()
        edges = frozenset(_edges(_at(dataset, dict, "facets", "columnLineage"), tables))
        outputs += [events.Output(location_of(name), edges, change in _REBUILDS) for name in _tables(dataset)]
    inputs = [location_of(name) for names in tables.values() for name in names]
    kind, query = _at(event, str, "eventType").upper(), _at(event, str, "job", "facets", "sql", "query")
    described = events.Event(reader, at, kind, inputs, outputs, query)
    lineage = events.lineage_of(described, catalog, Place(_dialect(event, catalog)))
    return read_lineage(write_lineage(lineage))  # which takes out what no database would store


def _edges(facet: dict[str, Any], tables: dict[tuple[str, str], list[tuple[str, ...]]]) -> Iterator[Edge]:
    fields = _at(facet, dict, "fields").items()
    sources = [(name, source) for name, field in fields for source in _at(field, list, "inputFields")]
    for name, source in [*sources, *(("", source) for source in _at(facet, list, "dataset"))]:
        column = tuple(_at(source, str, "field").lower().split("."))
        for table in tables.get(_identity(source)) or _tables(source) if column[0] else ():
            for is_value in set(map(_gives_a_value, _at(source, list, "transformations") or [None])):
                target = name.lower().partition(".")[0] if is_value else ""
                yield Edge(location_of(table), column[:1], target, EdgeKind.VALUE if target else EdgeKind.ROWS)


def _gives_a_value(transformation: Any) -> bool:
    """The condition of a CASE is called indirect, though the column is computed from it."""
    is_indirect = _at(transformation, str, "type").upper() == "INDIRECT"
    return not is_indirect or _at(transformation, str, "subtype").upper() == "CONDITIONAL"


def _time(text: str) -> datetime:
    try:
        return TimestampParser().parse(text)
    except ValueError:
        raise InputError("An OpenLineage event needs an eventTime such as 2027-01-05T09:30:00Z.") from None


def _findings(event: dict[str, Any], catalog: Catalog) -> Findings:
    place = Place(_dialect(event, catalog))
    tables = {_identity(each): _tables(each) for each in _at(event, list, "inputs")}
    columns: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for source in _column_sources(event):
        for table in tables.get(_identity(source)) or _tables(source):
            if field := _at(source, str, "field"):
                columns[table].append(field)
    findings = findings_of((Accessed(table, tuple(names)) for table, names in columns.items()), catalog, place)
    inputs = [table for names in tables.values() for table in names]
    if query := _at(event, str, "job", "facets", "sql", "query"):
        findings.include(_query(query, inputs, catalog, place))
    explained = {(node.contract, node.major, node.path[0]) for node in findings.fields}
    for node in (node for name in inputs if name not in columns for node in catalog.find(name, place).tables):
        if (node.contract, node.major, node.path[0]) not in explained:
            findings.suspect(node.children)
    return findings


def _query(query: str, inputs: list[tuple[str, ...]], catalog: Catalog, place: Place) -> Findings:
    """Where all inputs share a schema, it settles which of two contracted tables an unqualified name means."""
    schemas = {name[-2] if len(name) > 1 else "" for name in inputs}
    trees = Trees(catalog)
    anywhere = RecordAnalysis(catalog, Views(catalog), place, trees)
    anywhere.read(query)
    if len(schemas) != 1 or "" in schemas:
        return anywhere.findings
    there = RecordAnalysis(catalog, Views(catalog), place._replace(search_path=tuple(schemas)), trees)
    there.read(query)
    settled = {node.path[0] for node in there.findings.fields}
    there.findings.suspect(node for node in anywhere.findings.fields if node.path[0] not in settled)
    return there.findings


def _column_sources(event: dict[str, Any]) -> Iterator[Any]:
    for dataset in _at(event, list, "outputs"):
        yield from _at(dataset, list, "facets", "columnLineage", "dataset")
        for field in _at(dataset, dict, "facets", "columnLineage", "fields").values():
            yield from _at(field, list, "inputFields")


def _dialect(event: dict[str, Any], catalog: Catalog) -> str:
    schemes = (_at(each, str, "namespace").partition(":")[0] for each in _at(event, list, "inputs"))
    named = (name.lower() for name in (_at(event, str, "job", "facets", "sql", "dialect"), *schemes))
    return next((name for name in named if name in DIALECTS), catalog.dialect or "postgres")


def _identity(dataset: Any) -> tuple[str, str]:
    return _at(dataset, str, "namespace"), _at(dataset, str, "name")


def _tables(dataset: Any) -> list[tuple[str, ...]]:
    """The tables that a dataset's `symlinks` name, or else its own name."""
    links = _at(dataset, list, "facets", "symlinks", "identifiers")
    names = [_at(link, str, "name") for link in links if _at(link, str, "type").upper() != "LOCATION"]
    return [table for name in names or [_at(dataset, str, "name")] if (table := _table(name))]


def _table(name: str) -> tuple[str, ...]:
    """A name is `database.schema.table`, a topic, Glue's `table/schema/table`, or a path that ends in the table's name.

    The folder above a table may be called anything, so it is taken for the schema only as Hive writes it: `sales.db`.
    """
    *folders, last = name.strip("/").split("/")
    parts = name_parts(last) if '"' in last else tuple(filter(None, last.strip("`").lower().split(".")))
    in_schema = folders and (folders[-1].endswith(".db") or (len(folders) == 2 and folders[0] == "table"))
    return (folders[-1].removesuffix(".db").lower(), *parts) if in_schema and len(parts) == 1 else parts


def _at(data: Any, kind: type, *keys: str) -> Any:
    """The value under the keys, or an empty one where it is absent or of another kind."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, kind) else kind()
