"""What must be granted and set for performance_schema to record every statement, and to show them to us."""

import re
from contextlib import suppress
from dataclasses import dataclass

from governance.connectors.base import NotPermitted, Requirement, Trouble
from governance.connectors.mysql.session import Session, quoted
from governance.engine.usage.schema.objects import Key, Kind

LONGER_TEXTS = (
    "max_digest_length = 8192\nperformance_schema_max_digest_length = 8192\n"
    "performance_schema_max_sql_text_length = 8192"
)
_CONSUMERS = (
    *("global_instrumentation", "thread_instrumentation", "statements_digest"),
    *("events_statements_current", "events_statements_history_long"),
)
_OPTION_FILE = f"""[mysqld]
performance_schema = ON
performance_schema_consumer_events_statements_current = ON
performance_schema_consumer_events_statements_history_long = ON
performance_schema_events_statements_history_long_size = 10000
performance_schema_digests_size = 10000
{LONGER_TEXTS}"""
_STATEMENTS = "NAME REGEXP '^statement/(sql|com|abstract|scheduler)/'"
_SETTINGS = """
    SELECT CURRENT_USER(), @@performance_schema AND @@performance_schema_digests_size <> 0
        AND @@performance_schema_events_statements_history_long_size <> 0,
        @@performance_schema_max_sql_text_length, LEAST(@@max_digest_length, @@performance_schema_max_digest_length)
"""
_CONSUMERS_OFF = "SELECT NAME FROM performance_schema.setup_consumers WHERE ENABLED = 'NO'"
_OTHERS_OFF = f"""
    SELECT EXISTS (SELECT 1 FROM performance_schema.setup_instruments WHERE {_STATEMENTS} AND 'NO' IN (ENABLED, TIMED)),
        EXISTS (SELECT 1 FROM performance_schema.setup_actors WHERE 'NO' IN (ENABLED, HISTORY))
        OR NOT EXISTS (SELECT 1 FROM performance_schema.setup_actors WHERE HOST = '%' AND USER = '%')
        OR EXISTS (SELECT 1 FROM performance_schema.threads
                   WHERE PROCESSLIST_USER IS NOT NULL AND 'NO' IN (INSTRUMENTED, HISTORY))
"""
_EVERY_USER = """DELETE FROM performance_schema.setup_actors;
INSERT INTO performance_schema.setup_actors (HOST, USER, ROLE) VALUES ('%', '%', '%');
UPDATE performance_schema.threads SET INSTRUMENTED = 'YES', HISTORY = 'YES';"""
_GRANT = re.compile(r"(GRANT|REVOKE) (.+?) ON (\*|`(?:[^`]|``)+`)\.(\*|`(?:[^`]|``)+`) (?:TO|FROM) ")
_TO_SEE = {Kind.TABLE: ("SELECT", "SHOW VIEW"), Kind.TRIGGER: ("TRIGGER",)}


class Grants:
    """Those of the login and of its active roles."""

    def __init__(self, lines: list[str]) -> None:
        self._found = [found.groups() for found in map(_GRANT.match, lines) if found]

    @classmethod
    def read(cls, session: Session) -> "Grants":
        return cls([line for (line,) in session.run("SHOW GRANTS")])

    def __str__(self) -> str:
        return str(sorted(self._found))

    def allow(self, privilege: str, database: str = "", table: str = "", *, any_case: bool = False) -> bool:
        """MySQL can revoke, for one database, what it has granted on all."""
        spelled, verbs = str.lower if any_case else str, set()
        for verb, privileges, on_database, on_table in self._found:
            is_named = bool({privilege, "ALL PRIVILEGES"} & {each.strip() for each in privileges.split(",")})
            if is_named and spelled(on_table) in ("*", quoted(table)) and _fits(spelled(on_database), database):
                verbs.add(verb)
        return verbs == {"GRANT"}

    def show_routines(self, *, is_mariadb: bool) -> bool:
        of_routines = self.allow("SELECT", "mysql", "proc") if is_mariadb else self.allow("SHOW_ROUTINE")
        return of_routines or self.allow("SELECT")

    def show(self, key: Key, *, is_mariadb: bool) -> bool:
        """Whether it would be listed with its definition, if it were there. A grant outlasts what it is on."""
        if key.namespace is Kind.FUNCTION:
            return self.show_routines(is_mariadb=is_mariadb)
        needed = _TO_SEE.get(key.namespace, ("SELECT",))
        return all(self.allow(each, key.location.schema, key.location.name, any_case=True) for each in needed)


def _fits(pattern: str, database: str) -> bool:
    """In a grant, a database's name is a LIKE pattern."""
    wildcards = {"%": ".*", "_": "."}
    parts = re.findall(r"(?s)\\.|.", pattern[1:-1].replace("``", "`"))
    expression = "".join(wildcards.get(part) or re.escape(part[-1]) for part in parts)
    return pattern == "*" or bool(database and re.fullmatch(expression, database))


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    account: str  # these two are quoted for SQL
    database: str
    grants: Grants
    is_mariadb: bool
    is_on: bool
    longest_text: int  # in bytes
    longest_digest: int
    sees_statements: bool
    sees_tables: bool
    sees_routines: bool
    sees_triggers: bool
    consumers_off: list[str]
    has_instruments_off: bool
    has_users_off: bool

    @classmethod
    def read(cls, session: Session) -> "Setup":
        [(account, is_on, longest_text, longest_digest)] = session.rows(_SETTINGS)
        grants, database = Grants.read(session), session.database
        consumers_off, others_off = [], (False, False)
        sees_statements = grants.allow("SELECT", "performance_schema")
        if is_on and sees_statements:
            with suppress(NotPermitted):
                sees_statements = False  # until it is shown, since a part of a grant can be revoked
                consumers_off = [name for (name,) in session.rows(_CONSUMERS_OFF) if name in _CONSUMERS]
                others_off, sees_statements = session.rows(_OTHERS_OFF)[0], True
        return cls(
            account="@".join(map(quoted, account.rsplit("@", 1))),
            database=quoted(database),
            grants=grants,
            is_mariadb=session.is_mariadb,
            is_on=bool(is_on),
            longest_text=longest_text,
            longest_digest=longest_digest,
            sees_statements=sees_statements,
            sees_tables=grants.allow("SELECT", database) and grants.allow("SHOW VIEW", database),
            sees_routines=grants.show_routines(is_mariadb=session.is_mariadb),
            sees_triggers=grants.allow("TRIGGER", database),
            consumers_off=consumers_off,
            has_instruments_off=bool(others_off[0]),
            has_users_off=bool(others_off[1]),
        )

    @property
    def can_be_read(self) -> bool:
        return self.is_on and self.sees_statements

    def requirements(self) -> list[Requirement]:
        routines = "SELECT ON mysql.proc" if self.is_mariadb else "SHOW_ROUTINE ON *.*"
        return [
            Requirement(
                "Have performance_schema on", self.is_on, "Put this in the option file, and restart.", _OPTION_FILE
            ),
            self._grant("See which statements ran", self.sees_statements, "SELECT ON performance_schema.*"),
            self._grant("See tables and views", self.sees_tables, f"SELECT, SHOW VIEW ON {self.database}.*"),
            self._grant("See what functions and procedures read", self.sees_routines, routines),
            self._history(),
            Requirement(
                "Record every kind of statement",
                not self.has_instruments_off,
                "Run this, and take any line that turns them off out of the option file.",
                f"UPDATE performance_schema.setup_instruments SET ENABLED = 'YES', TIMED = 'YES' WHERE {_STATEMENTS};",
            ),
            Requirement("Record the statements of every user", not self.has_users_off, "Run this.", _EVERY_USER),
        ]

    def _grant(self, what: str, is_met: bool, privileges: str) -> Requirement:
        return Requirement(what, is_met, "Run this as an administrator.", f"GRANT {privileges} TO {self.account};")

    def _history(self) -> Requirement:
        names = self.consumers_off or _CONSUMERS
        options = " and ".join(f"performance_schema_consumer_{name} = ON" for name in names)
        listed = ", ".join(f"'{name}'" for name in names)
        return Requirement(
            "Keep a history of statements, which says who ran them",
            not self.consumers_off,
            f"Run this. So that it outlasts a restart, also put {options} in the option file.",
            f"UPDATE performance_schema.setup_consumers SET ENABLED = 'YES' WHERE NAME IN ({listed});",
        )

    def troubles(self) -> list[Trouble]:
        """The grant that shows triggers also lets its holder make them, so it is not required."""
        if self.sees_triggers:
            return []
        message = "Triggers cannot be seen, and one may depend on a column."
        remedy = f"Run GRANT TRIGGER ON {self.database}.* TO {self.account}; or accept this if no trigger does."
        return [Trouble("triggers", message, remedy, is_doubt=True)]
