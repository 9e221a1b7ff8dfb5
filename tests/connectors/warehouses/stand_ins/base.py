"""An HTTP server in front of DuckDB, to which sqlglot translates a platform's SQL."""

import json
import threading
import uuid
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import duckdb
import sqlglot
from sqlglot import exp

from tests.connectors.warehouses.stand_ins import shop


class Refused(Exception):
    """The statement names a system view that the login may not read."""


class StandIn:
    dialect = ""
    history = ""  # the DuckDB table that stands for the query history
    login = "forewarn"

    def __init__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in, self.port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self._lock = threading.Lock()
        self.db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        self.db.execute("SET TimeZone = 'UTC'; CREATE SCHEMA sales")
        self.db.execute("CREATE TABLE sales.orders AS SELECT range AS id, '50%?' AS user_id FROM range(3)")
        self.create_system_views()
        self.sent, self.refused, self.behind, self.hangs = [], set(), timedelta(), False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self.db.close()

    def insert(self, table, **cells):
        names = ", ".join(f'"{name}"' for name in cells)
        self.db.execute(f"INSERT INTO {table} ({names}) VALUES ({', '.join('?' * len(cells))})", list(cells.values()))

    def ran(self, user, text, start, end=None, **more):
        start, end = (at.replace(tzinfo=None) for at in (start, end or start))
        query_id = uuid.uuid4().hex
        self.insert(self.history, **self.history_row(query_id, user, text, start, end) | more)
        return query_id

    def hide_history(self, is_hidden=True):
        self.refused = {self.history} if is_hidden else set()

    def drop_column(self, name):
        self.db.execute("DELETE FROM sys_columns WHERE lower(column_name) = ?", [name])

    def run(self, sql):
        """The columns, as names with DuckDB's types, and the rows."""
        self.sent.append(sql)
        tree = sqlglot.parse_one(sql, read=self.dialect).transform(self._local)
        with self._lock:
            answer = self.db.execute(tree.sql("duckdb", comments=False))
            return [(name, str(kind)) for name, kind, *_ in answer.description], answer.fetchall()

    def _local(self, node):
        if isinstance(node, exp.CurrentTimestamp):
            return sqlglot.parse_one(f"TIMESTAMP '{datetime.now(UTC) - self.behind:%Y-%m-%d %H:%M:%S.%f}'")
        if isinstance(node, exp.CurrentUser):
            return exp.Literal.string(self.login)
        if isinstance(node, exp.Table) and (name := self.system_view(".".join(part.name for part in node.parts))):
            if name in self.refused:
                raise Refused(name)
            return exp.Table(this=exp.to_identifier(name), alias=node.args.get("alias"))
        return node


def as_json(value, status=200):
    return status, "application/json", json.dumps(value).encode()


def columns_of_shop():
    """Each with its position."""
    return enumerate(shop.COLUMNS, start=1)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        status, content_type, content = self.server.stand_in.answer(self.path, self.headers, body)
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass
