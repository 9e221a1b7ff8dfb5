"""One reading of pg_stat_statements, and the statements that ran since the last."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from governance.connectors.postgres.requirements import Setup
from governance.connectors.postgres.session import Session
from governance.engine.usage.live.counting import Counted
from governance.engine.usage.live.snapshots import Movement, short_key
from governance.engine.usage.logs.base import UNKNOWN_LOGIN
from governance.engine.usage.sql.own import is_own
from governance.engine.usage.sql.sqltext import Sql

LONGEST_TEXT = 1_000_000  # characters
_FLAGS = re.IGNORECASE | re.DOTALL
# A statement in any database can reset the counts, or turn them off. Its row outlives its database.
_ROWS = """
    SELECT userid::bigint, dbid::bigint, queryid, {is_top}, rolname, d.oid IS NOT NULL, calls,
        left(query, {longest} + 1)
    FROM {schema}.pg_stat_statements(true) LEFT JOIN pg_roles r ON r.oid = userid
    LEFT JOIN pg_database d ON d.oid = dbid AND datname = current_database()
    WHERE queryid IS NOT NULL AND (d.oid IS NOT NULL OR query ~* 'pg_stat_statements|compute_query_id')
"""
_INFO = "SELECT dealloc, extract(epoch FROM stats_reset)::text FROM {schema}.pg_stat_statements_info()"
_SERVER = """
    SELECT extract(epoch FROM pg_postmaster_start_time())::text, pg_is_in_recovery(),
        has_function_privilege('pg_control_system()', 'EXECUTE')
"""
_CLUSTER = "SELECT system_identifier::text FROM pg_control_system()"
_RESETS = re.compile(r"(?!\s*(?:GRANT|REVOKE|CREATE|ALTER|COMMENT)\b).*\bpg_stat_statements_reset\"?\s*\(", _FLAGS)
_TURNS_OFF = re.compile(
    r"\s*(?:(ALTER)\b.*\b)?SET\s.*\b(?:pg_stat_statements\W+track|compute_query_id)\b\W*(?:TO\b\W*)?"
    r"(?:none|off|false|no|0|\$\d)\b",
    _FLAGS,
)
_PREPARES = re.compile(r"\s*PREPARE\s", _FLAGS)
# These are given a query or a table's name as a constant, which the text no longer has. dblink's runs as any other.
_READS_BY_CONSTANT = re.compile(r"\b(?:\w+_to_xml\w*|crosstab\d?|connectby|ts_stat)\"?\s*\(", _FLAGS)
_AFTER_A_WORD = re.compile(r"(?:(?<=[\w)\"]\s)|(?<=\bN))\$\d+")
_CHECKS_A_KEY = re.compile(r"SELECT .* FROM (?:ONLY )?\".*OPERATOR\(.* FOR KEY SHARE OF x", re.DOTALL)


class Row(NamedTuple):
    login: str
    is_here: bool  # in our database
    is_top: bool
    calls: int
    text: str | None  # None where the server has lost it


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    at: datetime  # by our clock, which is the one that coverage is judged by
    rows: Mapping[str, Row]
    evictions: int
    reset_at: str  # these two are by the server's clock, and only compared
    started_at: str
    cluster: str
    is_standby: bool


def read_statistics(session: Session, setup: Setup) -> Reading:
    """The counter of evictions is read after the rows, so that it shows any that was lost while they were read."""
    rows, evictions, reset_at = {}, 0, ""
    with session.transaction():
        [(started_at, is_standby, may_see_cluster)] = session.rows(_SERVER)
        cluster = session.rows(_CLUSTER)[0][0] if may_see_cluster else ""
        if setup.can_be_read:
            is_top = "toplevel" if setup.counts_evictions else "true"
            query = _ROWS.format(is_top=is_top, longest=LONGEST_TEXT, schema=setup.schema)
            for user, database, number, is_top, login, is_here, calls, text in session.rows(query):
                row = Row(login or UNKNOWN_LOGIN, is_here, bool(is_top), calls, text)
                rows[short_key(user, database, number, is_top)] = row
        if setup.can_be_read and setup.counts_evictions:
            [(evictions, reset_at)] = session.rows(_INFO.format(schema=setup.schema))
    return Reading(
        at=datetime.now(UTC),
        rows=rows,
        evictions=evictions,
        reset_at=reset_at,
        started_at=started_at,
        cluster=cluster,
        is_standby=is_standby,
    )


def resets(row: Row) -> bool:
    """Resetting one role's or one statement's rows moves no counter, but is itself a statement."""
    return bool(_RESETS.match(_about_counting(row)))


def turns_off_for_others(row: Row) -> bool:
    found = _TURNS_OFF.match(_about_counting(row))
    return bool(found and found[1])


def _about_counting(row: Row) -> str:
    """Its text without comments, if it names pg_stat_statements or what that needs."""
    text = row.text or ""
    if is_own(text) or not re.search(r"(?i)pg_stat_statements|compute_query_id", text):
        return ""
    return Sql.read(text[:2_000], "postgres").text


def counted(rows: Mapping[str, Row], movements: Mapping[str, Movement]) -> Iterator[Counted]:
    for key, row in rows.items():
        text = row.text or ""
        if not row.is_here or is_own(text) or (not row.is_top and _CHECKS_A_KEY.fullmatch(text)):
            continue
        if _TURNS_OFF.match(_about_counting(row)) and not turns_off_for_others(row):
            text = ""  # What that session went on to read is hidden.
        calls, earlier = movements[key]
        yield Counted(
            row.login, _as_run(text), calls, earlier, is_nested=not row.is_top, is_cut=len(text) > LONGEST_TEXT
        )
        if calls and _has_lost_its_query(text):
            yield Counted(row.login, "", calls)


def _has_lost_its_query(text: str) -> bool:
    if not _READS_BY_CONSTANT.search(text):
        return False
    code = Sql.read(text, "postgres").code
    return bool(_READS_BY_CONSTANT.search(code) and re.search(r"\$\d", code))


def _as_run(text: str) -> str:
    """Each EXECUTE is counted under the text of its PREPARE."""
    text = _with_constants(text)
    if "prepare" not in text.lower():
        return text
    sql = Sql.read(text, "postgres")
    start = _PREPARES.match(sql.mask) and sql.outside_brackets(r"\bAS\b")
    return sql.text[start.end() :] if start else text


def _with_constants(text: str) -> str:
    """`DATE $1` is no SQL, so wherever a type may come before a parameter, that is made a constant again."""
    if not _AFTER_A_WORD.search(text):
        return text
    sql = Sql.read(text, "postgres")
    pieces, start = [], 0
    for found in _AFTER_A_WORD.finditer(sql.mask):
        pieces.append(sql.text[start : found.start()])
        start = found.end()
    return "'1'".join([*pieces, sql.text[start:]])


def moved(rows: Mapping[str, Row], movements: Mapping[str, Movement]) -> Sequence[Row]:
    return [row for key, row in rows.items() if movements[key].calls]
