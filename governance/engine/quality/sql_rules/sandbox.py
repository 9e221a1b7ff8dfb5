"""Runs a contract's `sql` quality rules on the data, in a database that can reach nothing else."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from governance.engine.contract import Contract
from governance.engine.quality import database
from governance.engine.quality.checks import Query
from governance.engine.quality.database import Connection
from governance.engine.quality.references import Rows
from governance.engine.quality.result import Outcome
from governance.engine.quality.sql_rules.answers import SECONDS, CannotRun, Stopped, filled_in, one_number, outcomes
from governance.engine.quality.sql_rules.tables import create, own_name

_WHOLE_DIVISION = ("postgres", "redshift", "tsql", "sqlite", "trino", "presto", "athena")


@dataclass(frozen=True, slots=True)
class Sandbox:
    """`tables` are the one being validated, and then any others that were given."""

    contract: Contract
    tables: Sequence[Rows]
    connect: Callable[[], Connection]  # to a new database, which can read those tables' sources
    seconds: float = SECONDS

    def run(self, queries: Sequence[Query]) -> list[Outcome]:
        if not queries:
            return []
        with closing(self.connect()) as db:
            self._load(db)
            return list(outcomes(queries, partial(self._answer, db), self.tables[0].source.rows))

    def _load(self, db: Connection) -> None:
        distinct = {rows.table.name: rows for rows in reversed(self.tables)}
        for rows in distinct.values():
            create(db, rows)
        db.execute("PRAGMA enable_optimizer")  # a wide table is loaded without it
        db.execute(f"SET integer_division = {self.contract.dialect in _WHOLE_DIVISION}")
        db.execute("SET enable_external_access = false; SET lock_configuration = true")

    def _answer(self, db: Connection, query: Query) -> Decimal:
        try:
            statements = db.extract_statements(self._translated(query))
            if [each.type for each in statements] != [database.SELECT]:
                raise CannotRun("Its query must be one SELECT.")
            return one_number(_within(self.seconds, db, statements[0].query))
        except database.Forbidden:
            raise CannotRun("Its query reaches for a file or the network, which no rule may.") from None
        except database.NOT_UNDERSTOOD as error:
            said = str(error).partition("\n")[0][:200]
            raise CannotRun(f"Its query does not run on this data. {said}") from None
        except database.DatabaseError as error:  # its message may quote a row
            raise Stopped(f"Its query failed on the data ({type(error).__name__}).") from None

    def _translated(self, query: Query) -> str:
        """The query in DuckDB's dialect, with the names that the tables have here."""
        import sqlglot

        dialect = self.contract.dialect if self.contract.dialect in sqlglot.Dialect.classes else "duckdb"
        text = filled_in(query, own_name(self.tables[0].table), query.element.stored_name, dialect)
        try:
            trees = [tree for tree in sqlglot.parse(text, read=dialect) if tree]
            for table in (each for tree in trees for each in tree.find_all(sqlglot.exp.Table)):
                self._point_here(table)
            for column in (each for tree in trees for each in tree.find_all(sqlglot.exp.Column)):
                if any(self._is_named(rows, column.db, column.table) for rows in self.tables):
                    column.set("db", None)
                    column.set("catalog", None)
            return ";".join(tree.sql("duckdb") for tree in trees)
        except (sqlglot.errors.SqlglotError, RecursionError):
            return text

    def _point_here(self, named: Any) -> None:
        for rows in self.tables:
            if self._is_named(rows, named.db, named.name):
                if not named.alias:
                    named.set("alias", named.this.copy())
                named.this.set("this", own_name(rows.table))
                named.this.set("quoted", True)
                named.set("db", None)
                named.set("catalog", None)
                return

    def _is_named(self, rows: Rows, schema: str, name: str) -> bool:
        """`archive.orders` is not `sales.orders`, so it stays as it is, and is not found."""
        table = rows.table
        schemas = set(table.stored_name.lower().split(".")[-2:-1])
        schemas = schemas or {server.schema.lower() for server in self.contract.servers} - {""}
        if schema and schemas and schema.lower() not in schemas:
            return False
        return name.lower() in (table.name.lower(), own_name(table).lower())


def _within(seconds: float, db: Connection, query: str) -> list[tuple[Any, ...]]:
    """The first two rows."""
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(lambda: db.execute(query).fetchmany(2))
        try:
            return working.result(seconds)
        except TimeoutError:
            raise Stopped(f"Its query was stopped after {seconds:g} s. --sql-seconds allows more.") from None
        finally:
            while not working.done():
                db.interrupt()
                wait([working], timeout=0.01)
