"""The company's helpdesk database, which it has just connected. It is made up here, and synced by the real code."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from typing import Any

import sqlglot
from django.utils import timezone
from sqlglot import exp

from governance import connectors
from governance.connectors.base import Database, Fetched, Relation, Request, Requirement
from governance.connectors.catalogs import CatalogReader
from governance.connectors.ddl import contract_of
from governance.demo import company
from governance.engine.contract import Contract
from governance.engine.deprecations.coverage import Span
from governance.engine.formats.selection import Selection
from governance.engine.usage.live.counting import Counted, Interval, count_reads
from governance.engine.usage.live.snapshots import Total, interval
from governance.engine.usage.live.sought import Sought
from governance.models import DiscoveredTable
from governance.services.connections import registry, syncs
from governance.services.discovery import contracting
from governance.services.quality import measuring

HOST = f"helpdesk.{company.DOMAIN}"
TABLES = {
    "tickets": """(
        ticket_id bigint PRIMARY KEY, account_id bigint NOT NULL, order_id text, agent_id int,
        topic text NOT NULL COMMENT 'Chosen by the agent who closes it.', status text NOT NULL,
        opened_at timestamptz NOT NULL, closed_at timestamptz
    ) COMMENT 'One row for each request that a customer sends.'""",
    "ratings": "(ticket_id bigint PRIMARY KEY, stars smallint NOT NULL, rated_at timestamptz NOT NULL)",
    "agents": "(agent_id int PRIMARY KEY, email text NOT NULL UNIQUE, shift text)",
    "drafts": "(ticket_id bigint NOT NULL, body text)",
}
VIEW = "CREATE VIEW support.open_tickets AS SELECT ticket_id, topic FROM support.tickets WHERE closed_at IS NULL"
VIEW_COLUMNS = "(ticket_id bigint, topic text)"
KINDS = dict.fromkeys(TABLES, "table") | {"open_tickets": "view"}
# Each with its login, and how often it runs in a day.
STATEMENTS = (
    ("helpdesk_app", 900, "INSERT INTO support.tickets (account_id, topic, status) VALUES ($1, $2, $3)"),
    ("helpdesk_app", 300, "INSERT INTO support.ratings VALUES ($1, $2, $3)"),
    ("helpdesk_app", 2_000, "UPDATE support.drafts SET body = $1 WHERE ticket_id = $2"),
    ("helpdesk_app", 2_400, "SELECT body FROM support.drafts WHERE ticket_id = $1"),
    ("hr_sync", 2, "UPDATE support.agents SET shift = $1 WHERE email = $2"),
    ("finance_ro", 12, "SELECT order_id, topic FROM support.tickets WHERE opened_at > $1"),
    ("wallboard", 288, "SELECT topic, count(*) FROM support.open_tickets GROUP BY topic"),
    ("wallboard", 24, "SELECT shift, count(*) FROM support.agents GROUP BY shift"),
    ("wallboard", 24, "SELECT avg(stars) FROM support.ratings WHERE rated_at > $1"),
    ("churn_training", 2, "SELECT account_id, stars FROM support.tickets JOIN support.ratings USING (ticket_id)"),
)
# Each table's rows, for measuring. `n` counts back from the newest, and `at` is its time in seconds since 1970.
ROWS = {
    "tickets": """n AS ticket_id, n % 900 AS account_id, nullif(n % 5, 0) AS order_id, nullif(n % 20, 0) AS agent_id,
        'delivery' AS topic, 'open' AS status, at AS opened_at, CASE WHEN n > 140 THEN at END AS closed_at""",
    "ratings": "n AS ticket_id, 1 + n % 5 AS stars, at AS rated_at",
    "agents": "n AS agent_id, n AS email, nullif(n % 10, 0) AS shift",
    "drafts": "n AS ticket_id, nullif(n % 3, 0) AS body",
    "open_tickets": "n AS ticket_id, 'delivery' AS topic",
}
COUNTING_FOR = timedelta(days=20)  # before it was connected


def connect() -> None:
    connectors.SCHEMES["demo"] = (__name__, Helpdesk.__name__)
    registry.add(actor=company.person(company.LEAD), url=f"demo://{HOST}/helpdesk", name="helpdesk")
    syncs.run_due()
    _measure_ratings()


def _measure_ratings() -> None:
    lead = company.person(company.LEAD)
    rows = contracting.chosen([DiscoveredTable.objects.get(source__name="helpdesk", name="ratings").pk])
    owners = {rows[0].table.pk: company.contract("customers").team}
    [made] = contracting.make(rows, contracting.read_schemas(rows), actor=lead, owners=owners)
    measuring.turn_on(made.contract, actor=lead)
    syncs.run_due()


class Helpdesk(Database):
    platform = dialect = "postgres"
    knows_logins_only = True
    database = "helpdesk"
    place = f"postgresql://{HOST}/helpdesk"

    def __init__(self, url: str) -> None:
        """There is nothing to read in its address."""

    def connect(self) -> None:
        """It calls no host."""

    def close(self) -> None:
        """Nothing is open."""

    def requirements(self) -> list[Requirement]:
        return [
            Requirement("Count queries with pg_stat_statements", True),
            Requirement("See every role's queries", True),
        ]

    def fetch(self, request: Request) -> Fetched:
        cursor, now = request.cursor or {}, timezone.now()
        span = interval(datetime.fromisoformat(cursor["at"]) if cursor else None, now)
        began = datetime.fromisoformat(cursor["began"]) if cursor else now - COUNTING_FOR
        relations = [Relation(self.database, "support", name, kind, "unchanged") for name, kind in KINDS.items()]
        reader = CatalogReader(self.platform, "unchanged", lambda: [*_created(TABLES), VIEW], lambda: relations)
        held, sought = reader.read(request, cursor.get("catalog", {}), span.end), Sought(request.catalog)
        counted = Interval(
            name=self.place,
            format="pg_stat_statements",
            dialect=self.platform,
            database=self.database,
            span=span,
            statements=list(_counted(began, span if cursor else Span(began, now))),
            new_fields=sought.new_since(cursor["sought"]) if cursor else frozenset(),
        )
        return Fetched(
            cursor={
                "at": span.end.isoformat(),
                "began": began.isoformat(),
                "catalog": held.remembered,
                "sought": str(sought),
            },
            result=count_reads(counted, request.catalog, request.options, held.dump),
            relations=held.relations,
        )

    def read_schema(self, only: Selection | None = None) -> Contract:
        server = {"server": "helpdesk", "type": self.platform, "host": HOST, "port": 5432, "database": self.database}
        kinds = {f"support.{name}": kind for name, kind in KINDS.items()}
        statements = _created(TABLES | {"open_tickets": VIEW_COLUMNS})
        return contract_of(statements, kinds, server | {"schema": "support"}, only, self.place)

    def rows(self, sql: str, *, seconds: float = 0) -> Iterator[tuple[Any, ...]]:
        """SQLite answers, from made-up rows."""
        query = sqlglot.parse_one(sql, read=self.dialect).transform(_for_sqlite).sql("sqlite")
        with closing(sqlite3.connect(":memory:")) as db:
            db.create_function("row_security_active", 1, lambda table: False)
            db.create_function("isfinite", 1, lambda moment: True)
            db.execute("ATTACH ':memory:' AS support")
            db.execute("CREATE TABLE made (n, at)")
            db.executemany(
                "INSERT INTO made VALUES (?, ?)", [(n, timezone.now().timestamp() - 96 * n) for n in range(1, 1800)]
            )
            for name, columns in ROWS.items():
                db.execute(f"CREATE TABLE support.{name} AS SELECT {columns} FROM made")
            return iter(db.execute(query).fetchall())


def _for_sqlite(node: exp.Expression) -> exp.Expression:
    """Its times are already what `extract(epoch ...)` would give."""
    return node.expression if isinstance(node, exp.Extract) else node


def _created(tables: dict[str, str]) -> list[str]:
    return [f"CREATE TABLE support.{name} {columns}" for name, columns in tables.items()]


def _counted(began: datetime, span: Span) -> Iterator[Counted]:
    for login, daily, text in STATEMENTS:
        before, after = (int(daily * ((moment - began) / timedelta(days=1))) for moment in span)
        yield Counted(login, text, after - before, Total(before, span.start) if before else None)
