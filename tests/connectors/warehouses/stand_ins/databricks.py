"""A SQL warehouse's Thrift service over HTTP, and the workspace's token endpoint."""

import uuid
from base64 import b64encode
from urllib.parse import quote

from databricks.sql.thrift_api.TCLIService import TCLIService, ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TTransport import TMemoryBuffer

from tests.connectors.warehouses.stand_ins import shop
from tests.connectors.warehouses.stand_ins.base import Refused, StandIn, as_json, columns_of_shop

PATH = "/sql/1.0/warehouses/abc123"
_NAMED = "table_catalog TEXT DEFAULT 'shop', table_schema TEXT DEFAULT 'sales', table_name TEXT"
_CONSTRAINT = "constraint_catalog, constraint_schema, constraint_name"
_VIEWS = f"""
    CREATE TABLE sys_history (statement_id TEXT, session_id TEXT, execution_status TEXT, executed_by TEXT,
        statement_text TEXT, client_application TEXT, start_time TIMESTAMP, end_time TIMESTAMP,
        query_tags MAP(TEXT, TEXT));
    CREATE TABLE sys_tables ({_NAMED}, table_type TEXT, comment TEXT);
    CREATE TABLE sys_views ({_NAMED}, view_definition TEXT);
    CREATE TABLE sys_routines (routine_catalog TEXT, routine_schema TEXT, routine_name TEXT, external_language TEXT,
        routine_definition TEXT);
    CREATE TABLE sys_columns ({_NAMED}, column_name TEXT, ordinal_position INT, is_nullable TEXT, full_data_type TEXT,
        comment TEXT);
    CREATE TABLE sys_table_constraints AS FROM (VALUES ('shop', 'sales', 'pk', 'PRIMARY KEY'),
        ('shop', 'sales', 'fk', 'FOREIGN KEY')) t({_CONSTRAINT}, constraint_type);
    CREATE TABLE sys_key_column_usage AS FROM (VALUES
        ('shop', 'sales', 'pk', 'shop', 'sales', 'orders', 'id', 1, NULL),
        ('shop', 'sales', 'fk', 'shop', 'sales', 'lines', 'order_id', 1, 1)
    ) t({_CONSTRAINT}, table_catalog, table_schema, table_name, column_name, ordinal_position,
        position_in_unique_constraint);
    CREATE TABLE sys_referential_constraints AS FROM (VALUES ('shop', 'sales', 'fk', 'shop', 'sales', 'pk'))
        t({_CONSTRAINT}, unique_constraint_catalog, unique_constraint_schema, unique_constraint_name);
"""
_OK = ttypes.TStatus(statusCode=ttypes.TStatusCode.SUCCESS_STATUS)
_Id = ttypes.TTypeId
_TYPES = {"TIMESTAMP": _Id.TIMESTAMP_TYPE, "INTEGER": _Id.BIGINT_TYPE, "BIGINT": _Id.BIGINT_TYPE}
_TYPES["BOOLEAN"] = _Id.BOOLEAN_TYPE
_AT_ONCE = 4  # rows in an answer, so that the driver has to ask for more


class Databricks(StandIn):
    dialect, history = "databricks", "sys_history"

    @property
    def url(self):
        return self.url_with(f"token:{quote(shop.SECRET, safe='')}@")

    def url_with(self, login="", more=""):
        return f"databricks://{login}127.0.0.1:{self.port}?http_path={PATH}&catalog=shop&protocol=http{more}"

    def create_system_views(self):
        self._operations, self.shown, self.cancelled = {}, {}, 0
        self.db.execute(_VIEWS)
        for name, comment in shop.TABLES.items():
            self.insert("sys_tables", table_name=name, table_type="MANAGED", comment=comment)
        self.add_view("buyers", shop.BUYERS)
        function = {"catalog": "shop", "schema": "sales", "name": "turnover", "definition": shop.TURNOVER}
        self.insert("sys_routines", **{f"routine_{key}": value for key, value in function.items()})
        for position, column in columns_of_shop():
            self.insert(
                "sys_columns",
                table_name=column.table,
                column_name=column.name,
                ordinal_position=position,
                is_nullable="NO" if column.is_required else "YES",
                full_data_type="string" if column.is_text else "bigint",
                comment=column.comment,
            )

    def add_view(self, name, definition):
        self.insert("sys_tables", table_name=name, table_type="VIEW")
        self.insert("sys_views", table_name=name, view_definition=definition)

    def history_row(self, query_id, user, text, start, end):
        times = {"start_time": start, "end_time": end, "execution_status": "FINISHED"}
        return {"statement_id": query_id, "executed_by": user, "statement_text": text, **times}

    @staticmethod
    def system_view(name):
        return name.startswith(("system.query.", "system.information_schema.")) and f"sys_{name.split('.')[-1]}"

    def answer(self, path, headers, body):
        if path == "/oidc/v1/token":
            is_known = headers["Authorization"] == f"Basic {b64encode(f'client:{shop.SECRET}'.encode()).decode()}"
            is_right = is_known and b"grant_type=client_credentials" in body
            return as_json({"access_token": "granted"}) if is_right else as_json({"error": "invalid_client"}, 401)
        if path != PATH or headers["Authorization"] not in (f"Bearer {shop.SECRET}", "Bearer granted"):
            return as_json({"message": "Invalid access token."}, 403)
        answer = TMemoryBuffer()
        TCLIService.Processor(self).process(TBinaryProtocol(TMemoryBuffer(body)), TBinaryProtocol(answer))
        return 200, "application/x-thrift", answer.getvalue()

    def OpenSession(self, request):
        version = ttypes.TProtocolVersion.SPARK_CLI_SERVICE_PROTOCOL_V7
        handle = ttypes.TSessionHandle(_new_id())
        return ttypes.TOpenSessionResp(_OK, version, handle, canUseMultipleCatalogs=True)

    def ExecuteStatement(self, request):
        handle = ttypes.TOperationHandle(_new_id(), ttypes.TOperationType.EXECUTE_STATEMENT, hasResultSet=True)
        try:
            self._operations[handle.operationId.guid] = [*self._run_or_show(request.statement), 0]
        except Refused:
            self._operations[handle.operationId.guid] = None
        return ttypes.TExecuteStatementResp(_OK, handle)

    def _run_or_show(self, sql):
        if not sql.startswith("SHOW CREATE TABLE "):
            return self.run(sql)
        self.sent.append(sql)
        name = sql.removeprefix("SHOW CREATE TABLE ").splitlines()[0]
        if name not in self.shown:
            raise Refused(name)
        return [("createtab_stmt", "VARCHAR")], [(self.shown[name],)]

    def GetOperationStatus(self, request):
        states = ttypes.TOperationState
        if self._operations[request.operationHandle.operationId.guid] is None:
            message = "[INSUFFICIENT_PERMISSIONS] User does not have SELECT on it. SQLSTATE: 42501"
            return ttypes.TGetOperationStatusResp(_OK, states.ERROR_STATE, displayMessage=message)
        return ttypes.TGetOperationStatusResp(_OK, states.RUNNING_STATE if self.hangs else states.FINISHED_STATE)

    def FetchResults(self, request):
        operation = self._operations[request.operationHandle.operationId.guid]
        columns, rows, start = operation
        operation[2] += _AT_ONCE
        kinds = [_TYPES.get(kind, _Id.STRING_TYPE) for _, kind in columns]
        cells = [_column(kind, [row[at] for row in rows[start : operation[2]]]) for at, kind in enumerate(kinds)]
        described = [
            ttypes.TColumnDesc(name, ttypes.TTypeDesc([ttypes.TTypeEntry(ttypes.TPrimitiveTypeEntry(kind))]), at)
            for at, ((name, _), kind) in enumerate(zip(columns, kinds, strict=True))
        ]
        metadata = ttypes.TGetResultSetMetadataResp(
            _OK, ttypes.TTableSchema(described), resultFormat=ttypes.TSparkRowSetType.COLUMN_BASED_SET
        )
        found = ttypes.TRowSet(start, [], cells)
        return ttypes.TFetchResultsResp(_OK, operation[2] < len(rows), found, resultSetMetadata=metadata)

    def CancelOperation(self, request):
        self.cancelled += 1
        return ttypes.TCancelOperationResp(_OK)

    def CloseOperation(self, request):
        return ttypes.TCloseOperationResp(_OK)

    def CloseSession(self, request):
        return ttypes.TCloseSessionResp(_OK)


def _new_id():
    return ttypes.THandleIdentifier(uuid.uuid4().bytes, b"secret")


def _column(kind, values):
    nulls = bytes([sum(1 << at for at, value in enumerate(values) if value is None)])
    if kind == _Id.BIGINT_TYPE:
        return ttypes.TColumn(i64Val=ttypes.TI64Column([value or 0 for value in values], nulls))
    if kind == _Id.BOOLEAN_TYPE:
        return ttypes.TColumn(boolVal=ttypes.TBoolColumn(list(map(bool, values)), nulls))
    return ttypes.TColumn(stringVal=ttypes.TStringColumn(list(map(str, values)), nulls))
