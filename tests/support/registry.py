"""A loopback stand-in for a schema registry with Confluent's API. It checks no compatibility, and records each call."""

import json
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, unquote

import pytest

_PARTS = ("schema", "schemaType", "references")


@dataclass
class Received:
    method: str
    address: str
    headers: dict
    body: bytes


class StandInRegistry:
    """Use as a context manager. While `failure` is a (status, headers, body), every call gets that."""

    def __init__(self):
        self.subjects, self.schemas, self.configs, self.received = {}, [], {}, []
        self.failure, self.page = None, 1000
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, subject, schema, kind="AVRO", references=()):
        """Register a schema directly, as someone who goes round the gateway does. Returns its id."""
        text = schema if isinstance(schema, str) else json.dumps(schema)
        return self._register(subject, {"schema": text, "schemaType": kind, "references": list(references)})["id"]

    def _register(self, subject, body):
        schema = _normal(body)
        if schema not in self.schemas:
            self.schemas.append(schema)
        versions = self.subjects.setdefault(subject, [])
        if schema not in versions:
            versions.append(schema)
        return self._version(subject, versions.index(schema) + 1)

    def _version(self, subject, number):
        schema = self.subjects[subject][number - 1]
        return {"subject": subject, "version": number, "id": self.schemas.index(schema) + 1, **schema}

    def answer(self, method, address, body):
        path, _, query = address.partition("?")
        steps = [unquote(step) for step in path.split("/")[1:]]
        if steps[0] == "contexts" and len(steps) > 3:
            steps = [steps[2], f":{steps[1]}:{steps[3]}", *steps[4:]]
        if steps[0] == "subjects" and len(steps) > 1:
            steps[1] = self.configs.get(steps[1], {}).get("alias", steps[1]).removeprefix(":.:")
        try:
            return 200, self._route(method, steps, {name: each[0] for name, each in parse_qs(query).items()}, body)
        except (LookupError, ValueError):
            return 404, {"error_code": 40401, "message": "Not found."}

    def _route(self, method, steps, query, body):
        match method, steps:
            case "GET", ["subjects"]:
                return list(self.subjects)[int(query.get("offset", 0)) :][: self.page]
            case "GET", ["schemas", "ids", number]:
                return dict(enumerate(self.schemas, 1))[int(number)]
            case "GET", ["subjects", subject, "versions"]:
                return list(range(1, len(self.subjects[subject]) + 1))
            case "GET", ["subjects", subject, "versions", number]:
                return self._version(subject, len(self.subjects[subject]) if number == "latest" else int(number))
            case "POST", ["subjects", subject, "versions"]:
                return {"id": self._register(subject, json.loads(body))["id"]}
            case "POST", ["subjects", subject]:
                return self._version(subject, self.subjects[subject].index(_normal(json.loads(body))) + 1)
            case "DELETE", ["subjects", subject]:
                return list(range(1, len(self.subjects.pop(subject)) + 1))
            case "POST", ["compatibility", *_]:
                return {"is_compatible": True}
            case "PUT", ["config" | "mode", *subject]:
                self.configs["".join(subject)] = json.loads(body)
                return json.loads(body)
            case "GET", ["config", subject]:
                return self.configs[subject]
        raise LookupError


def _normal(body):
    defaults = {"schemaType": "AVRO", "references": []}
    return {part: body.get(part) or defaults[part] for part in _PARTS}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        registry = self.server.stand_in
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        sent = {name.lower(): value for name, value in self.headers.items()}
        registry.received.append(Received(self.command, self.path, sent, body))
        if registry.failure:
            status, headers, text = registry.failure
        else:
            status, answer = registry.answer(self.command, self.path, body)
            headers, text = {"Set-Cookie": "registry=1"}, json.dumps(answer).encode()
        self.send_response(status)
        headers = {"Content-Type": "application/vnd.schemaregistry.v1+json", "Content-Length": len(text), **headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with StandInRegistry() as server:
        yield server
