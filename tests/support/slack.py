"""A loopback stand-in for the hosted services: Slack's webhooks and Web API, PagerDuty, and any webhook receiver."""

import json
import time
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from urllib.parse import parse_qs

import pytest


@dataclass
class Post:
    path: str
    headers: dict
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def text(self):
        """What a person would read in Slack."""
        sections = [block["text"]["text"] for block in self.json.get("blocks", ()) if "text" in block]
        return "\n".join(sections) or self.json["text"]


class Slack:
    """Use as a context manager. `posts` has what it accepted, and `attempts` all that it was sent."""

    def __init__(self):
        self.posts, self.attempts = [], []
        self.users = {}  # address -> Slack id
        self.stalled = {}  # path -> an Event that lets it answer
        self._scripted = defaultdict(list)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.stand_in = self
        self.host = f"127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for release in self.stalled.values():
            release.set()
        self._server.shutdown()
        self._server.server_close()

    def url(self, name="team"):
        return f"http://{self.host}/{name}"

    def to(self, name="team"):
        return [post for post in self.posts if post.path == f"/{name}"]

    def answer(self, name, status, body="", *, times=1, headers=None):
        """Refuse the next posts to one URL in this way."""
        self._scripted[f"/{name}"] += [(status, body, headers or {})] * times

    def stall(self, name):
        return self.stalled.setdefault(f"/{name}", Event())

    def receive(self, post):
        self.attempts.append(post)
        if post.path in self.stalled:
            self.stalled[post.path].wait(60)
        if self._scripted[post.path]:
            return self._scripted[post.path].pop(0)
        if post.path == "/api/users.lookupByEmail":
            user = self.users.get(parse_qs(post.body.decode())["email"][0])
            found = {"ok": True, "user": {"id": user}} if user else {"ok": False, "error": "users_not_found"}
            return 200, json.dumps(found), {}
        if not within_limits(post.json.get("blocks", [])):
            return 400, "invalid_blocks", {}
        self.posts.append(post)
        answers = {"/api/chat.postMessage": (200, '{"ok": true}', {}), "/v2/enqueue": (202, "{}", {})}
        return answers.get(post.path, (200, "ok", {}))


def within_limits(blocks):
    return len(blocks) <= 50 and all(0 < len(block["text"]["text"]) <= 3000 for block in blocks if "text" in block)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        sent = {name.lower(): value for name, value in self.headers.items()}
        status, text, headers = self.server.stand_in.receive(Post(self.path, sent, body, time.monotonic()))
        self.send_response(status)
        for name, value in {"Content-Length": len(text.encode()), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def slack_server():
    with Slack() as server:
        yield server


@pytest.fixture
def slack(slack_server, settings):
    """A stand-in that this process may call, and takes for Slack's Web API and for PagerDuty."""
    settings.FOREWARN_WEBHOOK_HOSTS = [slack_server.host]
    settings.FOREWARN_SLACK_API_URL = slack_server.url("api")
    settings.FOREWARN_PAGERDUTY_URL = slack_server.url("v2/enqueue")
    return slack_server
