"""Exports of a warehouse's query history, and the generic log: CSV or JSON with one query to a row."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import partial

from governance.engine.errors import InputError
from governance.engine.files.tabular import column_key, find_header
from governance.engine.usage.catalog import DIALECTS
from governance.engine.usage.logs import texts
from governance.engine.usage.logs.access import with_access
from governance.engine.usage.logs.base import Details, Format, Outcome, ScanStats, Statement
from governance.engine.usage.logs.jsonrows import first_objects
from governance.engine.usage.logs.layouts import Layout, layout_of, roles_of
from governance.engine.usage.logs.long_queries import LONG, shortened
from governance.engine.usage.logs.rows import NOTHING, Row, Rows, csv_rows, dated, head_of, json_rows, text_of
from governance.engine.usage.logs.writes import is_housekeeping, is_write
from governance.engine.usage.results import Skipped
from governance.engine.usage.sql.own import has_own_comment
from governance.engine.usage.sql.sessions import AnySession, split_path
from governance.engine.usage.tags import label_tags, merged, query_tag

_FAILED = ("fail", "incident", "cancel", "abort", "error")
_ACCESS = {"direct", "base", "tables"}
_IN_ANOTHER_DATABASE = re.compile(r'(?i)\b(?:FROM|JOIN)\s+"?([\w$-]+)"?\.(?:"?[\w$]+"?)?\.')
# MySQL's commands that read no table. What was prepared is logged again when it is executed.
_MYSQL_HARMLESS = {
    **dict.fromkeys(("connect", "change user", "quit", "ping", "reset connection"), Skipped.CONNECTION),
    **dict.fromkeys(("prepare", "close stmt", "reset stmt", "fetch", "long data"), Skipped.REPEAT),
    **dict.fromkeys(("init db", "field list", "statistics", "processlist", "refresh", "set option"), Skipped.NO_QUERY),
    **dict.fromkeys(("binlog dump", "binlog dump gtid", "register slave", "register replica"), Skipped.REPLICATION),
}
_MYSQL_DATABASE = re.compile(r"@.* on (?!using )(\S+)")
_MYSQL_LOGGING = re.compile(r"(?i)\s*SET\b.*\b(?:(general_log)\W*(?:=\W*(?:0|OFF|FALSE))|sql_log_off\W*=\W*(?:1|ON))\b")
_IS_A_SAMPLE = "It holds snapshots of running queries, which miss all that ran in between. Use the server's log."
_ONLY_WRITES = "It holds only writes, so reads may not be logged. Export every query."


def detect_json(head: Sequence[str]) -> Format | None:
    columns = {column_key(key) for row in first_objects(head) for key in row}
    layout = layout_of(columns)
    return _checked_format(layout, columns, json_rows) if layout else None


def detect_csv(head: Sequence[str]) -> Format | None:
    header = find_header(head, lambda columns: layout_of(columns) and len(roles_of(columns)) > 1)
    layout = layout_of(header.columns) if header else None
    return _checked_format(layout, header.columns, partial(csv_rows, header)) if header and layout else None


def _checked_format(layout: Layout, columns: Collection[str], rows: Rows) -> Format:
    for role in ("time", "user"):
        if role not in roles_of(columns):
            raise InputError(f"This log has no {role} column. Export it again with a column named {role!r}.")
    return format_of(layout, rows)


def format_of(layout: Layout, rows: Rows) -> Format:
    def read(blocks: Iterator[str], stats: ScanStats) -> Iterator[Statement]:
        return _Export(layout, stats).statements(rows(blocks))

    def times(blocks: Iterator[str]) -> Iterator[str]:
        return (text_of(row, "time") for row in rows(blocks))

    return Format(layout.name, layout.dialect, read, times=times)


class _Export:
    def __init__(self, layout: Layout, stats: ScanStats) -> None:
        self._layout, self._stats, self._counts = layout, stats, stats.counts
        self._dialect = stats.options.dialect or layout.dialect
        self._lost = Counter[str]()  # queries whose text the source has "cut", "hidden" or left "empty"
        self._has_reads = False
        self._off_since: datetime | None = None

    def statements(self, rows: Iterator[Row]) -> Iterator[Statement]:
        head = head_of(rows)
        self._cuts = texts.Cuts([text_of(row, "query") for row in head])
        for at, row in dated(head, rows, self._stats.moments):
            details = self._details(row)
            query, outcome, details = self._content(row, details)
            if at and "broken" not in row:
                self._note(at, row, query, details)
            if at and (query or any(details) or outcome is Outcome.SESSION_ENDED):
                login, application, database = self._login(row), text_of(row, "application"), text_of(row, "database")
                session = text_of(row, "session") or AnySession(login)
                yield at, login, application, query, session, database, outcome, details if any(details) else None
        self._close()

    def _content(self, row: Row, details: Details) -> tuple[str, Outcome, Details]:
        """Counts the row as what it is."""
        query, command = self._query(row), text_of(row, "command").lower()
        if "broken" in row:
            self._counts.damaged += 1
            query, outcome = self._saved(row, query, details)
            details = details._replace(is_partial=not (query or "undated" in row) or details.is_partial)
        elif has_own_comment(query):
            self._counts.skip(Skipped.SERVER)
            return "", Outcome.NAMES, Details()
        elif self._layout.dialect == "mysql" and command not in ("", "query", "execute"):
            query, outcome = self._mysql_command(command, query)
        elif query or details.accessed or details.touched or "direct" in row or "base" in row:
            self._counts.statements += 1
            outcome = self._outcome(row, details)
        else:
            outcome, details = Outcome.NAMES, Details(tags=details.tags, is_partial=self._lacks_text(row))
            details = details if details.is_partial else Details()
        if len(query) > LONG:
            query, outcome = shortened(query, outcome, details.dialect or self._dialect or "postgres", self._counts)
        if self._layout.dialect == "mysql" and (setting := _MYSQL_LOGGING.match(query[:200])):
            row["turns_off"], details = bool(setting[1]), details._replace(is_partial=not setting[1])
        return query, outcome, details

    def _saved(self, row: Row, query: str, details: Details) -> tuple[str, Outcome]:
        """A line with no time or user may be a footer, or part of a query whose line breaks were not quoted."""
        if (query or details.accessed) and not ("undated" in row and not text_of(row, "user")):
            return query, Outcome.CUT
        if "undated" in row:
            return " ".join(row.get("cells", [query])), Outcome.FRAGMENT
        return "", Outcome.NAMES

    def _mysql_command(self, command: str, argument: str) -> tuple[str, Outcome]:
        self._counts.skip(_MYSQL_HARMLESS.get(command, Skipped.OTHER))
        if command == "init db":
            return f"USE `{argument}`", Outcome.DONE
        if command in ("connect", "change user"):
            database = _MYSQL_DATABASE.search(argument[:1_000])
            return (f"USE `{database[1]}`", Outcome.DONE) if database else ("", Outcome.SESSION_ENDED)
        return ("", Outcome.NAMES) if command in _MYSQL_HARMLESS else (argument, Outcome.UNLISTED)

    def _lacks_text(self, row: Row) -> bool:
        """For a row with no query: whether one ran, unseen."""
        kind = text_of(row, "kind").lower()
        # A BigQuery script's statements each have a job of their own, and a load has no type.
        is_other_job = self._layout.dialect == "bigquery" and kind in (*NOTHING, "script")
        is_hidden = text_of(row, "query").lower() in ("<redacted>", "<insufficient privilege>")
        if (is_other_job and not is_hidden) or _has_failed(row) or self._layout.is_a_sample:
            self._counts.skip(Skipped.NO_QUERY)
            return False
        self._lost["hidden" if is_hidden or self._layout.dialect == "databricks" else "empty"] += 1
        if self._layout.dialect == "snowflake" and text_of(row, "user") == "SYSTEM" and not is_hidden:  # housekeeping
            self._counts.skip(Skipped.NO_QUERY)
            return False
        self._counts.statements += 1
        self._counts.unparsed += 1
        return True

    def _outcome(self, row: Row, details: Details) -> Outcome:
        if self._is_cut(row, details):
            self._lost["cut"] += 1
            self._counts.unparsed += 1
            return Outcome.CUT
        return Outcome.FAILED_EARLY if _has_failed(row) else Outcome.DONE

    def _is_cut(self, row: Row, details: Details) -> bool:
        """A connection may know. In an export, only the text's length tells."""
        if "is_cut" in row:
            return bool(row["is_cut"])
        may_be_cut = type(row.get("query")) is str and not self._layout.has_whole_texts
        return may_be_cut and self._cuts.is_cut(row["query"], details.dialect or self._dialect)

    def _note(self, at: datetime, row: Row, query: str, details: Details) -> None:
        """What a whole row shows of the log itself."""
        self._stats.saw(at)
        for database in self._databases(row, query, details):
            self._stats.saw_database(database, at)
        if not self._has_reads and (query or details.accessed or details.touched):
            dialect = details.dialect or self._dialect or "postgres"
            self._has_reads = not (is_write(query, dialect) or is_housekeeping(query))
        if text_of(row, "command").lower().startswith("binlog dump"):
            self._stats.saw_replication(self._login(row), "", "", at)
        if self._off_since:
            self._stats.hole(self._off_since, at)
        self._off_since = at if row.get("turns_off") else None

    def _databases(self, row: Row, query: str, details: Details) -> set[str]:
        """A warehouse's query can name a database other than its session's. MySQL's databases are schemas."""
        if self._dialect == "mysql":
            return set()
        names = {table[0] for table in (*details.touched, *(it.table for it in details.accessed)) if len(table) == 3}
        if (own := text_of(row, "database")).lower() not in NOTHING:
            names.add(own)
        if names or self._stats.databases:
            names.update(_IN_ANOTHER_DATABASE.findall(query) if self._dialect not in ("", "postgres") else ())
        return names

    def _close(self) -> None:
        stats, lost = self._stats, self._lost
        stats.ends_incomplete = self._off_since is not None
        if lost["cut"]:
            stats.warnings.append(f"Queries cut short by the source: {lost['cut']:,}. Reads past the cut are not seen.")
        # A warehouse's own housekeeping leaves a few rows with no text.
        if lost["hidden"] or lost["empty"] > stats.counts.records / 20:
            hidden = lost["hidden"] + lost["empty"]
            stats.doubt(f"The text of {hidden:,} queries is hidden. Export with a role that may see all of it.")
        elif lost["empty"]:
            stats.warnings.append(f"Queries with no text: {lost['empty']:,}.")
        if self._layout.is_a_sample:
            stats.doubt(_IS_A_SAMPLE)
        elif stats.counts.statements and not (self._has_reads or stats.doubts):
            stats.doubt(_ONLY_WRITES)

    def _login(self, row: Row) -> str:
        """MySQL writes `finance[finance] @ host [address]`."""
        user = text_of(row, "user")
        if self._layout.dialect == "mysql" and (names := re.match(r"([^\[]*)\[([^\]]*)\]", user)):
            return names[1] or names[2]
        return user

    def _query(self, row: Row) -> str:
        query = text_of(row, "query")
        if query[:30].lower() in ("<redacted>", "null", "<insufficient privilege>") or text_of(row, "kind") == "SCRIPT":
            return ""
        if self._layout.has_whole_texts:
            return query
        dialect = self._layout.dialect
        escapes = dialect == "redshift" or (dialect == "mysql" and row.get("is_tabbed", False))
        return texts.unescaped(query, is_known_to_escape=escapes)

    def _details(self, row: Row) -> Details:
        own = text_of(row, "dialect").lower()
        path = split_path(schema) if (schema := text_of(row, "schema")).lower() not in NOTHING else None
        if path and self._dialect == "snowflake":
            path = (*path, "public")
        tags = query_tag(tag[:2_000]) if (tag := text_of(row, "tag")).lower() not in (*NOTHING, "default") else ()
        if row.get("labels"):
            tags = merged(tags, label_tags(row["labels"]))
        details = Details(own if own in DIALECTS else "", path, tags)
        return details if _ACCESS.isdisjoint(row) or text_of(row, "kind") == "SCRIPT" else with_access(details, row)


def _has_failed(row: Row) -> bool:
    return text_of(row, "status").lower().startswith(_FAILED) or text_of(row, "error").lower() not in NOTHING
