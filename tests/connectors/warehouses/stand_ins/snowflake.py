"""Snowflake's login and query requests."""

import gzip
import json
import re
import uuid
from datetime import UTC, datetime
from urllib.parse import quote

from tests.connectors.warehouses.stand_ins import shop
from tests.connectors.warehouses.stand_ins.base import Refused, StandIn, as_json, columns_of_shop

_NAMED = "table_catalog TEXT DEFAULT 'SHOP', table_schema TEXT DEFAULT 'SALES', table_name TEXT"
_ROUTINE = "{0}_catalog TEXT, {0}_schema TEXT, {0}_name TEXT, {0}_language TEXT, {0}_definition TEXT, deleted DATE"
_VIEWS = f"""
    CREATE TABLE usage_query_history (query_id TEXT, query_text TEXT, database_name TEXT, schema_name TEXT,
        session_id BIGINT, user_name TEXT, query_tag TEXT, execution_status TEXT, start_time TIMESTAMP,
        end_time TIMESTAMP);
    CREATE TABLE usage_access_history (query_id TEXT, query_start_time TIMESTAMP, user_name TEXT,
        direct_objects_accessed TEXT, base_objects_accessed TEXT);
    CREATE TABLE usage_tables ({_NAMED}, table_type TEXT, is_dynamic TEXT, comment TEXT, deleted DATE);
    CREATE TABLE usage_views ({_NAMED}, view_definition TEXT, deleted DATE);
    CREATE TABLE usage_functions ({_ROUTINE.format("function")});
    CREATE TABLE usage_procedures ({_ROUTINE.format("procedure")});
    CREATE TABLE usage_object_dependencies (referencing_database TEXT, referencing_schema TEXT,
        referencing_object_name TEXT, referencing_object_domain TEXT, referenced_database TEXT, referenced_schema TEXT,
        referenced_object_name TEXT);
    CREATE VIEW sys_tables AS FROM usage_tables WHERE table_catalog = 'SHOP' AND deleted IS NULL;
    CREATE VIEW sys_views AS FROM usage_views WHERE table_catalog = 'SHOP' AND deleted IS NULL;
    CREATE TABLE sys_columns ({_NAMED}, column_name TEXT, ordinal_position INT, is_nullable TEXT, data_type TEXT,
        character_maximum_length INT, numeric_precision INT, numeric_scale INT, comment TEXT);
    CREATE TABLE shown_dynamic_tables (database_name TEXT, schema_name TEXT, name TEXT, text TEXT);
    CREATE TABLE shown_primary_keys AS SELECT 'SALES' AS schema_name, 'ORDERS' AS table_name, 'ID' AS column_name,
        1 AS key_sequence, 'PK' AS constraint_name;
    CREATE TABLE shown_unique_keys AS FROM shown_primary_keys LIMIT 0;
    CREATE TABLE shown_imported_keys AS SELECT 'SHOP' AS pk_database_name, 'SALES' AS pk_schema_name,
        'ORDERS' AS pk_table_name, 'ID' AS pk_column_name, 'SALES' AS fk_schema_name, 'LINES' AS fk_table_name,
        'ORDER_ID' AS fk_column_name, 1 AS key_sequence, 'FK' AS fk_name;
"""
_TYPES = {"TIMESTAMP": "timestamp_ltz", "INTEGER": "fixed", "BIGINT": "fixed", "BOOLEAN": "boolean"}


class Snowflake(StandIn):
    dialect, history = "snowflake", "usage_query_history"

    @property
    def url(self):
        return self.url_with(f":{quote(shop.SECRET, safe='')}")

    def url_with(self, password="", more=""):
        place = f"host=127.0.0.1&port={self.port}&protocol=http"
        return f"snowflake://forewarn{password}@acme-main/shop?warehouse=small&role=watcher&{place}{more}"

    def create_system_views(self):
        self.logins, self.most_rows = [], 1_000
        self.db.execute(_VIEWS)
        for name, comment in shop.TABLES.items():
            self.insert("usage_tables", table_name=name.upper(), table_type="BASE TABLE", comment=comment)
        self.add_view("BUYERS", f"create or replace view BUYERS(BUYER) as {shop.BUYERS};")
        function = {"catalog": "SHOP", "schema": "SALES", "name": "TURNOVER", "definition": shop.TURNOVER}
        self.insert("usage_functions", function_language="SQL", **{f"function_{k}": v for k, v in function.items()})
        for position, column in columns_of_shop():
            kind = {"data_type": "NUMBER", "numeric_precision": 38, "numeric_scale": 0}
            self.insert(
                "sys_columns",
                table_name=column.table.upper(),
                column_name=column.name.upper(),
                ordinal_position=position,
                is_nullable="NO" if column.is_required else "YES",
                comment=column.comment,
                **({"data_type": "TEXT", "character_maximum_length": 40} if column.is_text else kind),
            )

    def add_view(self, name, definition, **place):
        self.insert("usage_tables", table_name=name, table_type="VIEW", **place)
        self.insert("usage_views", table_name=name, view_definition=definition, **place)

    def history_row(self, query_id, user, text, start, end):
        times = {"start_time": start, "end_time": end, "execution_status": "SUCCESS"}
        return {"query_id": query_id, "user_name": user, "query_text": text, "database_name": "SHOP", **times}

    @staticmethod
    def system_view(name):
        prefixes = {"snowflake.account_usage": "usage", "shop.information_schema": "sys"}
        schema, _, view = name.lower().rpartition(".")
        return schema in prefixes and f"{prefixes[schema]}_{view}"

    def answer(self, path, headers, body):
        request = json.loads((gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body) or "{}")
        if path.startswith("/session/v1/login-request"):
            return self._log_in(request["data"])
        if path.startswith("/queries/v1/query-request"):
            return self._query(request["sqlText"])
        return as_json({"success": True, "data": {}})

    def _log_in(self, login):
        self.logins.append(login)
        if login.get("PASSWORD", shop.SECRET) != shop.SECRET:
            return _failure("390100", "Incorrect username or password was specified.")
        session = {"databaseName": "SHOP", "warehouseName": "SMALL", "roleName": "WATCHER"}
        data = {"token": "session", "masterToken": "master", "sessionId": 1, "sessionInfo": session}
        return as_json({"success": True, "data": {**data, "parameters": [{"name": "TIMEZONE", "value": "UTC"}]}})

    def _query(self, sql):
        if self.hangs:
            return _failure("000604", "SQL execution canceled")
        if shown := re.match(r"SHOW (\w+) (KEYS|TABLES) IN (?:ACCOUNT|SCHEMA \"SHOP\".\"SALES\")", sql):
            sql = f"SELECT * FROM shown_{shown[1]}_{shown[2]}"
        try:
            columns, rows = self.run(sql) if sql != "COMMIT" else ([], [])
        except Refused:
            return _failure("002003", "Schema 'SNOWFLAKE.ACCOUNT_USAGE' does not exist or not authorized.")
        if "information_schema.columns" in sql and len(rows) > self.most_rows:
            return _failure("090030", "Information schema query returned too much data.")
        sizes = {"length": None, "precision": None, "scale": 0, "nullable": True}
        kinds = [{"name": name.upper(), "type": _TYPES.get(kind, "text"), **sizes} for name, kind in columns]
        for kind in kinds:
            kind["scale"] = 6 if kind["type"] == "timestamp_ltz" else 0
        data = {"rowtype": kinds, "rowset": [list(map(_cell, row)) for row in rows], "total": len(rows)}
        return as_json({"success": True, "data": {**data, "queryResultFormat": "json", "queryId": str(uuid.uuid4())}})


def _failure(code, message):
    return as_json({"success": False, "code": code, "message": message, "data": {}})


def _cell(value):
    if isinstance(value, datetime):
        return f"{value.replace(tzinfo=UTC).timestamp():.6f}"
    return None if value is None else str(value)
