"""A stand-in for what the mock cluster lacks: listing groups, SASL's PLAIN and TLS. It speaks Kafka's protocol.

It holds no messages, and knows each request in one old version. Every topic has one partition.
"""

import struct
from collections import defaultdict
from contextlib import suppress
from io import BytesIO
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

API_VERSIONS, SASL_HANDSHAKE, SASL_AUTHENTICATE = 18, 17, 36
SASL_AUTHENTICATION_FAILED = 58
DESCRIBE = 1 << 8  # among a login's rights


def short(number):
    return struct.pack(">h", number)


def whole(number):
    return struct.pack(">i", number)


def long(number):
    return struct.pack(">q", number)


def text(value):
    data = value.encode(errors="surrogateescape")
    return short(len(data)) + data


def blob(data):
    return whole(len(data)) + data


def array(items):
    items = list(items)
    return whole(len(items)) + b"".join(items)


class Request(BytesIO):
    def number(self, size):
        return int.from_bytes(self.read(size), signed=True)

    def text(self):
        return self.read(max(self.number(2), 0)).decode()

    def array(self, read):
        count = self.number(4)
        return None if count < 0 else [read() for _ in range(count)]


class StandInBroker(ThreadingTCPServer):
    """Use as a context manager. `login` is a user and a password, and `tls` a server's SSLContext."""

    daemon_threads = True

    def __init__(self, login=None, tls=None):
        super().__init__(("127.0.0.1", 0), Connection)
        self.login, self.tls = login, tls
        self.host = "{}:{}".format(*self.server_address)
        self.ends = {}  # by topic, the offset that its next message would get
        self.offsets = defaultdict(dict)  # by group and topic, an offset and its note
        self.members = {}  # by group, the topic that its member was given
        self.errors = {}  # by the name of a request's method, the code that it fails with
        self.rights = DESCRIBE

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def _error(self, name):
        return short(self.errors.get(name, 0))

    def _address(self):
        return whole(1) + text(self.server_address[0]) + whole(self.server_address[1])

    def metadata(self, request):
        names = request.array(request.text)
        partitions = array([short(0) + whole(0) + whole(1) + whole(0) + array([whole(1)]) * 2 + array([])])
        if "metadata" in self.errors:
            partitions = array([])
        topics = array(
            self._error("metadata") + text(name) + b"\0" + partitions + whole(0)
            for name in (self.ends if names is None else names)
        )
        cluster = array([self._address() + short(-1)]) + text("stand-in") + whole(1)
        return whole(0) + cluster + topics + whole(self.rights)

    def find_coordinator(self, request):
        return short(0) + self._address()

    def list_groups(self, request):
        groups = {*self.offsets, *self.members}
        return self._error("list_groups") + array(text(each) + text("consumer") for each in groups)

    def describe_groups(self, request):
        def group(name):
            members = []
            if name in self.members:
                assignment = short(0) + array([text(self.members[name]) + array([whole(0)])]) + blob(b"")
                members = [text("member") + text("client") + text("/127.0.0.1") + blob(b"") + blob(assignment)]
            about = text(name) + text("Stable" if members else "Empty") + text("consumer") + text("range")
            return self._error("describe_groups") + about + array(members)

        return array(map(group, request.array(request.text)))

    def fetch_offsets(self, request):
        committed = self.offsets.get(request.text(), {})
        topics = array(
            text(topic) + array([whole(0) + long(offset) + text(note) + short(0)])
            for topic, (offset, note) in committed.items()
        )
        return topics + self._error("fetch_offsets")

    def list_offsets(self, request):
        def topic():
            name = request.text()
            [(_, moment)] = request.array(lambda: (request.number(4), request.number(8)))
            offset = self.ends[name] if moment == -1 else 0
            return text(name) + array([whole(0) + self._error("list_offsets") + long(-1) + long(offset)])

        request.number(4)
        return array(request.array(topic))


# By Kafka's number for each request: its version, and what answers it.
ROUTES = {
    2: (1, StandInBroker.list_offsets),
    3: (8, StandInBroker.metadata),
    9: (2, StandInBroker.fetch_offsets),
    10: (0, StandInBroker.find_coordinator),
    15: (0, StandInBroker.describe_groups),
    16: (0, StandInBroker.list_groups),
}
VERSIONS = {key: version for key, (version, _) in ROUTES.items()}
VERSIONS |= {SASL_HANDSHAKE: 1, SASL_AUTHENTICATE: 0, API_VERSIONS: 3}


class Connection(BaseRequestHandler):
    def handle(self):
        self.is_signed_in = not self.server.login
        with suppress(OSError):
            connection = self.server.tls.wrap_socket(self.request, True) if self.server.tls else self.request
            with connection, connection.makefile("rb") as incoming:
                while size := int.from_bytes(incoming.read(4)):
                    request = Request(incoming.read(size))
                    key, _, number, _ = request.number(2), request.number(2), request.read(4), request.text()
                    connection.sendall(blob(number + self.answer(key, request)))

    def answer(self, key, request):
        if key == API_VERSIONS:  # in the compact form of its version 3
            listed = [short(key) + short(0) + short(version) + b"\0" for key, version in VERSIONS.items()]
            return short(0) + bytes([len(listed) + 1]) + b"".join(listed) + whole(0) + b"\0"
        if key == SASL_HANDSHAKE:
            return short(0) + array([text("PLAIN")])
        if key == SASL_AUTHENTICATE:
            self.is_signed_in = tuple(request.read(request.number(4)).decode().split("\0")[1:]) == self.server.login
            return short(0 if self.is_signed_in else SASL_AUTHENTICATION_FAILED) + text("Wrong login") + blob(b"")
        if not self.is_signed_in:
            raise ConnectionError
        return ROUTES[key][1](self.server, request)
