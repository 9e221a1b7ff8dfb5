"""One module for each outside system. They use the network, and no Django, so the commands use them too."""

import re
from importlib import import_module
from typing import TYPE_CHECKING

from governance.engine.errors import InputError

if TYPE_CHECKING:
    from governance.connectors.base import Connector

# By an address's scheme: the module, which is imported only when needed, and its connector.
SCHEMES: dict[str, tuple[str, str]] = {
    "postgresql": ("postgres", "Postgres"),
    "postgres": ("postgres", "Postgres"),
    "mysql": ("mysql", "MySql"),
    "mariadb": ("mysql", "MySql"),
    "snowflake": ("warehouses.snowflake", "Snowflake"),
    "bigquery": ("warehouses.bigquery", "BigQuery"),
    "databricks": ("warehouses.databricks", "Databricks"),
    "redshift": ("warehouses.redshift", "Redshift"),
    "redshift+redshift_connector": ("warehouses.redshift", "Redshift"),
    "kafka": ("streams.cluster", "Kafka"),
    "kafkas": ("streams.cluster", "Kafka"),
    "kafka+ssl": ("streams.cluster", "Kafka"),
    "http": ("streams.subjects", "Confluent"),
    "https": ("streams.subjects", "Confluent"),
    "glue": ("streams.glue", "Glue"),
}
# An address of each kind, for forms and messages.
EXAMPLES: dict[str, str] = {
    "PostgreSQL": "postgresql://user:password@host:5432/database",
    "MySQL or MariaDB": "mysql://user:password@host:3306/database",
    "Snowflake": "snowflake://user:password@account/database?warehouse=name&role=name",
    "BigQuery": "bigquery://project?location=US&credentials_base64=key",
    "Databricks": "databricks://token:secret@host?http_path=/sql/1.0/warehouses/id&catalog=name",
    "Redshift": "redshift://user:password@host:5439/database",
    "Kafka": "kafka://user:password@host:9092",
    "Schema registry": "https://key:secret@host",
    "AWS Glue": "glue://key:secret@region/registry",
}


def is_address(text: str) -> bool:
    scheme, separator, _ = _without_driver(text.strip()).partition("://")
    return bool(separator) and scheme.lower() in SCHEMES


def _without_driver(url: str) -> str:
    """SQLAlchemy's addresses name one, as in postgresql+psycopg2://."""
    return re.sub(r"(?i)^(postgres(?:ql)?|mysql|mariadb)\+\w+(?=://)", r"\1", url)


def connector_for(url: str, *, use_own_settings: bool = False) -> "Connector":
    """Not yet connected. No message repeats the address, which holds a secret."""
    url = _without_driver(url.strip())
    if not is_address(url):
        raise InputError(f"This is no address that Forewarn can read. It must begin with {_beginnings()}.")
    module, name = SCHEMES[url.partition("://")[0].lower()]
    if not module.startswith("governance."):  # as the demo's does
        module = f"{__name__}.{module}"
    connector: Connector = getattr(import_module(module), name)(url)
    connector.uses_own_settings = use_own_settings
    return connector


def _beginnings() -> str:
    return ", ".join(f"{scheme}://" for scheme in SCHEMES)
