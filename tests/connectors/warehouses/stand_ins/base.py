"""An HTTP server in front of DuckDB, to which sqlglot translates a platform's SQL."""

import contextlib
import itertools
import json
import re
import threading
import uuid
from datetime import UTC, datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import duckdb
import sqlglot
from sqlglot import exp

from tests.connectors.warehouses.stand_ins import shop

_TIME = re.compile(r"(?<=')\d{4}-\d\d-\d\d [\d:.]{15}")
_MARK = re.compile(r"<(\w+)>")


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
        self.answers = threading.Event()  # while it is clear, requests are taken and left waiting
        self.answers.set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.answers.set()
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
        marks = {"now": f"{datetime.now(UTC) - self.behind:%Y-%m-%d %H:%M:%S.%f}"}
        marks |= {f"time{at}": text for at, text in enumerate(_TIME.findall(sql))}
        numbers = itertools.count()
        local, views = self._translated(_TIME.sub(lambda _: f"<time{next(numbers)}>", sql))
        if refused := views & self.refused:
            raise Refused(refused)
        with self._lock:
            answer = self.db.execute(_MARK.sub(lambda mark: marks.get(mark[1], mark[0]), local))
            return [(name, str(kind)) for name, kind, *_ in answer.description], answer.fetchall()

    @classmethod
    @cache
    def _translated(cls, sql):
        """With the system views that it names. Times are left out, so that each query is parsed once."""
        views = set()

        def local(node):
            if isinstance(node, exp.CurrentTimestamp):
                return exp.cast(exp.Literal.string("<now>"), "TIMESTAMP")
            if isinstance(node, exp.CurrentUser):
                return exp.Literal.string(cls.login)
            if isinstance(node, exp.Table) and (name := cls.system_view(".".join(part.name for part in node.parts))):
                views.add(name)
                return exp.Table(this=exp.to_identifier(name), alias=node.args.get("alias"))
            return node

        return sqlglot.parse_one(sql, read=cls.dialect).transform(local).sql("duckdb", comments=False), views


def as_json(value, status=200):
    return status, "application/json", json.dumps(value).encode()


def columns_of_shop():
    """Each with its position."""
    return enumerate(shop.COLUMNS, start=1)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        self.server.stand_in.answers.wait()
        status, content_type, content = self.server.stand_in.answer(self.path, self.headers, body)
        with contextlib.suppress(ConnectionError):  # The driver may have given up.
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST

    def log_message(self, *_):
        pass
