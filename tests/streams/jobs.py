"""`forewarn validate kafka://...` as a process, with three topics of its own."""

import json
import subprocess
import sys
from contextlib import contextmanager

from tests.streams.clicks import CONTRACT
from tests.support.server import environment


class Job:
    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.contract = cluster, folder, "clicks.yaml"
        self.topic, self.valid, self.dead = (cluster.new_topic() for _ in range(3))
        self.outputs = ("--valid", self.valid, "--quarantine", f"kafka://{cluster.host}/{self.dead}")
        (folder / self.contract).write_text(CONTRACT)

    @contextmanager
    def running(self, *options, **settings):
        address = f"kafka://{self.cluster.host}/{self.topic}?session.timeout.ms=4000"
        command = [sys.executable, "-m", "governance", "validate", address, "--contract", self.contract, *options]
        env = environment(self.folder, **settings)
        with (self.folder / "errors").open("w") as errors:
            process = subprocess.Popen(command, cwd=self.folder, env=env, stdout=subprocess.PIPE, stderr=errors)
        with process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *options, **settings):
        with self.running("--json", *options, **settings) as process:
            output = process.communicate(timeout=180)[0]
        return process.returncode, json.loads(output) if process.returncode < 2 else self.errors

    @property
    def errors(self):
        return (self.folder / "errors").read_text()

    def passed_on(self):
        return [*self.cluster.messages(self.valid), *self.cluster.messages(self.dead)]


def click(number, count=1):
    return json.dumps({"id": str(number), "count": count, "page": "/"}).encode()
