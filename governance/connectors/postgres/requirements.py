"""What must be granted and set for pg_stat_statements to count every query, and to show them to us."""

from dataclasses import dataclass
from typing import NamedTuple

from governance.connectors.base import Requirement
from governance.connectors.postgres.session import Session

_TRACK, _UTILITY, _IDS = "pg_stat_statements.track", "pg_stat_statements.track_utility", "compute_query_id"
_OFF = ("none", "off", "of", "false", "f", "no", "n", "0")
_SETTINGS = """
    SELECT name, setting FROM pg_settings
    WHERE name ~ '^pg_stat_statements\\.' OR name IN ('compute_query_id', 'shared_preload_libraries')
"""
_EXTENSION = """
    SELECT quote_ident(nspname), has_schema_privilege(n.oid, 'USAGE'),
        EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'pg_stat_statements_info')
    FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'pg_stat_statements'
"""
_ROLE = "SELECT quote_ident(current_user), quote_ident(current_database()), pg_has_role('pg_read_all_stats', 'USAGE')"
_OVERRIDES = """
    SELECT coalesce(rolname, ''), lower(split_part(setting, '=', 1)), lower(split_part(setting, '=', 2)),
        concat_ws(' ', 'ALTER ROLE', coalesce(quote_ident(rolname), 'ALL'), 'IN DATABASE ' || quote_ident(datname)),
        coalesce(rolname = session_user, false)
    FROM pg_db_role_setting CROSS JOIN unnest(setconfig) setting
    LEFT JOIN pg_roles r ON r.oid = setrole LEFT JOIN pg_database d ON d.oid = setdatabase
    WHERE setdatabase = 0 OR datname = current_database() ORDER BY 4, 2
"""


class Override(NamedTuple):
    """A setting that a role or a database has of its own."""

    role: str  # empty for every role
    name: str
    value: str
    alter: str  # how a statement that changes it begins
    is_ours: bool  # so it hides from us what the server's own setting is


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    user: str  # these three are quoted for SQL
    database: str
    schema: str  # the extension's; empty where it is not installed
    may_use_schema: bool
    counts_evictions: bool
    sees_others: bool
    version: int
    settings: dict[str, str]
    overrides: list[Override]

    @classmethod
    def read(cls, session: Session) -> "Setup":
        with session.transaction():
            [(user, database, sees_others)] = session.rows(_ROLE)
            [(schema, may_use_schema, counts_evictions)] = session.rows(_EXTENSION) or [("", True, True)]
            return cls(
                user=user,
                database=database,
                schema=schema,
                may_use_schema=may_use_schema,
                counts_evictions=counts_evictions,
                sees_others=sees_others,
                version=session.version,
                settings=dict(session.rows(_SETTINGS)),
                overrides=[Override(*row) for row in session.rows(_OVERRIDES)],
            )

    @property
    def is_loaded(self) -> bool:
        return "pg_stat_statements.max" in self.settings

    @property
    def can_be_read(self) -> bool:
        return self.is_loaded and bool(self.schema) and self.may_use_schema

    @property
    def untracked(self) -> list[Override]:
        hiding = (each for each in self.overrides if each.name in (_TRACK, _IDS))
        return [each for each in hiding if each.value in _OFF or each.is_ours]

    @property
    def tracks_utility(self) -> bool:
        values = [each.value for each in self.overrides if each.name == _UTILITY]
        return all(value not in _OFF for value in [self.settings.get(_UTILITY, "on"), *values])

    def requirements(self) -> list[Requirement]:
        return [self._loaded(), self._installed(), self._sees_others(), self._on(_IDS, "auto"), *self._tracked()]

    def _loaded(self) -> Requirement:
        others = self.settings.get("shared_preload_libraries")
        remedy = "Set it, and restart PostgreSQL. A hosted service has this among its parameters."
        if others is None:  # Only some roles may see it.
            remedy += " Keep in the list any library that SHOW shared_preload_libraries gives."
        names = [name.strip(' "') for name in (others or "").split(",") if name.strip(' "')]
        listed = ", ".join(
            "'" + name.replace("'", "''") + "'" for name in dict.fromkeys([*names, "pg_stat_statements"])
        )
        statement = f"ALTER SYSTEM SET shared_preload_libraries = {listed};"
        return Requirement("Load pg_stat_statements when the server starts", self.is_loaded, remedy, statement)

    def _installed(self) -> Requirement:
        what, remedy = "Have the extension pg_stat_statements", f"Run this in the database {self.database}."
        if self.version < 14:
            return Requirement(what, False, "Before PostgreSQL 14 it does not say when it loses rows. Upgrade.")
        if not self.may_use_schema:
            return Requirement(what, False, remedy, f"GRANT USAGE ON SCHEMA {self.schema} TO {self.user};")
        if not self.counts_evictions:
            return Requirement(what, False, remedy, "ALTER EXTENSION pg_stat_statements UPDATE;")
        return Requirement(what, bool(self.schema), remedy, "CREATE EXTENSION pg_stat_statements;")

    def _sees_others(self) -> Requirement:
        remedy = "Without this grant their queries are hidden. It gives no access to any table."
        statement = f"GRANT pg_read_all_stats TO {self.user};"
        return Requirement("See the queries of other roles", self.sees_others, remedy, statement)

    def _on(self, name: str, value: str) -> Requirement:
        is_met = self.settings.get(name, value) not in _OFF
        statement = f"ALTER SYSTEM SET {name} = '{value}';\nSELECT pg_reload_conf();"
        return Requirement(f"Have {name} on", is_met, "While it is off, no query is counted.", statement)

    def _tracked(self) -> list[Requirement]:
        resets = "\n".join(f"{each.alter} RESET {each.name};" for each in self.untracked)
        remedy = "A role or the database has a setting of its own, which can hide queries. Reset it, and reconnect."
        return [self._on(_TRACK, "top"), Requirement("Count the queries of every role", not resets, remedy, resets)]
