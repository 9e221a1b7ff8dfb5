"""BigQuery's REST API for queries and jobs, and Google's token endpoint."""

import json
import re
from base64 import b64encode
from datetime import UTC, datetime
from functools import cache
from urllib.parse import parse_qs, urlsplit

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.connectors.warehouses.stand_ins import shop
from tests.connectors.warehouses.stand_ins.base import Refused, StandIn, as_json, columns_of_shop

_NAMED = "table_schema TEXT DEFAULT 'sales', table_name TEXT"
_VIEWS = f"""
    CREATE TABLE sys_jobs (job_id TEXT, job_type TEXT, creation_time TIMESTAMP, end_time TIMESTAMP, user_email TEXT,
        query TEXT, statement_type TEXT, error_result STRUCT(reason TEXT), labels STRUCT(key TEXT, value TEXT)[],
        referenced_tables STRUCT(project_id TEXT, dataset_id TEXT, table_id TEXT)[]);
    CREATE TABLE sys_tables ({_NAMED}, table_type TEXT, ddl TEXT);
    CREATE TABLE sys_routines (routine_schema TEXT, routine_name TEXT, ddl TEXT);
    CREATE TABLE sys_columns ({_NAMED}, column_name TEXT, ordinal_position INT, is_nullable TEXT, data_type TEXT,
        is_hidden TEXT DEFAULT 'NO');
    CREATE TABLE sys_column_field_paths ({_NAMED}, field_path TEXT, description TEXT);
"""
_DDL = {
    "orders": f"""CREATE TABLE `shop.sales.orders`\n(
  id INT64 NOT NULL,
  user_id STRING OPTIONS(description={json.dumps(shop.ODD_COMMENT)}),
  amount INT64,
  PRIMARY KEY (id) NOT ENFORCED\n)\nOPTIONS(\n  description="One row for each order."\n);""",
    "lines": """CREATE TABLE `shop.sales.lines`\n(
  order_id INT64,
  CONSTRAINT fk FOREIGN KEY (order_id) REFERENCES shop.sales.orders(id) NOT ENFORCED\n);""",
}
_TYPES = {"TIMESTAMP": "TIMESTAMP", "INTEGER": "INTEGER", "BIGINT": "INTEGER", "BOOLEAN": "BOOLEAN"}
_AT_ONCE = 4  # rows in an answer, so that the driver has to ask for more


@cache
def private_key(bits):
    return rsa.generate_private_key(65537, bits)


def pem(encryption=None, bits=2048):
    kind = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8)
    return private_key(bits).private_bytes(*kind, encryption or serialization.NoEncryption()).decode()


class BigQuery(StandIn):
    dialect, history = "bigquery", "sys_jobs"
    login = "forewarn@shop.iam.gserviceaccount.com"

    @property
    def key(self):
        token_uri = f"http://127.0.0.1:{self.port}/token"
        key = pem(bits=1024)  # The driver checks it at each connection, which a long one makes slow.
        return {"type": "service_account", "client_email": self.login, "private_key": key, "token_uri": token_uri}

    @property
    def url(self):
        return self.url_with(f"credentials_base64={b64encode(json.dumps(self.key).encode()).decode()}")

    def url_with(self, more):
        return f"bigquery://shop/sales?endpoint=http://127.0.0.1:{self.port}&{more}"

    def create_system_views(self):
        self.jobs, self._answers, self.is_revoked = {}, {}, False
        self.db.execute(_VIEWS)
        for name in shop.TABLES:
            kind = "BASE TABLE" if name in _DDL else "EXTERNAL"
            self.insert("sys_tables", table_name=name, table_type=kind, ddl=_DDL.get(name))
        view = f"CREATE VIEW `shop.sales.buyers`\nAS {shop.BUYERS};"
        self.insert("sys_tables", table_name="buyers", table_type="VIEW", ddl=view)
        body = shop.TURNOVER.replace("it''s", "it\\'s")
        function = f"CREATE FUNCTION `shop`.sales.turnover()\nAS (\n({body})\n);"
        self.insert("sys_routines", routine_schema="sales", routine_name="turnover", ddl=function)
        for position, column in columns_of_shop():
            self.insert(
                "sys_columns",
                table_name=column.table,
                column_name=column.name,
                ordinal_position=position,
                is_nullable="NO" if column.is_required else "YES",
                data_type="STRING" if column.is_text else "INT64",
            )

    def drop_column(self, name):
        super().drop_column(name)
        self.db.execute("UPDATE sys_tables SET ddl = regexp_replace(ddl, ?, '')", [f"\n  {name} .*"])

    def history_row(self, query_id, user, text, start, end):
        job = {"job_id": query_id, "job_type": "QUERY", "statement_type": "SELECT", "query": text}
        return {**job, "user_email": user, "creation_time": start, "end_time": end, "referenced_tables": []}

    @staticmethod
    def system_view(name):
        found = re.fullmatch(r"shop\.region-eu\.INFORMATION_SCHEMA\.(\w+)", name)
        return found and f"sys_{found[1].lower()}"

    def answer(self, path, headers, body):
        parts = urlsplit(path)
        route = parts.path.removeprefix("/bigquery/v2/projects/shop/").split("/")
        if parts.path == "/token":
            refusal = as_json({"error": "invalid_grant", "error_description": "Invalid JWT Signature."}, 400)
            return refusal if self.is_revoked else as_json({"access_token": "granted", "expires_in": 3600})
        if headers["Authorization"] != "Bearer granted":
            return _failure(401, "authError", "Request is missing required authentication credential.")
        if route == ["datasets", "sales"]:
            return as_json({"datasetReference": {"projectId": "shop", "datasetId": "sales"}, "location": "EU"})
        if route == ["datasets"]:
            return as_json({"datasets": []})
        if route == ["queries"]:
            return self._query(json.loads(body))
        if route[0] == "queries":
            return self._page(route[1], int(parse_qs(parts.query).get("pageToken", ["0"])[0]))
        if route[0] == "jobs" and route[1] in self.jobs:
            job = {"jobReference": _reference(route[1]), "status": {"state": "DONE"}}
            return as_json({**job, "configuration": self.jobs[route[1]]})
        return _failure(404, "notFound", "Not found.")

    def _query(self, request):
        if self.hangs:
            return _failure(400, "stopped", f"Job timed out after {request['jobTimeoutMs']} ms")
        job = f"job-{len(self._answers)}"
        try:
            self._answers[job] = self.run(request["query"])
        except Refused:
            return _failure(403, "accessDenied", "User does not have the permission 'bigquery.jobs.listAll'.")
        self.jobs[job] = {"query": {"query": request["query"]}}
        return self._page(job, 0)

    def _page(self, job, start):
        columns, rows = self._answers[job]
        page = {
            "jobComplete": True,
            "jobReference": _reference(job),
            "schema": {"fields": [{"name": name, "type": _TYPES.get(kind, "STRING")} for name, kind in columns]},
            "rows": [{"f": [{"v": _cell(cell)} for cell in row]} for row in rows[start : start + _AT_ONCE]],
            "totalRows": str(len(rows)),
        }
        return as_json(page | ({"pageToken": str(start + _AT_ONCE)} if start + _AT_ONCE < len(rows) else {}))


def _reference(job):
    return {"projectId": "shop", "jobId": job, "location": "EU"}


def _failure(status, reason, message):
    error = {"code": status, "message": message, "errors": [{"reason": reason, "message": message}]}
    return as_json({"error": error}, status)


def _cell(value):
    if isinstance(value, datetime):
        return str(round(value.replace(tzinfo=UTC).timestamp() * 1_000_000))
    return None if value is None else str(value)
