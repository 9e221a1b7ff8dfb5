import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from governance.cli.client import ServerError, connect
from tests.cli.gating.conftest import undecided

TOKEN = "fw_a_secret_token"


@pytest.fixture
def answers(monkeypatch):
    """A server that is not Forewarn. It gives the answers in this list, one each call."""
    waiting = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = waiting.pop(0)
            self.send_response(status)
            self.send_header("Location", "/login")
            self.end_headers()
            self.wfile.write(body.encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("FOREWARN_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("FOREWARN_TOKEN", TOKEN)
        yield waiting
        server.shutdown()


def test_a_passing_failure_is_tried_again(answers):
    answers += [(503, ""), (429, ""), (502, ""), (201, '{"id": 1}')]
    assert connect().post("things/", {}) == {"id": 1}


def test_a_list_is_read_to_its_last_page(answers):
    answers += [(200, '{"results": [1], "next": "/api/v1/things/?page=2"}'), (200, '{"results": [2], "next": null}')]
    assert connect().results("things/") == [1, 2]


def test_a_conflicts_reasons_reach_the_caller(answers):
    answers.append((409, '{"detail": "Blocked.", "reasons": ["One.", "Two."]}'))
    with pytest.raises(ServerError) as refusal:
        connect().post("things/", {})
    assert refusal.value.reasons == ("One.", "Two.")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([(504, "")] * 4, "answered 504"),
        ([(302, "")], "redirects to /login"),
        ([(200, "<html>Sign in</html>")], "not as a Forewarn server does"),
        ([(200, '{"ok": true}')], "not a Forewarn server's answer"),
        ([(200, '{"verdict": "maybe", "changes": [], "reasons": []}')], "does not agree"),
        ([(400, f'{{"detail": "Bad {TOKEN}."}}')], "orders.yaml: Bad ***."),
    ],
)
def test_anything_but_a_verdict_is_undecided(repo, answers, given, cause):
    answers += given
    assert cause in undecided("check", "contracts")
    assert answers == []


def test_an_unreachable_server_is_undecided_even_if_the_schema_passes(repo):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        said = undecided("check", "contracts", "--schema", "migrations", "--url", url, "--token", TOKEN)
    assert f"Cannot reach the server at {url}" in said


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--token", TOKEN), "FOREWARN_URL is not set"),
        (("--url", "localhost:8000"), "must be an address"),
        (("--url", f"http://me:{TOKEN}@localhost"), "with no login"),
    ],
)
def test_half_a_setting_is_undecided(repo, arguments, cause):
    said = undecided("check", "contracts", "--schema", "migrations", *arguments)
    assert cause in said and TOKEN not in said
