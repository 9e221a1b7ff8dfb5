"""A connection's statements and catalog, put through the same analysis as a log and a schema dump."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime
from hashlib import sha256

from governance.engine.usage import reading
from governance.engine.usage.analysing import LogAnalyser
from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.logs.base import Format
from governance.engine.usage.options import Options
from governance.engine.usage.results import LogResult
from governance.engine.usage.schema.objects import Change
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


def dump_of(statements: Sequence[str], dialect: str, catalog: Catalog, at: datetime) -> Dump:
    """A catalog that was printed as DDL at this time. Each statement is read alone, so that none can hide another."""
    views, trees = Views(catalog), Trees(catalog)

    def changes() -> Iterator[tuple[str, Change]]:
        for statement in statements:
            analysis = RecordAnalysis(catalog, views, Place(dialect), trees)
            analysis.read_definitions(statement)
            for change in analysis.definitions:
                yield "", change

    # With the time in it, a catalog that has changed back is not taken for a stale copy of an old dump.
    digest = sha256("\0".join([at.isoformat(), *statements]).encode(errors="replace")).hexdigest()
    return Dump(objects_after(changes()), digest, written_at=at)
