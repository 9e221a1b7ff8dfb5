"""What a login may see of a table, and the grant that would let it see more."""

from governance.engine.quality.tables.columns import Stored
from governance.engine.quality.tables.dialects import Dialect
from governance.engine.quality.tables.totals import Ask

HIDDEN_ROWS = "Row-level security shows this login only some of the rows. Use a role that has BYPASSRLS."
_WHO = {
    "snowflake": "CURRENT_ROLE()",
    "bigquery": "SESSION_USER()",
    "postgres": "CURRENT_USER",
    "redshift": "CURRENT_USER",
}


def hides_rows(stored: Stored, dialect: Dialect, ask: Ask) -> bool:
    """Only PostgreSQL says so."""
    return dialect.name == "postgres" and ask(f"SELECT row_security_active({dialect.literal(stored.name)})")[0][0]


def grant_for(stored: Stored, database: str, dialect: Dialect, ask: Ask) -> str:
    """The statements that let the connected login read this table."""
    login = str(ask(f"SELECT {_WHO.get(dialect.name, 'CURRENT_USER()')}")[0][0]).strip()
    home = "" if dialect.name in ("postgres", "redshift") else f"{dialect.identifier(database)}."
    table = home + stored.name
    if dialect.name == "bigquery":
        kind = "serviceAccount" if login.endswith(".gserviceaccount.com") else "user"
        return f"GRANT `roles/bigquery.dataViewer` ON TABLE {table} TO {dialect.literal(f'{kind}:{login}')};"
    if dialect.name == "mysql":
        user, _, host = login.rpartition("@")
        return f"GRANT SELECT ON {table} TO {dialect.identifier(user)}@{dialect.identifier(host)};"
    to = "ROLE " * (dialect.name == "snowflake") + dialect.identifier(login)
    kind = "VIEW" if stored.is_view and dialect.name == "snowflake" else "TABLE"
    use = "USE SCHEMA" if dialect.name == "databricks" else "USAGE"
    return f"GRANT {use} ON SCHEMA {home}{stored.schema} TO {to}; GRANT SELECT ON {kind} {table} TO {to};"
