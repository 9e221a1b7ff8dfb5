"""`forewarn up` as a real process, with its own data folder."""

import contextlib
import os
import subprocess
import sys
from functools import cached_property
from pathlib import Path

import pytest
import requests

from tests.support.programs import free_port, wait_until

ROOT = Path(__file__).resolve().parents[2]


def environment(folder, **settings):
    """This process's variables, less any that would point Forewarn at something that the test did not make."""
    ours = ("FOREWARN_", "DJANGO_", "CELERY_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return {**inherited, "PYTHONPATH": str(ROOT), "FOREWARN_DATA_DIR": str(folder / "data"), **settings}


class Server:
    """Use as a context manager. `settings` are environment variables; change `env` between `stop` and `start`."""

    def __init__(self, folder, *arguments, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.arguments = folder, arguments
        self.env = environment(folder, **settings)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = requests.Session()
        self.http.trust_env = False
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        self.http.close()

    def start(self):
        command = [sys.executable, "-m", "governance", "up", "--port", str(self.port), *self.arguments]
        with (self.folder / "output.log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=log, stderr=log)
        wait_until(self._started, "forewarn up to start", seconds=180)

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(30)
            finally:
                self.process.kill()

    @property
    def output(self):
        return (self.folder / "output.log").read_text()

    def run(self, *arguments, **settings):
        """Run another `forewarn` command with the server's settings."""
        command, env = [sys.executable, "-m", "governance", *arguments], {**self.env, **settings}
        return subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True, timeout=120)

    def manage(self, *arguments):
        done = self.run("manage", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @cached_property
    def token(self):
        """The API token of the administrator, admin@example.com."""
        return self.manage("bootstrap", "--email", "admin@example.com").split()[-1]

    def page(self, path):
        return self.http.get(self.url + path, timeout=60)

    def call(self, method, route, body=None):
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.http.request(method, f"{self.url}/api/v1/{route}", json=body, headers=headers, timeout=60)

    def get(self, route):
        return _succeeded(self.call("GET", route))

    def post(self, route, **body):
        return _succeeded(self.call("POST", route, body))

    def _started(self):
        assert self.process.poll() is None, f"forewarn up exited:\n{self.output}"
        return "Ctrl-C" in self.output


def _succeeded(response):
    assert response.ok, f"{response.status_code}: {response.text}"
    return response.json() if response.content else None


@pytest.fixture
def start_server(tmp_path):
    """`start_server("--demo", EMAIL_URL=mail_server.url)` runs a server until the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **settings: stack.enter_context(Server(tmp_path / "server", *arguments, **settings))


@pytest.fixture
def server(start_server, mail_server, slack_server):
    """A server on SQLite that sends to `mail_server` and may call `slack_server`."""
    return start_server(EMAIL_URL=mail_server.url, FOREWARN_WEBHOOK_HOSTS=slack_server.host)
