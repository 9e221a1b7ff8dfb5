"""BigQuery, through the information schema of one project in one region."""

import json
import re
from base64 import urlsafe_b64decode
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from governance.connectors import EXAMPLES
from governance.connectors.base import CONNECT_SECONDS, ConnectorError, NotPermitted, Requirement, TimedOut
from governance.connectors.warehouses.addresses import Address, origin_of, read_address
from governance.connectors.warehouses.catalogs import Column, Contents, Inventory, Stored, TableName
from governance.connectors.warehouses.client import Answer, Client, asked_once
from governance.connectors.warehouses.history import History
from governance.connectors.warehouses.warehouse import SHARED_PARAMETERS, Warehouse
from governance.engine.deprecations.coverage import Span
from governance.engine.errors import InputError
from governance.engine.usage.logs.layouts import Layout
from governance.engine.usage.schema.objects import Kind

_EXAMPLE = EXAMPLES["BigQuery"]
_PARAMETERS = ("location", "credentials_base64", "credentials_path", "endpoint", *SHARED_PARAMETERS)
_SCOPES = ("https://www.googleapis.com/auth/bigquery",)
_LONGEST_JOB = timedelta(days=3)  # from its creation, with a day in the queue and a day as a script
_MOST_LOOKED_UP = 500  # copy and extract jobs in one sync
_ROWS_AT_ONCE = 5_000
_KINDS = {"VIEW": Kind.VIEW, "MATERIALIZED VIEW": Kind.MATERIALIZED_VIEW}


class BigQuery(Warehouse):
    platform = dialect = "bigquery"

    def __init__(self, url: str) -> None:
        client = BigQueryClient(read_address(url, _EXAMPLE, _PARAMETERS))
        self.assemble(client, BigQueryHistory(client), BigQueryInventory(client, client.project))


class BigQueryClient(Client):
    title = "BigQuery"
    driver = "google.cloud.bigquery"
    loggers = ("google.cloud.bigquery", "google.api_core", "google.auth", "google.oauth2")
    quote = "`"  # The only names that are sent are the project and the location, and both are checked.

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self.project, self.dataset = address.host, address.part(0)
        if not re.fullmatch(r"[a-z0-9-]+", self.project) or address.user or address.port:
            raise InputError(f"This address must begin with a project's id, as in {_EXAMPLE}.")
        if not re.fullmatch(r"[A-Za-z0-9-]*", address.get("location")) or not re.fullmatch(r"\w*", self.dataset):
            raise InputError("The location or the dataset in this address is not a name that BigQuery allows.")
        self._endpoint = origin_of(address.get("endpoint")) if address.get("endpoint") else None
        self.place = f"bigquery://{self.project}"
        self._email = ""

    def _connect(self, uses_own_settings: bool) -> Any:
        from google.api_core.exceptions import GoogleAPICallError
        from google.auth.transport.requests import Request
        from google.cloud import bigquery

        credentials = self._credentials(uses_own_settings)
        self._email = getattr(credentials, "service_account_email", "")
        if not credentials.valid:  # A key that was revoked is named now, and not as a failed query.
            credentials.refresh(lambda *given, **named: Request()(*given, **{**named, "timeout": CONNECT_SECONDS}))
        connection = bigquery.Client(self.project, credentials, client_options={"api_endpoint": self._endpoint})
        with suppress(GoogleAPICallError):  # It has no login, so this shows whether it answers at all.
            list(connection.list_datasets(max_results=1, retry=None, timeout=CONNECT_SECONDS))  # type: ignore[arg-type]
        return connection

    def _credentials(self, uses_own_settings: bool) -> Any:
        import google.auth
        from google.auth.credentials import AnonymousCredentials

        if text := self.address.get("credentials_base64"):
            return self._service_account(lambda: urlsafe_b64decode(text + "=="))
        path = self.address.get("credentials_path")
        if not path and (self._endpoint or "").startswith("http:"):  # an emulator, on this machine
            return AnonymousCredentials()
        if not uses_own_settings:
            message = "This address needs a service account's key, as credentials_base64. The server reads no key file."
            raise InputError(message, file=self.place)
        if path:
            return self._service_account(Path(path).expanduser().read_bytes)
        return google.auth.default(scopes=_SCOPES)[0]

    def _service_account(self, read: Any) -> Any:
        """No other kind of key is taken: those can name a program to run, or a file to send."""
        from google.oauth2.service_account import Credentials

        try:
            key = json.loads(read())
            origin_of(key["token_uri"])
            return Credentials.from_service_account_info(key, scopes=_SCOPES)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError("The key cannot be read. Give a service account's JSON key.", file=self.place) from None

    @asked_once
    def location(self) -> str:
        if location := self.address.get("location"):
            return location
        if not self.dataset:
            return "US"
        with self.querying():
            retry = self._retry(CONNECT_SECONDS)
            return str(self.connection.get_dataset(self.dataset, retry=retry, timeout=CONNECT_SECONDS).location)

    def view(self, name: str) -> str:
        return f"{self.quoted(self.project, f'region-{self.location.lower()}')}.INFORMATION_SCHEMA.{name}"

    def _retry(self, seconds: float) -> Any:
        from google.cloud.bigquery import DEFAULT_RETRY

        return DEFAULT_RETRY.with_timeout(min(seconds, CONNECT_SECONDS))

    def _run(self, sql: str, seconds: float) -> Answer:
        from google.cloud.bigquery import QueryJobConfig

        config = QueryJobConfig(job_timeout_ms=int(seconds * 1000))
        if self.dataset:
            config.default_dataset = f"{self.project}.{self.dataset}"
        rows = self.connection.query_and_wait(
            sql,
            job_config=config,
            location=self.location,
            api_timeout=seconds + CONNECT_SECONDS,
            wait_timeout=seconds,
            retry=self._retry(seconds),
            job_retry=None,
            page_size=_ROWS_AT_ONCE,
        )
        return Answer([column.name for column in rows.schema], (row.values() for row in rows))

    def sources_of(self, job_id: str) -> list[dict[str, str]]:
        """The tables that a copy or an extract job took, or none if that may not be seen."""
        with suppress(NotPermitted), self.querying():
            limits = {"retry": self._retry(CONNECT_SECONDS), "timeout": CONNECT_SECONDS}
            job = self.connection.get_job(job_id, location=self.location, **limits)
            sources = job.sources if job.job_type == "copy" else [job.source]
            return [source.to_api_repr() for source in sources]
        return []

    def _kind_of(self, error: Exception) -> type[ConnectorError]:
        reasons = {each.get("reason") for each in getattr(error, "errors", ())}
        if reasons & {"accessDenied", "notFound"}:
            return NotPermitted
        if isinstance(error, TimeoutError) or reasons & {"timeout", "stopped"}:
            return TimedOut
        return ConnectorError

    def _cause(self, error: Exception) -> str:
        """The driver's own message has the whole query after it."""
        errors = getattr(error, "errors", None)
        return str(errors[0].get("message", "")) if errors else str(error).partition("\n\n")[0]

    def requirement(self, what: str, is_met: bool, role: str) -> Requirement:
        member = f"serviceAccount:{self._email}" if re.fullmatch(r"[\w.@-]+", self._email) else "user:EMAIL"
        lines = [
            f"gcloud projects add-iam-policy-binding {self.project} --member={member} --role=roles/bigquery.{name}"
            for name in ("jobUser", role)
        ]
        return Requirement(what, is_met, "Run this as an owner of the project.", "\n".join(lines))


class BigQueryHistory(History):
    layout = Layout("bigquery-jobs", "bigquery", has_whole_texts=True)
    retention = timedelta(days=180) - _LONGEST_JOB
    hour = "TIMESTAMP_TRUNC({}, HOUR)"
    clock = "CURRENT_TIMESTAMP()"
    client: BigQueryClient

    @property
    def table(self) -> str:  # type: ignore[override]
        return self.client.view("JOBS")

    def requirements(self) -> list[Requirement]:
        is_met = bool(self.client.columns_of(self.table, f"creation_time > {self.moment(datetime.now(UTC))}"))
        return [self.client.requirement("Read the jobs of every user", is_met, "resourceViewer")]

    def delay(self) -> timedelta:
        return timedelta(minutes=15)

    def ended_in(self, span: Span) -> str:
        """The view is partitioned, and so billed, by creation time."""
        created = f"BETWEEN {self.moment(span.start - _LONGEST_JOB)} AND {self.moment(span.end)}"
        return f"h.creation_time {created} AND {super().ended_in(span)}"

    def records(self, span: Span) -> Iterator[dict[str, Any]]:
        sql = f"""
            SELECT h.job_id, h.job_type, h.creation_time, h.user_email, h.query, h.statement_type,
                   h.error_result.reason AS error_result, TO_JSON_STRING(h.labels) AS labels,
                   TO_JSON_STRING(h.referenced_tables) AS referenced_tables
            FROM {self.table} h WHERE {self.ended_in(span)} ORDER BY h.creation_time"""
        looked_up = 0
        for record in self.client.records(sql):
            # These take whole tables, and the view does not say which. With a type and no text, one is a doubt.
            if record["job_type"] in ("COPY", "EXTRACT"):
                looked_up += 1
                sources = self.client.sources_of(record["job_id"]) if looked_up <= _MOST_LOOKED_UP else []
                record |= {"statement_type": record["job_type"], "referenced_tables": sources}
            yield record


class BigQueryInventory(Inventory):
    show_views = "Give it roles/bigquery.metadataViewer on the project."
    client: BigQueryClient

    def requirements(self) -> list[Requirement]:
        is_met = False
        with suppress(NotPermitted):
            is_met = self.client.value(f"SELECT 1 FROM {self.client.view('TABLES')} LIMIT 1") is not None
        needed = self.client.requirement("List the tables", is_met, "metadataViewer")
        return [needed._replace(remedy=f"Check that the address has the datasets' location. {needed.remedy}")]

    def tables(self) -> list[Stored]:
        sql = f"""
            SELECT table_schema, table_name, table_type, CASE WHEN table_type LIKE '%VIEW' THEN ddl END
            FROM {self.client.view("TABLES")}"""
        return [
            Stored(self.database, dataset, name, _KINDS.get(kind, Kind.TABLE), ddl or "")
            for dataset, name, kind, ddl in self.client.rows(sql)
        ]

    def contents(self) -> Contents:
        found = self.tables()
        sql = f"SELECT routine_schema, routine_name, ddl FROM {self.client.view('ROUTINES')}"
        for dataset, name, ddl in self.client.rows(sql):
            found.append(Stored(self.database, dataset, name, Kind.FUNCTION, ddl or ""))
        return Contents(found)

    def columns(self) -> Iterator[Column]:
        sql = f"""
            SELECT c.table_schema, c.table_name, c.column_name, c.data_type, c.is_nullable, p.description
            FROM {self.client.view("COLUMNS")} c LEFT JOIN {self.client.view("COLUMN_FIELD_PATHS")} p
              ON p.table_schema = c.table_schema AND p.table_name = c.table_name AND p.field_path = c.column_name
            WHERE c.is_hidden = 'NO' ORDER BY c.table_schema, c.table_name, c.ordinal_position"""
        for dataset, table, name, kind, is_nullable, description in self.client.rows(sql):
            is_required = is_nullable == "NO" and not kind.startswith("ARRAY")  # It says so of every array.
            yield Column(dataset, table, name, kind, is_required, description or "")

    def statements(self) -> Iterator[tuple[TableName, str]]:
        """These hold the keys, and the descriptions of nested fields too."""
        sql = f"SELECT table_schema, table_name, ddl FROM {self.client.view('TABLES')} WHERE table_type = 'BASE TABLE'"
        for dataset, name, ddl in self.client.rows(sql):
            if ddl:
                without_project = re.sub(
                    rf"(?<=TABLE `|ENCES `){self.database}\.|(?<=ENCES ){self.database}\.", "", ddl
                )
                yield (dataset, name), without_project.rstrip().rstrip(";")

    def server(self, schema: str) -> dict[str, Any]:
        return {"project": self.database, "dataset": schema}
