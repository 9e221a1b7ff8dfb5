"""What a person can tell a scan that the log does not."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

from governance.engine.files.dates import DateOrder
from governance.engine.usage.schema.remembered import RememberedCatalog


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    dialect: str = ""  # one of catalog.DIALECTS; by default the log's own, or else the contracts'
    search_path: tuple[str, ...] | None = None  # in lower case, for sessions that do not show their own
    views: tuple[str, ...] = ()  # the text of a schema dump, or of files of DDL
    views_saved_at: datetime | None = None
    contract_views: tuple[tuple[str, str], ...] = ()  # those that contracts hold: a dialect, and CREATE VIEW statements
    known: RememberedCatalog | None = None  # the catalog of the source that the scan is for
    keep_queries: tuple[tuple[str, str], ...] = ()  # contracts and fields, whose queries that source asked to keep
    encoding: str = "utf-8"  # of logs with no byte-order mark
    time_zone: tzinfo | None = None
    date_order: DateOrder | None = None
    log_line_prefix: str = ""  # PostgreSQL's setting, where the user cannot be found without it
    sampled: bool = False  # the log is known to leave queries out
    keep_times: bool = False  # note when each read happened, so that overlapping logs can count it once
