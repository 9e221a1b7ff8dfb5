"""A connection's statements and catalog, put through the same analysis as a log and a schema dump."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from hashlib import sha256

from governance.engine.usage import reading
from governance.engine.usage.analysing import LogAnalyser
from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.live.snapshots import short_key
from governance.engine.usage.logs.base import Format
from governance.engine.usage.options import Options
from governance.engine.usage.results import LogResult
from governance.engine.usage.schema.objects import Action, Change, Definition, Key
from governance.engine.usage.schema.reports import Dump
from governance.engine.usage.sql.ddl.dumps import objects_after
from governance.engine.usage.sql.shortcuts.trees import Trees
from governance.engine.usage.sql.statements import RecordAnalysis
from governance.engine.usage.sql.views import Views


def scan_live(name: str, kind: Format, catalog: Catalog, options: Options, dump: Dump | None = None) -> LogResult:
    """`kind.read` is given no text, and yields the statements. The caller says what span they cover."""
    with closing(reading.read_live(name, kind, options)) as pieces:
        analyser = LogAnalyser(catalog, options, dump)
        return analyser.with_lineage([analyser.result(pieces, kind, lambda _: None)])[0]


def _beside_namesakes(change: Change) -> Change:
    """All that a catalog lists exists, so the view "V" does not replace v."""
    return replace(change, action=Action.EXTEND) if change.action is Action.CREATE else change


def dump_of(statements: Sequence[str], dialect: str, catalog: Catalog, at: datetime) -> Dump:
    """A catalog that was printed as DDL at this time."""
    return dump_again(statements, dialect, catalog, at, {}, {})[0]


def dump_again(
    statements: Sequence[str],
    dialect: str,
    catalog: Catalog,
    at: datetime,
    objects: Mapping[Key, Definition],
    made: Mapping[str, str],
) -> tuple[Dump, dict[str, str]]:
    """The same, without reading again what has not changed.

    `objects` is the last dump's, and `made` is what came with it: which object a statement made, where the two have
    only each other. Both are given by their short keys.
    """
    views, trees, earlier = Views(catalog), Trees(catalog), {short_key(*key): key for key in objects}
    changes: dict[str, list[Change]] = {}
    for statement in statements:
        name = short_key(statement)
        if key := earlier.get(made.get(name, "")):
            changes[name] = [Change(Action.CREATE, key, objects[key])]
        else:  # Each is read alone, so that none can hide another.
            analysis = RecordAnalysis(catalog, views, Place(dialect), trees)
            analysis.read_definitions(statement)
            changes[name] = analysis.definitions
    every = [change for each in changes.values() for change in each]
    touched = Counter(change.key for change in every)
    alone = {name: each[0] for name, each in changes.items() if len(each) == 1 and touched[each[0].key] == 1}
    made = {name: short_key(*change.key) for name, change in alone.items() if change.action is Action.CREATE}
    every = [_beside_namesakes(change) if touched[change.key] > 1 else change for change in every]
    # With the time in it, a catalog that has changed back is not taken for a stale copy of an old dump.
    digest = sha256(" ".join([at.isoformat(), *changes]).encode()).hexdigest()
    return Dump(objects_after(("", change) for change in every), digest, written_at=at), made
