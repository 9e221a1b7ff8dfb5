"""The commands and settings in deploy/, run as plain processes against a real PostgreSQL and Redis."""

import contextlib
import json
import os
import re
import secrets
import signal
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support.programs import free_port, require_program, wait_until
from tests.support.server import ROOT, environment
from tests.support.tls import self_signed

DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
PROGRAMS = {"forewarn": ["-m", "governance"], "gunicorn": ["-m", "gunicorn"], "celery": ["-m", "celery"], "python": []}


class Deployment:
    """Use as a context manager. `settings` are what an operator would add to `.env`."""

    def __init__(self, folder, postgres, redis, **settings):
        self.folder, self.port, self.processes = folder, free_port(), {}
        self.dotenv = dict(re.findall(r"^(\w+)=(.*)$", (DEPLOY / "env.example").read_text(), re.MULTILINE))
        self.dotenv |= {"FOREWARN_SECRET_KEY": secrets.token_hex(32), "POSTGRES_PASSWORD": "secret", **settings}
        self.database = postgres.create_database()
        with postgres.connect() as connection:
            connection.execute(f"CREATE ROLE {self.database} LOGIN")
            connection.execute(f"ALTER DATABASE {self.database} OWNER TO {self.database}")
        # All that differs from the containers: where things are.
        self._places = {
            "//forewarn:": f"//{self.database}:",
            "postgres:5432/forewarn": f"127.0.0.1:{postgres.port}/{self.database}",
            "redis:6379": f"127.0.0.1:{redis.port}",
            "0.0.0.0:8000": f"127.0.0.1:{self.port}",
            "127.0.0.1:8000": f"127.0.0.1:{self.port}",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.kill(name)

    def env(self, service):
        image = dict(re.findall(r"^ENV (FOREWARN_\w+)=(.*)$", DOCKERFILE, re.MULTILINE))
        own = {name: self._resolve(value) for name, value in SERVICES[service]["environment"].items()}
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        here = {"FOREWARN_DATA_DIR": str(self.folder / "data"), "XDG_RUNTIME_DIR": str(self.folder), "PATH": path}
        return environment(self.folder, **image | self.dotenv | own | here)

    def run(self, service, *command):
        """As `docker compose run`."""
        done = self._finish(service, self._argv(command or self._command(service)))
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def start(self, service, number=1):
        name, argv = f"{service}-{number}", self._argv(self._command(service))
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                argv, cwd=self.folder, env=self.env(service), stdout=log, stderr=log, start_new_session=True
            )

    def signal(self, name, number):
        """Signal a process and its children, which are all that its container would hold."""
        os.killpg(self.processes[name].pid, number)

    def kill(self, name):
        with contextlib.suppress(ProcessLookupError):
            self.signal(name, signal.SIGKILL)
        self.processes.pop(name).wait()

    def healthy(self, service):
        kind, *test = SERVICES[service]["healthcheck"]["test"]
        argv = ["sh", "-c", self._resolve(test[0])] if kind == "CMD-SHELL" else self._argv(test)
        return self._finish(service, argv).returncode == 0

    def exited(self):
        return {name: process.returncode for name, process in self.processes.items() if process.poll() is not None}

    def output(self, name):
        return (self.folder / f"{name}.log").read_text()

    def _command(self, service):
        return SERVICES[service].get("command") or json.loads(re.search(r"^CMD (.*)$", DOCKERFILE, re.MULTILINE)[1])

    def _argv(self, command):
        return [sys.executable, *PROGRAMS[command[0]], *map(self._resolve, command[1:])]

    def _finish(self, service, argv):
        return subprocess.run(argv, cwd=self.folder, env=self.env(service), capture_output=True, text=True, timeout=180)

    def _resolve(self, text):
        text = re.sub(r"\$\{(\w+):\?[^}]*\}", lambda match: self.dotenv[match[1]], text).replace("$$", "$")
        for there, here in self._places.items():
            text = text.replace(there, here)
        return text


class Proxy:
    """nginx with deploy/nginx.conf, on loopback. Use as a context manager once `upstream` is a port."""

    def __init__(self, folder):
        self.program = require_program("nginx", also_in=["/usr/sbin"])
        self.folder, self.port, self.plain_port, self.upstream = folder, free_port(), free_port(), None
        self.url = f"https://127.0.0.1:{self.port}"
        self.certificate, _ = self_signed(folder)

    def __enter__(self):
        (self.folder / "nginx.conf").write_text(self._configuration())
        command = [self.program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
        self._process = subprocess.Popen(command)
        wait_until(lambda: (self.folder / "nginx.pid").exists() or self._process.poll(), "nginx to start")
        assert self._process.poll() is None, "nginx refused its configuration"
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    @property
    def log(self):
        return (self.folder / "forewarn.log").read_text()

    def _configuration(self):
        site = (DEPLOY / "nginx.conf").read_text()
        for there, here in {
            "listen 80;": f"listen 127.0.0.1:{self.plain_port};",
            "listen 443 ": f"listen 127.0.0.1:{self.port} ",
            "127.0.0.1:8000": f"127.0.0.1:{self.upstream}",
            "/etc/ssl/forewarn": str(self.folder),
            "/var/log/nginx": str(self.folder),
        }.items():
            assert there in site
            site = site.replace(there, here)
        spools = "".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        return f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {spools}\n{site} }}"
