"""A connection's statements and catalog, put through the same analysis as a log and a schema dump."""

from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from hashlib import sha256

from governance.engine.usage import reading
from governance.engine.usage.analysing import LogAnalyser
from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.logs.base import Format
from governance.engine.usage.options import Options
from governance.engine.usage.results import LogResult
from governance.engine.usage.schema.reports import Dump
from governance.engine.usage.sql.analyser import Analyser


def scan_live(name: str, kind: Format, catalog: Catalog, options: Options, dump: Dump | None = None) -> LogResult:
    """`kind.read` is given no text, and yields the statements. The caller says what span they cover."""
    with closing(reading.read_live(name, kind, options)) as pieces:
        return LogAnalyser(catalog, options, dump).result(pieces, kind, lambda _: None)


def dump_of(scripts: Sequence[str], dialect: str, at: datetime) -> Dump:
    """A catalog that was printed as DDL at this time. It may be empty."""
    objects = {}
    if any(scripts):
        objects = dict(Analyser(Catalog([])).read_dump(scripts, Place(dialect)).objects)
    # With the time in it, a catalog that has changed back is not taken for a stale copy of an old dump.
    digest = sha256("\0".join([at.isoformat(), *scripts]).encode(errors="replace")).hexdigest()
    return Dump(objects, digest, written_at=at)
