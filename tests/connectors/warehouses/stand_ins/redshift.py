"""A real PostgreSQL, with Redshift's system views made as tables.

Redshift's driver opens with settings that PostgreSQL refuses, so a relay takes those out and checks the password.
"""

import contextlib
import itertools
import re
import selectors
import socketserver
import struct
import threading
from socket import create_connection
from urllib.parse import quote

from psycopg import errors, sql

from tests.connectors.warehouses.stand_ins import shop

_PIECE = 4_000
_VERSION = re.compile(rb"(?<=server_version\0)[^\0]+")
_VIEWS = f"""
    CREATE TABLE rights (is_superuser bool, is_unrestricted bool, behind interval);
    INSERT INTO rights VALUES (true, true, '0');
    CREATE TABLE all_history (user_id int, query_id bigint, query_label char(320), session_id int,
        database_name char(128), status char(10), start_time timestamp, end_time timestamp, query_text char(4000));
    CREATE VIEW sys_query_history AS SELECT h.* FROM all_history h, rights
        WHERE is_unrestricted OR user_id = current_user::regrole::oid::int;
    CREATE TABLE sys_query_text (query_id bigint, sequence int, text char(4000));
    CREATE VIEW svv_user_info AS SELECT current_user::text AS user_name, is_superuser AS superuser,
        CASE WHEN is_unrestricted THEN 'UNRESTRICTED' ELSE 'RESTRICTED' END AS syslog_access FROM rights;
    CREATE TABLE svv_external_tables (schemaname text, tablename text, redshift_database_name text);
    CREATE TABLE all_datashares (share_name varchar(128), source_database varchar(128), share_type varchar(8));
    CREATE VIEW svv_datashares AS SELECT d.* FROM all_datashares d, rights WHERE is_superuser;
    CREATE TABLE svv_columns (table_schema text, table_name text, column_name text, ordinal_position int, remarks text,
        data_type text, character_maximum_length int, numeric_precision int, numeric_scale int);
    CREATE FUNCTION getdate() RETURNS timestamp LANGUAGE sql AS 'SELECT localtimestamp - behind FROM rights';
    SET search_path = sales;
    CREATE TABLE orders (id bigint PRIMARY KEY, user_id varchar(40), amount bigint);
    CREATE TABLE lines (order_id bigint REFERENCES orders);
    INSERT INTO orders SELECT generate_series(0, 2), '50%?';
    CREATE VIEW buyers AS {shop.BUYERS};
    CREATE FUNCTION turnover() RETURNS numeric LANGUAGE sql AS $${shop.TURNOVER}$$;
    CREATE SEQUENCE numbers;
    COMMENT ON TABLE orders IS 'One row for each order.';
    SET search_path = catalog_history;
"""


class Redshift:
    dialect, login = "redshift", "forewarn"

    def __init__(self, postgres):
        self._postgres, self._name = postgres, postgres.create_database()
        self.db, self._ids = postgres.connect(self._name), itertools.count(1)
        self._user_id(self.login)
        # The system views go in a schema that Redshift too keeps for itself.
        self.db.execute("CREATE SCHEMA sales; CREATE SCHEMA catalog_history; SET search_path = catalog_history")
        self.db.execute(_VIEWS)
        odd = map(sql.Identifier, (shop.ODD_TABLE, shop.ODD_COLUMN))
        self.db.execute(sql.SQL("CREATE TABLE sales.{} ({} bigint)").format(*odd))
        self.db.execute(sql.SQL("COMMENT ON COLUMN sales.orders.user_id IS {}").format(shop.ODD_COMMENT))
        self.db.execute(f"GRANT pg_read_all_data, pg_write_all_data TO {self.login}")
        self.db.execute(f"ALTER DATABASE {self._name} SET search_path = catalog_history")
        self._relay = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay)
        self._relay.daemon_threads, self._relay.target = True, (postgres.port, self._name)
        threading.Thread(target=self._relay.serve_forever, args=(0.02,), daemon=True).start()
        password, port = quote(shop.SECRET, safe=""), self._relay.server_address[1]
        self.url = f"redshift://{self.login}:{password}@127.0.0.1:{port}/shop?sslmode=disable"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._relay.shutdown()
        self._relay.server_close()
        self.db.close()

    def _user_id(self, name):
        with contextlib.suppress(errors.DuplicateObject):
            self.db.execute(sql.SQL("CREATE ROLE {} LOGIN").format(sql.Identifier(name)))
        return self.db.execute("SELECT oid FROM pg_roles WHERE rolname = %s", [name]).fetchone()[0]

    def ran(self, user, text, start, end=None, database="shop"):
        query_id, text = next(self._ids), text.replace("\\", "\\\\").replace("\n", "\\n")
        times = [at.replace(tzinfo=None) for at in (start, end or start)]
        row = [self._user_id(user), query_id, query_id, database, *times, text[:_PIECE]]
        self.db.execute("INSERT INTO all_history VALUES (%s, %s, 'default', %s, %s, 'success', %s, %s, %s)", row)
        for number, at in enumerate(range(0, len(text), _PIECE)):
            self.db.execute(
                "INSERT INTO sys_query_text VALUES (%s, %s, %s)", [query_id, number, text[at : at + _PIECE]]
            )
        return query_id

    def _set_behind(self, behind):
        self.db.execute("UPDATE rights SET behind = %s", [behind])

    behind = property(fset=_set_behind)

    def hide_history(self, is_hidden=True):
        self.db.execute("UPDATE rights SET is_superuser = false, is_unrestricted = %s", [not is_hidden])

    def drop_column(self, name):
        self.db.execute(f"ALTER TABLE sales.orders DROP COLUMN {name} CASCADE")


def _as_redshift(version):
    """The driver cannot read a version with words in it. Spaces keep the message's length."""
    return b"8.0.2".ljust(len(version[0]))


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        client, (port, database) = self.request, self.server.target
        with client.makefile("rb") as incoming:
            opening = incoming.read(struct.unpack("!i", incoming.read(4))[0] - 4)[4:].split(b"\0")
            client.sendall(b"R" + struct.pack("!ii", 8, 3))
            password = incoming.read(struct.unpack("!xi", incoming.read(5))[0] - 4)[:-1]
        if password != shop.SECRET.encode():
            fields = b'SFATAL\0C28P01\0Mpassword authentication failed for user "forewarn"\0\0'
            client.sendall(b"E" + struct.pack("!i", len(fields) + 4) + fields)
            return
        user = opening[opening.index(b"user") + 1]
        settings = b"\0".join([b"user", user, b"database", database.encode(), b"", b""])
        with create_connection(("127.0.0.1", port)) as server, selectors.DefaultSelector() as ready:
            server.sendall(struct.pack("!ii", len(settings) + 8, 196608) + settings)
            ready.register(client, selectors.EVENT_READ, server)
            ready.register(server, selectors.EVENT_READ, client)
            while True:
                for key, _ in ready.select():
                    if not (data := key.fileobj.recv(1 << 16)):
                        return
                    key.data.sendall(_VERSION.sub(_as_redshift, data))
