"""The columns of each warehouse's export. Names are as `tabular.column_key` gives them."""

from collections.abc import Collection
from dataclasses import dataclass

# For each thing that a row can say, the columns that may say it, best first.
COLUMNS = {
    "time": (
        *("time", "creationtime", "starttime", "querystarttime", "querystart"),
        *("timestamp", "eventtime", "datetime", "date"),
    ),
    "user": ("user", "username", "usename", "useremail", "executedby", "login", "userhost", "userid"),
    # Beside a column for the text, `query` is an id.
    "query": ("querytext", "statementtext", "querytxt", "sqltext", "query", "sql", "statement", "argument"),
    "application": ("application", "applicationname", "clientapplication", "app"),
    "session": ("session", "sessionid", "threadid"),
    "database": ("database", "databasename", "datname"),
    "schema": ("searchpath", "schema", "schemaname"),
    "dialect": ("dialect",),
    "status": ("executionstatus", "status"),
    "error": ("errorresult", "errorresultreason", "error"),
    "tag": ("querytag", "querylabel", "tag", "label"),
    "labels": ("labels", "querytags"),
    "kind": ("statementtype",),
    "command": ("commandtype",),
    "direct": ("directobjectsaccessed",),
    "base": ("baseobjectsaccessed",),
    "tables": ("referencedtables",),
}


@dataclass(frozen=True, slots=True)
class Layout:
    name: str
    dialect: str
    needs: tuple[str, ...] = ()  # all of these columns
    any_of: tuple[str, ...] = ()  # and one of these
    has_whole_texts: bool = False  # never cut short or escaped
    is_a_sample: bool = False


_REDSHIFT = ("userid", "usename", "querylabel", "elapsedtime", "resultcachehit", "returnedrows")
_ACTIVITY = ("querystart", "backendstart", "xactstart", "statechange", "waitevent", "backendtype")
LAYOUTS = (
    Layout("snowflake-access-history", "snowflake", (), ("directobjectsaccessed", "baseobjectsaccessed")),
    Layout("bigquery-jobs", "bigquery", ("query",), ("creationtime", "useremail")),
    Layout("databricks-query-history", "databricks", ("statementtext",)),
    Layout("snowflake-query-history", "snowflake", ("querytext",), ("executionstatus", "querytag", "warehousename")),
    Layout("redshift-query-history", "redshift", ("querytext", "starttime"), (*_REDSHIFT, "status")),
    Layout("snowflake-query-history", "snowflake", ("querytext", "starttime")),
    Layout("redshift-query-history", "redshift", ("querytxt", "starttime")),
    Layout("mysql-general-log", "mysql", ("argument", "userhost")),
    Layout("pg-stat-activity", "postgres", ("query",), _ACTIVITY, is_a_sample=True),
    Layout("generic", "", (), COLUMNS["query"]),
)


def layout_of(columns: Collection[str]) -> Layout | None:
    for layout in LAYOUTS:
        if all(name in columns for name in layout.needs) and any(name in columns for name in layout.any_of or columns):
            return layout
    return None


def roles_of(columns: Collection[str]) -> dict[str, str]:
    """For each thing that these columns say, the one that says it."""
    found = {role: next((name for name in names if name in columns), "") for role, names in COLUMNS.items()}
    return {role: name for role, name in found.items() if name}
