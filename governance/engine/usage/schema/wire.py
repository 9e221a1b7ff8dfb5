"""Catalogs and reports as JSON, to send and to store. Stored catalogs must stay readable: add keys, and change none."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from governance.engine.deprecations.coverage import Span
from governance.engine.errors import InputError
from governance.engine.usage.catalog import Location
from governance.engine.usage.edges import read_edges, write_edges
from governance.engine.usage.evidence import Evidence
from governance.engine.usage.schema.entries import Entry
from governance.engine.usage.schema.objects import (
    Action,
    Change,
    Definition,
    Fill,
    Key,
    Kind,
    Logged,
    Need,
    Output,
    Use,
)
from governance.engine.usage.schema.remembered import DumpRecord, RememberedCatalog
from governance.engine.usage.schema.reports import Access, Dump, LastSeen, Relation, Report, Seen, Subject, TableUse

_VERSION = 1
_OLDEST = 10**9  # seconds
_MOST_STATEMENTS = 10**15
_YEARS = range(1970, 9000)


class _Writer:
    """Each definition is written once, and referred to by its number: dbt makes the same views again and again."""

    def __init__(self) -> None:
        self._numbers: dict[Definition, int] = {}

    def number(self, definition: Definition | None) -> int | None:
        return self._numbers.setdefault(definition, len(self._numbers)) if definition else None

    def finish(self, body: dict[str, Any]) -> dict[str, Any]:
        return {"version": _VERSION, "definitions": list(map(_write_definition, self._numbers)), **body}


class _Reader:
    def __init__(self, data: Any) -> None:
        if data["version"] != _VERSION:
            raise ValueError(data["version"])
        self.definitions = list(map(_read_definition, data["definitions"]))

    def optional(self, number: Any) -> Definition | None:
        return None if number is None else self.definitions[number]


@contextmanager
def _reading(data: Any) -> Iterator[_Reader]:
    try:
        yield _Reader(data)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError("The source's catalog cannot be read. Use the server's version of Forewarn.") from error


def write_report(report: Report) -> dict[str, Any]:
    writer = _Writer()
    body: dict[str, Any] = {"dump": None, "changes": [], "seen": _write_seen(report.seen)}
    if dump := report.dump:
        objects = [[key, writer.number(definition)] for key, definition in dump.objects.items()]
        body["dump"] = {"objects": objects, "digest": dump.digest, "written_at": _write_time(dump.written_at)}
        body["dump"]["age"] = dump.age.total_seconds()
    for at, database, change in report.changes:
        what = [change.action, change.key, writer.number(change.definition), change.to]
        body["changes"].append([_write_time(at), database, *what, change.cascade, change.if_exists])
    body["records"] = report.records and list(map(_write_time, report.records))
    body["complete"] = [list(map(_write_time, span)) for span in report.complete]
    body["table_uses"] = [[*use[:4], _write_time(use.first_at), _write_time(use.last_at)] for use in report.table_uses]
    body["relations"] = report.relations
    return writer.finish(body | {"databases": list(report.databases)})


def read_report(data: Any) -> Report:
    with _reading(data) as reader:
        dump, changes = None, []
        if given := data["dump"]:
            objects = {_key(key): reader.definitions[number] for key, number in given["objects"]}
            age = timedelta(seconds=min(max(0, given["age"]), _OLDEST))
            dump = Dump(objects, _text(given["digest"]), _optional_time(given["written_at"]), age)
        for at, database, action, key, number, to, cascade, if_exists in data["changes"]:
            target = _key(to) if to else None
            change = Change(Action(action), _key(key), reader.optional(number), target, bool(cascade), bool(if_exists))
            changes.append(Logged(_time(at), _text(database), change))
        return Report(
            dump=dump,
            changes=changes,
            seen=_read_seen(data["seen"]),
            records=_span(data["records"]) if data["records"] else None,
            complete=list(map(_span, data["complete"])),
            databases=_texts(data["databases"]),
            table_uses=list(map(_table_use, data.get("table_uses", ()))),
            relations=_relations(data.get("relations")),
        )


def write_catalog(catalog: RememberedCatalog) -> dict[str, Any]:
    writer = _Writer()
    body: dict[str, Any] = {"entries": [], "dump": None, "digests": catalog.digests}
    for key, entry in catalog.entries.all.items():
        history = [_write_time(entry.at), entry.batch, entry.is_from_dump, entry.is_dropped, entry.moved_to]
        body["entries"].append([key, writer.number(entry.definition), *history])
    body["dumped"] = [[key, writer.number(definition)] for key, definition in catalog.dumped.items()]
    if dump := catalog.dump:
        body["dump"] = [*map(_write_time, (dump.earliest, dump.latest, dump.written_at)), dump.batch]
    body["seen_only_by"] = [[*subject, batch] for subject, batch in catalog.seen_only_by.items()]
    body["logs_until"] = _write_time(catalog.logs_until)
    body["complete"] = [list(map(_write_time, span)) for span in catalog.complete]
    return writer.finish(body | {"databases": sorted(catalog.databases), "seen": _write_seen(catalog.seen)})


def read_catalog(data: Any) -> RememberedCatalog:
    with _reading(data) as reader:
        catalog = RememberedCatalog(
            dumped={_key(key): reader.definitions[number] for key, number in data["dumped"]},
            digests=list(data["digests"]),
            logs_until=_optional_time(data["logs_until"]),
            complete=tuple(map(_span, data["complete"])),
            databases=set(data["databases"]),
            seen=_read_seen(data["seen"]),
        )
        for *subject, batch in data["seen_only_by"]:
            catalog.seen_only_by[_subject(*subject)] = batch
        for key, number, at, batch, is_from_dump, is_dropped, moved_to in data["entries"]:
            entry = Entry(
                definition=reader.optional(number),
                at=_time(at),
                batch=batch,
                is_from_dump=is_from_dump,
                is_dropped=is_dropped,
                moved_to=_key(moved_to) if moved_to else None,
            )
            catalog.entries.put(_key(key), entry)
        if data["dump"]:
            earliest, latest, written_at, batch = data["dump"]
            catalog.dump = DumpRecord(
                earliest=_time(earliest), latest=_time(latest), written_at=_optional_time(written_at), batch=batch
            )
        return catalog


def _write_definition(definition: Definition) -> dict[str, Any]:
    return {
        "kind": definition.kind,
        "uses": sorted(definition.uses, key=repr),
        "outputs": definition.outputs,
        "edges": None if definition.edges is None else write_edges(definition.edges),
        "columns": definition.columns,
        "fills": [[table, write_edges(edges)] for table, edges in definition.fills],
        "calls": sorted(definition.calls),
        "parents": sorted(definition.parents),
        "row_names": sorted(definition.row_names),
        "search_path": definition.search_path,
        "is_bound": definition.is_bound,
        "is_understood": definition.is_understood,
        "tables_unknown": definition.tables_unknown,
    }


def _read_definition(data: Any) -> Definition:
    return Definition(
        kind=Kind(data["kind"]),
        uses=frozenset(map(_use, data["uses"])),
        outputs=tuple(map(_output, data["outputs"])),
        edges=None if data.get("edges") is None else read_edges(data["edges"]),
        columns=_texts(data.get("columns", ())),
        fills=tuple(Fill(_location(table), read_edges(edges)) for table, edges in data.get("fills", ())),
        calls=frozenset(map(_location, data["calls"])),
        parents=frozenset(map(_location, data["parents"])),
        row_names=frozenset(_texts(data["row_names"])),
        search_path=None if data["search_path"] is None else _texts(data["search_path"]),
        is_bound=bool(data["is_bound"]),
        is_understood=bool(data["is_understood"]),
        tables_unknown=bool(data["tables_unknown"]),
    )


def _use(data: Any) -> Use:
    table, column, read, need = data
    return Use(_location(table), _texts(column), Evidence(read) if read else None, Need(need))


def _output(data: Any) -> Output:
    name, sources = data
    return Output(_text(name), tuple((_location(table), _texts(column)) for table, column in sources))


def _table_use(data: Any) -> TableUse:
    table, login, access, statements, *times = data
    if not isinstance(statements, int) or not 0 <= statements <= _MOST_STATEMENTS:
        raise ValueError(statements)
    return TableUse(_location(table), _text(login), Access(access), statements, *_span(times))


def _relations(data: Any) -> list[Relation] | None:
    if data is None:
        return None
    return [Relation(*_texts(each)) for each in data]


def _write_seen(seen: Any) -> list[Any]:
    return [[*subject, _write_time(last.at), last.login] for subject, last in seen.items()]


def _read_seen(data: Any) -> dict[Subject, LastSeen]:
    return {
        _subject(seen, location, column): LastSeen(_time(at), _text(login))
        for seen, location, column, at, login in data
    }


def _subject(seen: Any, location: Any, column: Any) -> Subject:
    return Subject(Seen(seen), _location(location), _text(column))


def _key(data: Any) -> Key:
    namespace, location, name, part = data
    return Key(Kind(namespace), _location(location), _text(name), _text(part))


def _location(data: Any) -> Location:
    return Location(*_texts(data))


def _texts(data: Any) -> tuple[str, ...]:
    "".join(data)  # It raises TypeError for anything else, far sooner than a check of each.
    return tuple(data)


def _text(data: Any) -> str:
    if not isinstance(data, str):
        raise TypeError(data)
    return data


def _span(data: Any) -> Span:
    start, end = sorted(map(_time, data))
    return Span(start, end)


def _write_time(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


def _optional_time(data: Any) -> datetime | None:
    return _time(data) if data else None


def _time(data: Any) -> datetime:
    moment = datetime.fromisoformat(data)
    if moment.tzinfo is None or moment.year not in _YEARS:
        raise ValueError(data)
    return moment
